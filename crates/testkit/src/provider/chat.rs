//! A turn in the format of OpenAI chat completions.

use serde_json::{Value, json};

use super::reply::Part;
use super::wire::{Turn, halves};

pub(super) fn whole(turn: &Turn<'_>) -> Value {
    let mut message = json!({ "role": "assistant", "content": null });
    let mut calls = Vec::new();
    for (index, part) in turn.parts.iter().enumerate() {
        match part {
            Part::Reasoning(text) => message["reasoning_content"] = json!(text),
            Part::Text(text) => message["content"] = json!(text),
            Part::Call { name, arguments } | Part::CustomCall { name, input: arguments } => {
                calls.push(call(turn, index, name, arguments));
            }
        }
    }
    if !calls.is_empty() {
        message["tool_calls"] = json!(calls);
    }
    let choice = json!({ "index": 0, "message": message, "finish_reason": finish_reason(turn) });
    envelope(turn, "chat.completion", json!([choice]), usage(turn))
}

pub(super) fn events(turn: &Turn<'_>) -> Vec<Value> {
    let mut deltas = vec![json!({ "role": "assistant", "content": "" })];
    let mut calls = 0;
    for (index, part) in turn.parts.iter().enumerate() {
        match part {
            Part::Reasoning(text) => {
                deltas.extend(halves(text).map(|half| json!({ "reasoning_content": half })));
            }
            Part::Text(text) => deltas.extend(halves(text).map(|half| json!({ "content": half }))),
            Part::Call { name, arguments } | Part::CustomCall { name, input: arguments } => {
                let rest = halves(arguments).map(|it| json!({ "function": { "arguments": it } }));
                for mut piece in [call(turn, index, name, "")].into_iter().chain(rest) {
                    piece["index"] = json!(calls);
                    deltas.push(json!({ "tool_calls": [piece] }));
                }
                calls += 1;
            }
        }
    }
    let chunk = |delta: Value, finish_reason: Option<&str>| {
        let choice = json!({ "index": 0, "delta": delta, "finish_reason": finish_reason });
        envelope(turn, "chat.completion.chunk", json!([choice]), Value::Null)
    };
    let mut events: Vec<_> = deltas.into_iter().map(|delta| chunk(delta, None)).collect();
    events.push(chunk(json!({}), Some(finish_reason(turn))));
    events.push(envelope(turn, "chat.completion.chunk", json!([]), usage(turn)));
    events
}

fn envelope(turn: &Turn<'_>, object: &str, choices: Value, usage: Value) -> Value {
    json!({
        "id": turn.id("chatcmpl", 0),
        "object": object,
        "created": 0,
        "model": turn.model,
        "choices": choices,
        "usage": usage,
    })
}

fn call(turn: &Turn<'_>, index: usize, name: &str, arguments: &str) -> Value {
    let function = json!({ "name": name, "arguments": arguments });
    json!({ "id": turn.id("call", index), "type": "function", "function": function })
}

fn usage(turn: &Turn<'_>) -> Value {
    let input = turn.usage.input + turn.usage.cache_read + turn.usage.cache_write;
    json!({
        "prompt_tokens": input,
        "prompt_tokens_details": { "cached_tokens": turn.usage.cache_read },
        "completion_tokens": turn.usage.output,
        "total_tokens": input + turn.usage.output,
    })
}

fn finish_reason(turn: &Turn<'_>) -> &'static str {
    match (turn.cut_off, turn.calls_tools()) {
        (true, _) => "length",
        (false, true) => "tool_calls",
        (false, false) => "stop",
    }
}
