//! A turn in the format of Anthropic Messages.

use serde_json::{Value, json};

use super::reply::Part;
use super::wire::{Turn, halves};

pub(super) fn whole(turn: &Turn<'_>) -> Value {
    let content = turn.parts.iter().enumerate().map(|(index, part)| block(turn, index, part));
    json!({
        "id": turn.id("msg", 0),
        "type": "message",
        "role": "assistant",
        "model": turn.model,
        "content": Vec::from_iter(content),
        "stop_reason": stop_reason(turn),
        "stop_sequence": null,
        "usage": {
            "input_tokens": turn.usage.input,
            "cache_creation_input_tokens": turn.usage.cache_write,
            "cache_read_input_tokens": turn.usage.cache_read,
            "output_tokens": turn.usage.output,
        },
    })
}

pub(super) fn events(turn: &Turn<'_>) -> Vec<Value> {
    let mut message = whole(turn);
    message["content"] = json!([]);
    message["stop_reason"] = Value::Null;
    message["usage"]["output_tokens"] = json!(1);
    let mut events = vec![json!({ "type": "message_start", "message": message })];
    for (index, part) in turn.parts.iter().enumerate() {
        let mut empty = block(turn, index, part);
        let (field, blank, delta, key, text) = match part {
            Part::Reasoning(text) => ("thinking", json!(""), "thinking_delta", "thinking", text),
            Part::Text(text) => ("text", json!(""), "text_delta", "text", text),
            Part::Call { arguments: text, .. } | Part::CustomCall { input: text, .. } => {
                ("input", json!({}), "input_json_delta", "partial_json", text)
            }
        };
        empty[field] = blank;
        let signature = empty.get_mut("signature").map(|field| std::mem::replace(field, json!("")));
        let signature = signature.map(|it| json!({ "type": "signature_delta", "signature": it }));
        events
            .push(json!({ "type": "content_block_start", "index": index, "content_block": empty }));
        let deltas = halves(text).map(|half| json!({ "type": delta, key: half }));
        for delta in deltas.into_iter().chain(signature) {
            events.push(json!({ "type": "content_block_delta", "index": index, "delta": delta }));
        }
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    events.push(json!({
        "type": "message_delta",
        "delta": { "stop_reason": stop_reason(turn), "stop_sequence": null },
        "usage": { "output_tokens": turn.usage.output },
    }));
    events.push(json!({ "type": "message_stop" }));
    events
}

fn block(turn: &Turn<'_>, index: usize, part: &Part) -> Value {
    match part {
        Part::Reasoning(text) => {
            json!({ "type": "thinking", "thinking": text, "signature": turn.id("sealed", index) })
        }
        Part::Text(text) => json!({ "type": "text", "text": text }),
        Part::Call { name, arguments: input } | Part::CustomCall { name, input } => json!({
            "type": "tool_use",
            "id": turn.id("toolu", index),
            "name": name,
            "input": serde_json::from_str(input).unwrap_or_else(|_| json!({})),
        }),
    }
}

fn stop_reason(turn: &Turn<'_>) -> &'static str {
    match (turn.cut_off, turn.calls_tools()) {
        (true, _) => "max_tokens",
        (false, true) => "tool_use",
        (false, false) => "end_turn",
    }
}
