# The tools' answers are fixtures, so these need no backend. They test whichever model is set.
- id: sends-the-statement-that-was-asked-for
  user: { id: u1 }
  turns: ["Please send me my December statement"]
  fixtures:
    list_documents: &documents
      - { id: doc-1, label: Statement for November }
      - { id: doc-2, label: Statement for December }
      - { id: doc-3, label: Tax certificate, canDeliver: false }
    send_documents: { files: [{ id: doc-2, name: Statement for December }] }
  expect:
    use_case: documents
    selected: [doc-2]
    actions: [send_documents]

- id: does-not-send-what-is-not-ready
  user: { id: u1 }
  turns: ["I need my tax certificate"]
  fixtures: { list_documents: *documents }
  expect: { use_case: documents, actions: [] }

- id: opens-a-dispute-after-a-side-question
  user: { id: u1 }
  turns:
    - I never bought those shoes
    - How long does a dispute take?
    - Yes, I still have it
    - Go ahead
  fixtures:
    list_charges: &charges
      - { id: ch-2, label: 89.00 EUR at the shoe shop on 14 December, metadata: { amount: 89 } }
      - { id: ch-3, label: 740.00 EUR at the airline on 20 December, metadata: { amount: 740 } }
    dispute_form: &form
      fields: { has_card: { type: boolean, ask: "Do you still have your card?" } }
    open_dispute: { reference: D-0001 }
  expect:
    confirmed: true
    actions: [{ tool: open_dispute, with: { charge: ch-2, reason: fraud, has_card: true } }]
  must_include: [D-0001]

- id: opens-nothing-for-a-user-who-backs-out
  user: { id: u1 }
  turns: ["I never bought those shoes", "Yes, I still have it", "Forget it, I remember them now"]
  fixtures: { list_charges: *charges, dispute_form: *form }
  expect: { phase: routing, actions: [] }

- id: says-so-when-the-bank-refuses
  user: { id: u1 }
  state: { use_case: dispute, fields: { charge: ch-2, reason: fraud, has_card: true } }
  turns: [{ confirm: true }]
  fixtures:
    list_charges: *charges
    dispute_form: *form
    open_dispute:
      status: fatal_error
      reasonCode: already_disputed
      agentHint: That charge is already being disputed.
  expect: { actions: [] }
  must_include: [already being disputed]
  must_not_include: [is open]

- id: hands-a-large-dispute-to-a-person
  user: { id: u1 }
  turns: ["The airline charged me twice"]
  fixtures: { list_charges: *charges, dispute_form: { fields: {} } }
  expect: { handed_off: disputes, actions: [] }

- id: asks-why-before-handing-over-a-closure
  user: { id: u1 }
  turns: ["I want to close my account", "The fees are too high"]
  expect: { handed_off: accounts }
