# What a model would make of each message, so that the example runs without one.
- when: December statement
  output:
    commands:
      - { do: start, use_case: documents }
      - { do: select, field: documents, ids: [doc-2], confidence: 0.95, reason: It names the month }
- when: tax certificate
  output:
    commands:
      - { do: start, use_case: documents }
      - { do: select, field: documents, ids: [doc-3], confidence: 0.95, reason: There is one }
- when: never bought those shoes
  output:
    commands:
      - { do: start, use_case: dispute }
      - { do: select, field: charge, ids: [ch-2], confidence: 0.9, reason: It is the one shoe shop }
      - { do: set, field: reason, value: fraud, quote: never bought those shoes }
- when: airline charged me twice
  output:
    commands:
      - { do: start, use_case: dispute }
      - { do: select, field: charge, ids: [ch-3], confidence: 0.9, reason: It is the one airline }
      - { do: set, field: reason, value: duplicate, quote: charged me twice }
- when: How long
  output: { commands: [{ do: side_question, passage: 1 }] }
- when: still have it
  output: { commands: [{ do: set, field: has_card, value: true, quote: still have it }] }
- when: Go ahead
  output: { commands: [confirm] }
- when: Forget it
  output: { commands: [cancel] }
- when: close my account
  output: { commands: [{ do: start, use_case: close_account }] }
- when: fees are too high
  output:
    commands: [{ do: set, field: why, value: The fees are too high, quote: The fees are too high }]
- when: a person
  output: { commands: [hand_over] }
- when: ""
  output: { commands: [out_of_scope] }
