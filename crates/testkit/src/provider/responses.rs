//! A turn in the format of OpenAI Responses.

use serde_json::{Value, json};

use super::reply::Part;
use super::wire::{Turn, halves};

pub(super) fn whole(turn: &Turn<'_>) -> Value {
    let output = turn.parts.iter().enumerate().map(|(index, part)| item(turn, index, part));
    let input = turn.usage.input + turn.usage.cache_read + turn.usage.cache_write;
    json!({
        "id": turn.id("resp", 0),
        "object": "response",
        "created_at": 0,
        "model": turn.model,
        "status": if turn.cut_off { "incomplete" } else { "completed" },
        "error": null,
        "incomplete_details": turn.cut_off.then(|| json!({ "reason": "max_output_tokens" })),
        "output": Vec::from_iter(output),
        "usage": {
            "input_tokens": input,
            "input_tokens_details": { "cached_tokens": turn.usage.cache_read },
            "output_tokens": turn.usage.output,
            "output_tokens_details": { "reasoning_tokens": 0 },
            "total_tokens": input + turn.usage.output,
        },
    })
}

pub(super) fn events(turn: &Turn<'_>) -> Vec<Value> {
    let mut events = vec![json!({ "type": "response.created", "response": begun(turn) })];
    for (index, part) in turn.parts.iter().enumerate() {
        let done = item(turn, index, part);
        let (field, blank, stream, text) = match part {
            Part::Reasoning(text) => ("summary", json!([]), "reasoning_summary_text", text),
            Part::Text(text) => ("content", json!([]), "output_text", text),
            Part::Call { arguments, .. } => {
                ("arguments", json!(""), "function_call_arguments", arguments)
            }
            Part::CustomCall { input, .. } => ("input", json!(""), "custom_tool_call_input", input),
        };
        let mut added = done.clone();
        added[field] = blank;
        let whole_item = |kind: &str, item: &Value| json!({ "type": format!("response.output_item.{kind}"), "output_index": index, "item": item });
        events.push(whole_item("added", &added));
        events.extend(halves(text).map(|half| {
            json!({
                "type": format!("response.{stream}.delta"),
                "item_id": done["id"],
                "output_index": index,
                "content_index": 0,
                "summary_index": 0,
                "delta": half,
            })
        }));
        events.push(whole_item("done", &done));
    }
    let last = if turn.cut_off { "response.incomplete" } else { "response.completed" };
    events.push(json!({ "type": last, "response": whole(turn) }));
    for (number, event) in events.iter_mut().enumerate() {
        event["sequence_number"] = json!(number);
    }
    events
}

/// The event that ends a stream with the error in `body`.
pub(super) fn failed(turn: &Turn<'_>, body: &Value) -> Value {
    let mut response = begun(turn);
    response["status"] = json!("failed");
    response["error"] = body["error"].clone();
    json!({ "type": "response.failed", "response": response, "sequence_number": 1 })
}

fn begun(turn: &Turn<'_>) -> Value {
    let mut response = whole(turn);
    response["status"] = json!("in_progress");
    response["output"] = json!([]);
    response["usage"] = Value::Null;
    response["incomplete_details"] = Value::Null;
    response
}

fn item(turn: &Turn<'_>, index: usize, part: &Part) -> Value {
    match part {
        Part::Reasoning(text) => json!({
            "type": "reasoning",
            "id": turn.id("rs", index),
            "summary": [{ "type": "summary_text", "text": text }],
            "encrypted_content": turn.id("sealed", index),
        }),
        Part::Text(text) => json!({
            "type": "message",
            "id": turn.id("msg", index),
            "role": "assistant",
            "status": "completed",
            "content": [{ "type": "output_text", "text": text, "annotations": [] }],
        }),
        Part::Call { name, arguments } => {
            let mut call = json!({
                "type": "function_call",
                "id": turn.id("fc", index),
                "call_id": turn.id("call", index),
                "status": "completed",
                "name": name,
                "arguments": arguments,
            });
            if let Some((namespace, name)) = name.split_once('.') {
                (call["namespace"], call["name"]) = (json!(namespace), json!(name));
            }
            call
        }
        Part::CustomCall { name, input } => json!({
            "type": "custom_tool_call",
            "id": turn.id("ctc", index),
            "call_id": turn.id("call", index),
            "name": name,
            "input": input,
        }),
    }
}
