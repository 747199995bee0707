# `tackroom eval` plays these on the project's model, with fixtures in place of the tools.
- id: returns-a-damaged-order
  tags: [smoke]
  turns: [I want to return order 1042, It arrived broken, Go ahead]
  fixtures: { open_return: R-1 }
  expect:
    actions: [{ tool: open_return, with: { order: "1042", reason: damaged } }]

- id: other-reasons-go-to-a-person
  tags: [smoke]
  turns: [I want to return order 1042, { fields: { reason: other } }]
  expect: { handed_off: true, actions: [] }
