//! What comes in: a user's message, or an operator's reply.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tackroom_core::{Decision, Event, EventKind};

use crate::ChatError;

const MAX_ID_BYTES: usize = 200;
const MAX_TEXT_BYTES: usize = 16 << 10;
const MAX_ATTACHMENTS: usize = 10;
const MAX_FIELDS: usize = 200;
const MAX_DEPTH: usize = 32;
/// Of a form, of an attachment and of `user`, each as JSON.
const MAX_PART_BYTES: usize = 64 << 10;

/// Free text, which the model reads, or a form or a button, which needs no model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Message {
    /// A message with an id that was seen before gets the same answer, and has no second effect.
    pub id: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// The use case to start, or to take up again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start: Option<String>,
    /// Values for the active use case's fields. `null` clears one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fields: Option<Map<String, Value>>,
    /// The `payloadHash` of the pending action.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub confirm: Option<String>,
    /// Says no to the pending action, and keeps the fields.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub decline: bool,
    /// Drops the active use case.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cancel: bool,
    /// Asks for a person.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hand_over: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<Attachment>,
    /// Who is speaking: `{id, …}`, vouched for by the caller. The first message binds the conversation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub user: Option<Map<String, Value>>,
    /// The user's language, such as `es` or `pt-BR`. By default the model tells it from the text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub language: Option<String>,
}

/// A file that the caller keeps. Any other keys, such as `url`, reach the action as they are.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Attachment {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// What it says. The model may take values from it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    #[serde(flatten)]
    pub more: Map<String, Value>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OperatorReply {
    /// A reply with an id that was seen before is not sent again.
    #[serde(default)]
    pub id: Option<String>,
    pub text: String,
}

impl Message {
    pub fn text(id: impl Into<String>, text: impl Into<String>) -> Self {
        Self { id: id.into(), text: Some(text.into()), ..Self::default() }
    }

    /// The one whose arrival `event` records, if it does.
    pub fn received(event: &Event) -> Option<Self> {
        match &event.kind {
            EventKind::Decided(Decision::Received { message }) => Self::deserialize(message).ok(),
            _ => None,
        }
    }

    /// Its text, unless that is blank.
    pub(crate) fn words(&self) -> Option<&str> {
        self.text.as_deref().map(str::trim).filter(|text| !text.is_empty())
    }

    /// What was said, filled in and pressed, on one line for people to read.
    pub fn summary(&self) -> String {
        let pressed = |is_pressed: bool, button: &str| is_pressed.then(|| format!("[{button}]"));
        let parts = [
            self.words().map(str::to_owned),
            self.start.as_ref().map(|name| format!("[start {name}]")),
            self.fields.as_ref().map(|fields| format!("[form {}]", Value::from(fields.clone()))),
            pressed(self.confirm.is_some(), "confirm"),
            pressed(self.decline, "decline"),
            pressed(self.cancel, "cancel"),
            pressed(self.hand_over, "hand over"),
        ];
        let attached = self.attachments.iter().map(|file| format!("[attached {}]", file.handle()));
        parts.into_iter().flatten().chain(attached).collect::<Vec<_>>().join(" ")
    }

    pub(crate) fn check(&self) -> Result<(), ChatError> {
        check_id("a message's id", &self.id)?;
        check_text(self.text.as_deref().unwrap_or_default())?;
        self.fields.iter().try_for_each(|fields| check_part("`fields`", fields))?;
        self.user.iter().try_for_each(|user| check_part("`user`", user))?;
        self.attachments.iter().try_for_each(|file| check_part("an attachment", file))?;
        let has_id = |user: &Map<_, _>| user.get("id").and_then(id_text).is_some();
        let problem = if self.user.as_ref().is_some_and(|user| !has_id(user)) {
            "`user` needs an `id`, which is a string or an integer".to_owned()
        } else if self.fields.as_ref().is_some_and(|fields| fields.len() > MAX_FIELDS) {
            format!("a form may have at most {MAX_FIELDS} fields")
        } else if self.attachments.len() > MAX_ATTACHMENTS {
            format!("a message may have at most {MAX_ATTACHMENTS} attachments")
        } else if self.attachments.iter().any(|file| file.handle().is_empty()) {
            "an attachment needs an `id` or a `name`".to_owned()
        } else if self.language.as_deref().is_some_and(|tag| !is_language(tag)) {
            "`language` must be a tag such as `es` or `pt-BR`".to_owned()
        } else if self.summary().is_empty() {
            "a message needs `text`, `start`, `fields`, `confirm`, `decline`, `cancel`, \
             `hand_over` or `attachments`"
                .to_owned()
        } else {
            return Ok(());
        };
        Err(ChatError::Invalid(problem))
    }
}

impl Attachment {
    /// What a form or the model calls it.
    pub(crate) fn handle(&self) -> &str {
        self.id.as_deref().or(self.name.as_deref()).unwrap_or_default()
    }
}

impl OperatorReply {
    pub(crate) fn check(&self) -> Result<(), ChatError> {
        self.id.iter().try_for_each(|id| check_id("a reply's id", id))?;
        if self.text.trim().is_empty() {
            return Err(ChatError::Invalid("a reply needs `text`".to_owned()));
        }
        check_text(&self.text)
    }
}

/// The id of a user or an item. `7` and `"7"` are the same one.
pub(crate) fn id_text(id: &Value) -> Option<String> {
    match id {
        Value::String(id) if !id.is_empty() => Some(id.clone()),
        Value::Number(id) if !id.is_f64() => Some(id.to_string()),
        _ => None,
    }
}

/// What is stored inside a state must still be shallow enough to be read again.
pub(crate) fn check_depth(value: &Value) -> Result<(), String> {
    fn fits(value: &Value, depth: usize) -> bool {
        let mut inner = value
            .as_array()
            .into_iter()
            .flatten()
            .chain(value.as_object().into_iter().flat_map(Map::values));
        depth > 0 && inner.all(|part| fits(part, depth - 1))
    }
    if fits(value, MAX_DEPTH) { Ok(()) } else { Err(format!("is nested over {MAX_DEPTH} deep")) }
}

pub(crate) fn is_language(tag: &str) -> bool {
    let mut parts = tag.split('-');
    let is_code =
        |code: &str| matches!(code.len(), 2 | 3) && code.bytes().all(|b| b.is_ascii_lowercase());
    let is_subtag =
        |part: &str| !part.is_empty() && part.bytes().all(|b| b.is_ascii_alphanumeric());
    tag.len() <= 35 && parts.next().is_some_and(is_code) && parts.all(is_subtag)
}

pub(crate) fn check_id(what: &str, id: &str) -> Result<(), ChatError> {
    if id.is_empty() || id.len() > MAX_ID_BYTES || id.contains(char::is_control) {
        let rule = format!("{what} must be 1 to {MAX_ID_BYTES} bytes, with no control character");
        return Err(ChatError::Invalid(rule));
    }
    Ok(())
}

fn check_text(text: &str) -> Result<(), ChatError> {
    check_size("`text`", text.len(), MAX_TEXT_BYTES)
}

fn check_part(what: &str, part: &impl Serialize) -> Result<(), ChatError> {
    let part = serde_json::to_value(part)?;
    check_depth(&part).map_err(|why| ChatError::Invalid(format!("{what} {why}")))?;
    check_size(what, part.to_string().len(), MAX_PART_BYTES)
}

fn check_size(what: &str, size: usize, limit: usize) -> Result<(), ChatError> {
    if size > limit {
        return Err(ChatError::Invalid(format!("{what} may hold at most {} KiB", limit >> 10)));
    }
    Ok(())
}
