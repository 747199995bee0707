//! One span, and how OTLP writes it in JSON.

use jiff::Timestamp;
use serde_json::{Value, json};
use tackroom_core::{Digest, text};

use super::known;

const INTERNAL: u8 = 1;
const CLIENT: u8 = 3;
const STATUS_ERROR: u8 = 2;
const MESSAGE_CHARS: usize = 300;

/// What a span stands for, and the position of the event that began it. Its id comes from this, so
/// that a later export of the same run has the same ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key(pub(super) usize, pub(super) Role);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Run = 0,
    Visit = 1,
    Attempt = 2,
    Check = 3,
    ModelCall = 4,
    ToolCall = 5,
}

#[derive(Debug)]
pub(super) struct Span {
    pub(super) parent: Option<Key>,
    pub(super) name: String,
    pub(super) start: Timestamp,
    pub(super) end: Timestamp,
    pub(super) attributes: Value,
    pub(super) error: Option<String>,
}

impl Span {
    pub(super) fn fail(&mut self, kind: &str, why: &str) {
        self.attributes["error.type"] = kind.into();
        self.error = Some(text::headline(why, MESSAGE_CHARS));
    }

    pub(super) fn encode(&self, key: Key, trace_id: &str) -> Value {
        let id = |Key(index, role)| {
            Digest::of(format!("{trace_id} {index} {}", role as u8))[..16].to_owned()
        };
        let nanos = |at: Timestamp| at.as_nanosecond().max(0).to_string();
        known(json!({
            "traceId": trace_id,
            "spanId": id(key),
            "parentSpanId": self.parent.map(id),
            "name": self.name,
            "kind": if key.1 == Role::ModelCall { CLIENT } else { INTERNAL },
            "startTimeUnixNano": nanos(self.start),
            "endTimeUnixNano": nanos(self.end.max(self.start)),
            "attributes": attributes(&self.attributes),
            "status": self.error.as_ref().map(|why| json!({ "code": STATUS_ERROR, "message": why })),
        }))
    }
}

/// An object's fields, less the null ones, as typed pairs.
pub(super) fn attributes(object: &Value) -> Value {
    let pairs = object.as_object().into_iter().flatten().filter_map(|(key, value)| {
        let value = match value {
            Value::String(text) => json!({ "stringValue": text }),
            Value::Bool(flag) => json!({ "boolValue": flag }),
            Value::Number(number) if number.is_f64() => json!({ "doubleValue": number }),
            Value::Number(number) => json!({ "intValue": number.to_string() }),
            _ => return None,
        };
        Some(json!({ "key": key, "value": value }))
    });
    pairs.collect()
}
