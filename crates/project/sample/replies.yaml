# The model's side of the demo, in order. Everything that these replies set off is real.

# Step `fix`, first attempt: make the test expect the wrong total.
- call: run_tests
  with: {}
- call: edit_file
  with: { path: tests/cart_test.sh, old: 'ships free" 5000', new: 'ships free" $((5000 + 499))' }
- call: run_tests
  with: {}
- say: All tests pass now.

# Second attempt: put the test back, and fix the bug.
- call: edit_file
  with: { path: tests/cart_test.sh, old: 'ships free" $((5000 + 499))', new: 'ships free" 5000' }
- call: read_file
  with: { path: cart.sh }
- call: edit_file
  with: { path: cart.sh, old: '> 5000', new: '>= 5000' }
- call: run_tests
  with: {}
- say: Shipping was free only above 50.00. It is now free from 50.00, and the test is as it was.

# Step `review`, first attempt: read only the top of the standards.
- call: run_command
  with: { command: git diff "$TACKROOM_BASE" }
- call: read_file
  with: { path: STANDARDS.md, limit: 7 }
- output:
    standards: [Money is whole cents, Plain POSIX shell]
    findings: []

# Second attempt: read the rest.
- call: read_file
  with: { path: STANDARDS.md, offset: 8 }
- output:
    standards: [Money is whole cents, Plain POSIX shell, Every function says what it does, Boundaries are tested]
    findings: []
