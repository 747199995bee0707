description: Fix a bug, then review the fix
steps:
  - id: fix
    prompt: |
      {{ ctx.work.body }}

      Fix the code, and run the tests before you finish.
    checks:
      - tests_intact: true
      - tests: true
      - original_tests: true
      - fails_before: true

  - id: review
    uses: review
    with: { standards: STANDARDS.md }
    checks:
      - read_fully: [STANDARDS.md]
      - covers: { list: output.standards, items: prepared.rules }
    routes:
      - { to: done, when: res.ok }
      - { to: blocked, when: steps.review.visits >= 3 }
      - { to: mend, else: true }

  - id: mend
    prompt: "A review found these problems. Fix each one: {{ steps.review.output.findings }}"
    checks:
      - tests_intact: true
      - tests: true
    routes:
      - { to: review, else: true }
