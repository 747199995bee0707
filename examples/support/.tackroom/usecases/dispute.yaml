description: Dispute a card charge
examples:
  - There is a payment here that I did not make
  - I was billed twice
  - My order never arrived and I want my money back
catalogs:
  charges: { tool: list_charges }
fields:
  charge: { type: string, catalog: charges, ask: Which charge is it? }
  reason:
    type: string
    enum: [fraud, duplicate, not_received]
    description: fraud if the user did not make the purchase
    ask: What is wrong with it?
# The bank says what else it needs for each reason.
form: { tool: dispute_form, with: { reason: fields.reason } }
knowledge: [disputes.md]
policies:
  - when: selected.charge.metadata.amount > 500
    then: handoff
    queue: disputes
    reason: Disputes over 500 EUR are handled by a person.
action: { tool: open_dispute }
replies:
  ok: "Your dispute is open. Its reference is {{ result.data.reference }}."
  failed: "I could not open the dispute. {{ result.agentHint }}"
