//! What the stages of a conversation's turn concluded.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// What was said, the tools that were called and what the model cost are [`crate::Activity`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "that", rename_all = "snake_case")]
#[rustfmt::skip]
pub enum Decision {
    /// A message arrived. This is all of it, with any form and attachments.
    Received { message: Value },
    /// The model gave nothing to act on: no answer if `outage`, or else one that cannot be read.
    Unread { reason: String, outage: bool },
    /// A command was carried out, unless this says why it was `refused`.
    Commanded { command: Value, refused: Option<String> },
    Started { use_case: String },
    /// A policy decided, or could not be evaluated.
    Ruled { use_case: String, then: String, reason: String },
    /// The user was shown `payload`.
    Proposed { tool: String, payload: Value, hash: String },
    Confirmed { hash: String },
    /// The action is recorded, and will be carried out under `key`.
    Intended { tool: String, payload: Value, hash: String, key: String },
    /// The action's tool has answered, or has been given up on. `effect` is `done`, `none` or `unknown`.
    Acted { key: String, effect: String },
    Finished { use_case: String, outcome: String, fields: Value },
    HandedOver { id: String, queue: String, reason: String },
    OperatorSaid { id: String, text: String },
    Released { id: String },
}

impl Decision {
    /// The parts that hold what a person, a model or a tool wrote.
    pub(crate) fn content(&mut self) -> (Option<&mut Value>, Option<&mut String>) {
        match self {
            Self::Received { message: json }
            | Self::Proposed { payload: json, .. }
            | Self::Intended { payload: json, .. }
            | Self::Finished { fields: json, .. } => (Some(json), None),
            Self::Commanded { command, refused } => (Some(command), refused.as_mut()),
            Self::Unread { reason: text, .. }
            | Self::Ruled { reason: text, .. }
            | Self::HandedOver { reason: text, .. }
            | Self::OperatorSaid { text, .. } => (None, Some(text)),
            Self::Started { .. }
            | Self::Confirmed { .. }
            | Self::Acted { .. }
            | Self::Released { .. } => (None, None),
        }
    }
}
