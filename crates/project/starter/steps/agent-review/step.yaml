description: Review the run's changes against the rules for building agents
access: read
context: [.agents/skills/building-agents/SKILL.md]
checks:                        # a review that skips a file or a rule goes back to the reviewer
  - name: every_file
    covers: { list: output.files, items: ctx.changed, allow_empty: true }
  - name: every_rule
    covers:
      list: output.rules.map(it, it.rule)
      items: >-
        ["no_patterns_for_meaning", "meaning_is_structured", "code_holds_authority",
         "extend_the_data", "evals_take_the_real_path", "a_new_pattern_is_a_wrong_boundary"]
ok: output.rules.all(it, it.verdict != "broken")
