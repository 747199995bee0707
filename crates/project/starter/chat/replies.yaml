# What a model would make of each message, so that you can start without one.
- when: return order 1042
  output:
    commands:
      - { do: start, use_case: return_order }
      - { do: set, field: order, value: "1042", quote: "1042" }
- when: It arrived broken
  output: { commands: [{ do: set, field: reason, value: damaged, quote: arrived broken }] }
- when: Go ahead
  output: { commands: [confirm] }
- when: ""
  output: { commands: [out_of_scope] }
