//! What goes out: answers, histories and handovers, as callers see them.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tackroom_core::{Activity, Decision, Event, EventKind};
use tackroom_tool::Status;

use crate::Message;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Answer {
    /// Empty while an operator is talking to the user.
    pub reply: String,
    /// The `files` in the result of an action that this message led to.
    pub files: Vec<Value>,
    pub state: Standing,
    /// The missing fields, for a client that draws forms.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub form: Vec<FormField>,
}

/// Where a conversation stands.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "ConversationState")]
pub struct Standing {
    /// In the phase `done`, the one that has just ended.
    pub active_use_case: Option<String>,
    pub phase: Phase,
    pub collected_facts: Vec<CollectedFact>,
    pub missing_fields: Vec<String>,
    pub pending_action: Option<PendingAction>,
    /// The calls of the last turn that made any, in order.
    pub last_tool_results: Vec<ToolReport>,
    /// In the phase `done`, how the use case ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Ending>,
    /// Use cases that were interrupted, the next to be taken up first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waiting_use_cases: Vec<String>,
    /// In the phase `handed_off`, the handover's id.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub handover: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    #[default]
    Routing,
    Collecting,
    AnsweringSideQuestion,
    AwaitingConfirmation,
    Executing,
    Done,
    HandedOff,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Ok,
    /// The action's tool turned it down.
    Failed,
    /// A policy did.
    Refused,
    Cancelled,
    HandedOff,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CollectedFact {
    pub field_id: String,
    pub value: Value,
    pub source: Origin,
    /// The words that it was taken from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub quote: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// The user's own words.
    User,
    Attachment,
    Form,
    /// The use case's `prefill` tool.
    Backend,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PendingAction {
    /// The tool that will be called.
    pub kind: String,
    /// Send it back as `confirm`.
    pub payload_hash: String,
    pub payload: Map<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ToolReport {
    pub tool: String,
    pub status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason_code: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct FormField {
    pub field_id: String,
    pub schema: Value,
    /// For a field with a catalog, the first of the items that can be chosen.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub options: Vec<FormOption>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FormOption {
    pub id: Value,
    pub label: String,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct History {
    pub state: Standing,
    pub messages: Vec<Utterance>,
    /// Send it as `after` for the messages before these, if there are any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub next: Option<String>,
}

/// A conversation at a glance.
#[derive(Clone, Debug, Serialize)]
pub struct Listed {
    pub conversation: String,
    pub changed: Timestamp,
    pub state: Standing,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Utterance {
    /// The user's or the operator's own id for it. A reply has none.
    pub id: Option<String>,
    pub role: Role,
    pub text: String,
    #[schemars(with = "String")]
    pub at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    User,
    Assistant,
    Operator,
}

/// A conversation that waits for a person.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Handover {
    pub id: String,
    pub conversation: String,
    pub user: Value,
    pub queue: String,
    pub reason: String,
    pub use_case: Option<String>,
    /// What had been collected.
    pub fields: Map<String, Value>,
    /// For an action that may or may not have happened: the key that it was sent with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub idempotency_key: Option<String>,
    #[schemars(with = "String")]
    pub opened: Timestamp,
}

impl Utterance {
    /// What `event` records that somebody said, if anything.
    pub fn of(event: &Event) -> Option<Self> {
        let (id, role, text) = match &event.kind {
            EventKind::Decided(Decision::Received { message }) => {
                let message = Message::deserialize(message).ok()?;
                (Some(message.id.clone()), Role::User, message.summary())
            }
            EventKind::Decided(Decision::OperatorSaid { id, text }) => {
                (Some(id.clone()), Role::Operator, text.clone())
            }
            EventKind::Agent(Activity::Message { text }) => (None, Role::Assistant, text.clone()),
            _ => return None,
        };
        Some(Self { id, role, text, at: event.at })
    }
}

/// The word that JSON has for a variant without data, such as a [`Phase`].
pub fn word(variant: impl Serialize) -> String {
    serde_json::to_value(variant)
        .ok()
        .and_then(|word| word.as_str().map(str::to_owned))
        .unwrap_or_default()
}
