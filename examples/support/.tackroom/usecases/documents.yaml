description: Get a copy of a statement or another document
examples:
  - Can I have last month's statement?
  - I need my tax papers
catalogs:
  documents: { tool: list_documents }
fields:
  documents: { type: array, catalog: documents, min_confidence: 0.7, ask: Which document do you need? }
action: { tool: send_documents, confirm: false }
replies:
  ok: "I have put this in your inbox: {{ result.data.files | map(attribute='name') | join(', ') }}."
