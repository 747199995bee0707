description: Ask for a refund
fields: { amount: { type: number } }
action: { tool: refund }
replies: { ok: "Refunded as {{ result.data.receipt }}." }
