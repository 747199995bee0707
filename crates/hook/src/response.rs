//! What our hook says back, in the shape that each event takes.

use serde_json::{Value, json};

use crate::Event;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Response {
    /// For the model, beside a prompt.
    pub context: Option<String>,
    /// Why the agent may not do this, or may not stop.
    pub refusal: Option<String>,
    /// For the person. The model does not see it.
    pub notice: Option<String>,
}

impl Response {
    pub fn refusal(reason: impl Into<String>) -> Self {
        Self { refusal: Some(reason.into()), ..Self::default() }
    }

    pub fn notice(text: impl std::fmt::Display) -> Self {
        Self { notice: Some(format!("tackroom: {text}")), ..Self::default() }
    }

    /// `None` if there is nothing to say. It never allows a call: that would skip the CLI's own
    /// question to the person.
    pub fn to_json(&self, event: Event) -> Option<Value> {
        let mut said = match (&self.refusal, &self.context, event) {
            (Some(reason), _, Event::PreToolUse) => json!({ "hookSpecificOutput": {
                "hookEventName": event,
                "permissionDecision": "deny",
                "permissionDecisionReason": reason,
            } }),
            (Some(reason), ..) => json!({ "decision": "block", "reason": reason }),
            (None, Some(context), _) => json!({ "hookSpecificOutput": {
                "hookEventName": event,
                "additionalContext": context,
            } }),
            (None, None, _) => Value::Null,
        };
        if let Some(notice) = &self.notice {
            said["systemMessage"] = notice.as_str().into();
        }
        Some(said).filter(|said| !said.is_null())
    }
}
