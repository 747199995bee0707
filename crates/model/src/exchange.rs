//! A question and its answer, in the same terms whichever API carries them.

use serde_json::Value;
use tackroom_core::{Spend, ToolResult};

use crate::Format;

#[derive(Clone, Copy, Debug, Default)]
pub struct Question<'a> {
    pub system: &'a str,
    /// They start and end with [`Message::User`].
    pub messages: &'a [Message],
    pub tools: &'a [Tool],
    /// The shape of the final answer. With no `tools` the API is asked to enforce it on the text.
    /// Otherwise [`Format::tool`] should be among them.
    pub format: Option<&'a Format>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Message {
    /// All that the model is told between two replies: the results of its calls, then any text.
    User {
        results: Vec<ToolResult>,
        texts: Vec<String>,
    },
    Assistant(Said),
}

impl Message {
    pub fn user(text: impl Into<String>) -> Self {
        Self::User { results: Vec::new(), texts: vec![text.into()] }
    }
}

/// One reply.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Said {
    pub reasoning: Vec<Reasoning>,
    pub text: String,
    pub calls: Vec<Call>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reasoning {
    pub text: String,
    /// What the provider needs in order to take it back. Without this it is not sent again.
    pub opaque: Option<Value>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Call {
    pub id: String,
    pub name: String,
    /// The arguments, or a string of what the model wrote if that was not JSON.
    pub input: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Tool {
    pub name: String,
    pub description: String,
    /// The JSON Schema of its arguments, which are an object.
    pub parameters: Value,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    pub said: Said,
    pub ending: Ending,
    pub spend: Spend,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Complete,
    /// It reached `max_tokens`.
    CutOff,
    /// The provider's filter stopped it.
    Refused,
}
