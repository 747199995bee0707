agent: { kind: builtin, model: m }
models: { m: { script: replies.yaml } }
sandbox: off
