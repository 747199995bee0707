description: Prove that the agent answers and the tests pass in a new workspace; changes nothing
checks:
  - tests: true
steps:
  - id: hello
    access: read
    attempts: 1
    prompt: Look at the files at the top of this repository, and say in one sentence what it is.
