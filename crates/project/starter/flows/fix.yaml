description: Turn a failing test green, and break nothing
steps:
  - id: fix
    prompt: |
      {{ ctx.work.body or "The tests fail. Find the cause in the code, and fix it." }}

      Fix the code, and leave the existing tests as they are. If no test shows this bug yet, add one
      that fails without your fix. Run the tests before you finish.
    checks:
      - tests_intact: true     # no test was removed, altered or skipped
      - tests: true            # the tests pass
      @IF_KNOWN@- tests_can_fail: true   # and not because the runner was faked or cut short
      - original_tests: true   # they pass as they were before, too
      - fails_before: true     # and something went from red to green
