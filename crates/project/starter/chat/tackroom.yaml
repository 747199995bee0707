# The script knows only the sentences in replies.yaml. To talk freely, name a real model here,
# such as anthropic/claude-haiku-4-5, and export its key.
model: scripted
models:
  scripted: { script: replies.yaml }

# How use cases reach your systems. This command only makes up a reference: put your backend in its place.
tools:
  open_return:
    run: echo "R-$INPUT_ORDER"
    # http: { method: POST, url: "{env.API_URL}/returns", headers_env: { Authorization: API_AUTH } }

# Conversations belong to this name, or else to this folder's path. Set it before you deploy.
# chat: { name: support }
