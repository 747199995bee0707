description: Close the account
examples:
  - I am moving to another bank
fields:
  why: { type: string, description: Why the user is leaving, ask: May I ask why you are leaving? }
action: { handoff: accounts }
