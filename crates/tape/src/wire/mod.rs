//! The three model APIs: a request as pieces, a streamed reply as one value, and the way back.

mod anthropic;
mod chat;
mod pieces;
mod responses;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use pieces::Pieces;
pub(crate) use pieces::{Kind, Piece};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Api {
    Messages,
    Responses,
    Chat,
}

impl Api {
    pub(crate) fn at(path: &str) -> Option<Self> {
        let routes = [
            ("/messages", Self::Messages),
            ("/responses", Self::Responses),
            ("/chat/completions", Self::Chat),
        ];
        routes.into_iter().find(|(route, _)| path.ends_with(route)).map(|(_, api)| api)
    }

    /// Settings and tools by name, and then the conversation.
    pub(crate) fn pieces(self, mut request: Value) -> Vec<Piece> {
        let mut pieces = Pieces::default();
        without_cache_marks(&mut request);
        request.sort_all_objects();
        let conversation: &[&str] = match self {
            Self::Messages => anthropic::read(&request, &mut pieces),
            Self::Responses => responses::read(&request, &mut pieces),
            Self::Chat => chat::read(&request, &mut pieces),
        };
        pieces.tools(&request["tools"], "");
        for (key, value) in request.as_object().into_iter().flatten() {
            let key = key.as_str();
            if !conversation.contains(&key) && !UNSEEN.contains(&key) && !value.is_null() {
                pieces.setting(key, value);
            }
        }
        pieces.finish()
    }

    /// A reply's content, stop reason and usage. Nothing unless it came to its end.
    ///
    /// Reasoning is left out: it is most of a reply's bytes, and no tool or check acts on it.
    pub(crate) fn reply(self, body: &str) -> Option<Value> {
        let whole = serde_json::from_str::<Value>(body).ok();
        let data = body.lines().filter_map(|line| line.strip_prefix("data:"));
        let events = data.filter_map(|data| serde_json::from_str::<Value>(data).ok());
        match self {
            Self::Messages => whole.or_else(|| anthropic::join(events)).and_then(anthropic::keep),
            Self::Responses => whole.or_else(|| responses::join(events)).and_then(responses::keep),
            Self::Chat => whole.or_else(|| chat::join(events)).and_then(chat::keep),
        }
    }

    /// The body that a provider would send, given a `number` that no other reply has.
    pub(crate) fn body(self, mut reply: Value, number: usize, streamed: bool) -> String {
        match self {
            Self::Messages => anthropic::complete(&mut reply, number),
            Self::Responses => responses::complete(&mut reply, number),
            Self::Chat => chat::complete(&mut reply, number),
        }
        let named = |event: &Value| format!("event: {}\ndata: {event}\n\n", word(&event["type"]));
        match self {
            _ if !streamed => reply.to_string(),
            Self::Messages => anthropic::events(&reply).iter().map(named).collect(),
            Self::Responses => responses::events(&reply).iter().map(named).collect(),
            Self::Chat => {
                let chunks = chat::events(&reply).into_iter().map(|it| format!("data: {it}\n\n"));
                chunks.chain(["data: [DONE]\n\n".to_owned()]).collect()
            }
        }
    }

    /// The ids of a reply's tool calls.
    pub(crate) fn call_ids(self, reply: &mut Value) -> Vec<&mut String> {
        let (list, key) = match self {
            Self::Messages => ("/content", "id"),
            Self::Responses => ("/output", "call_id"),
            Self::Chat => ("/choices/0/message/tool_calls", "id"),
        };
        let parts = reply.pointer_mut(list).and_then(Value::as_array_mut).into_iter().flatten();
        let calls = parts.filter(|part| self != Self::Messages || part["type"] == "tool_use");
        calls
            .filter_map(|call| match call.get_mut(key)? {
                Value::String(id) => Some(id),
                _ => None,
            })
            .collect()
    }

    /// What a reply says in words.
    pub(crate) fn words(self, reply: &Value) -> String {
        let parts = match self {
            Self::Messages => items(&reply["content"]).iter().collect(),
            Self::Responses => {
                items(&reply["output"]).iter().flat_map(|it| items(&it["content"])).collect()
            }
            Self::Chat => return word(&reply["choices"][0]["message"]["content"]).to_owned(),
        };
        Vec::into_iter(parts).map(|part: &Value| word(&part["text"])).collect()
    }
}

/// Keys of a request that have no bearing on what the model sees or how it answers.
const UNSEEN: [&str; 14] = [
    "client_metadata",
    "include",
    "metadata",
    "previous_response_id",
    "prompt_cache_key",
    "prompt_cache_options",
    "prompt_cache_retention",
    "safety_identifier",
    "service_tier",
    "store",
    "stream",
    "stream_options",
    "tools",
    "user",
];

fn without_cache_marks(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(without_cache_marks),
        Value::Object(fields) => {
            fields.remove("cache_control");
            fields.values_mut().for_each(without_cache_marks);
        }
        _ => {}
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn word(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Those of `keys` that `object` gives a value.
fn only(object: &Value, keys: &[&str]) -> Value {
    let given = keys.iter().map(|key| (*key, object[key].clone()));
    given.filter(|(_, value)| !value.is_null()).collect()
}

/// Adds streamed text to a field.
fn append(field: &mut Value, more: &Value) {
    match (field, more) {
        (Value::String(text), Value::String(more)) => text.push_str(more),
        (_, Value::Null) => {}
        (field, more) => *field = more.clone(),
    }
}

/// Lays the fields that `newer` gives a value over those of `object`.
fn overlay(object: &mut Value, newer: &Value) {
    let given = newer.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    if let Some(object) = object.as_object_mut() {
        object.extend(given.map(|(key, value)| (key.clone(), value.clone())));
    }
}
