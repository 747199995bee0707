description: Return an order
examples: ["I want to send this back", "Can I get my money back?"]

# Asked for in this order. Each is a JSON Schema.
fields:
  order: { type: string, pattern: "^[0-9]+$", ask: What is the order's number? }
  reason: { type: string, enum: [damaged, wrong_item, other], ask: What is wrong with it? }

policies:
  - { when: fields.reason == "other", then: handoff, reason: A person decides on other returns. }

# The user confirms the values, and the tool then gets exactly those.
action: { tool: open_return }
replies: { ok: "Your return is open. Its reference is {{ result.data }}." }
