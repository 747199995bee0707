description: Change an agent's code, then review and fix until it keeps the rules for building agents
needs_task: true
checks:                        # after every step that changed files
  - tests: true
  - { tests_intact: true, on_fail: ask }
steps:
  - id: implement
    context: [.agents/skills/building-agents/SKILL.md]
    prompt: |
      {{ ctx.work.body }}

      Do this in the repository, by the rules above, with tests. Run the tests before you finish.
    checks:
      - { expr: ctx.changed.size() > 0, name: changed_something }

  - id: review
    uses: agent-review
    routes:
      - { to: done, when: res.ok }
      - { to: blocked, when: steps.review.visits >= 3 }
      - { to: fix, else: true }

  - id: fix
    context: [.agents/skills/building-agents/SKILL.md]
    prompt: |
      The changes since {{ ctx.base }} were made for this task:

      {{ ctx.work.body }}

      A review found that they break these rules. Mend each, and run the tests before you finish.
      {% for it in steps.review.output.rules if it.verdict == "broken" %}
      - {{ it.rule }}: {{ it.evidence }}
      {% endfor %}
    routes:
      - { to: review, else: true }
