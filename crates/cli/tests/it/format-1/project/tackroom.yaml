agent: { kind: builtin, model: m }
models: { m: { script: replies.yaml } }
sandbox: off
chat: { name: shop }
tools: { refund: { run: "echo '{\"receipt\": 12}'" } }
