description: Implement a task, review and fix until the review is clean, and deliver it
needs_task: true
checks:                        # after every step that changed files
  - tests: true
  @IF_KNOWN@- tests_can_fail: true       # the runner was not faked or cut short
  - { tests_intact: true, on_fail: ask }   # behaviour may rightly change, so a person decides
steps:
  - id: implement
    prompt: |
      {{ ctx.work.body }}

      Do this in the repository, with tests for what you add or change. Run the tests before you finish.
    checks: [{ expr: ctx.changed.size() > 0, name: changed_something }]

  - id: review
    uses: review
@STANDARDS@
    routes:
      - { to: sync, when: res.ok }
      - { to: blocked, when: steps.review.visits >= 3 }
      - { to: fix, else: true }

  - id: fix
    prompt: |
      The changes since {{ ctx.base }} were made for this task:

      {{ ctx.work.body }}

      A review found these problems. Fix each one, and run the tests before you finish.
      {% for finding in steps.review.output.findings %}
      - {{ finding.file }}: {{ finding.problem }}
      {% endfor %}
    routes: [{ to: review, else: true }]

  - uses: sync                 # merge the base branch in; an agent is called only if that goes wrong
  - uses: deliver              # leave the branch, merge it or open a pull request, as the settings say
