# The script knows only the sentences in replies.yaml. For free talk, name any model here, such as
# anthropic/claude-haiku-4-5, or one that you define under `models`.
model: scripted
models:
  scripted: { script: replies.yaml }

chat:
  name: support
  webhook: notify
  out_of_scope: ["Tell me a joke", "What will the weather be like?"]

tools:
  list_documents:
    http: { url: "{env.BANK_URL}/documents", headers_env: &key { X-Api-Key: BANK_KEY } }
  send_documents:
    http: { method: POST, url: "{env.BANK_URL}/deliveries", headers_env: *key }
  list_charges:
    http: { url: "{env.BANK_URL}/charges", headers_env: *key }
  dispute_form:
    http: { url: "{env.BANK_URL}/dispute-form", headers_env: *key }
  open_dispute:
    http: { method: POST, url: "{env.BANK_URL}/disputes", headers_env: *key }
  notify:
    http: { method: POST, url: "{env.BANK_URL}/inbox", headers_env: *key }
