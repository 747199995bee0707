steps:
  - { id: first, prompt: Look, output: { type: object }, checks: [{ run: "true" }] }
  - { id: agree, approval: "Go on?" }
  - { id: last, with: { n: "${{ steps.first.output.n }}" }, run: echo $INPUT_N > result }
