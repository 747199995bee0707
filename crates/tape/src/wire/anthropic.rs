//! Anthropic's Messages API.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use super::{Kind, Pieces, append, items, only, overlay, word};
use crate::pattern;

/// claude's first system block, which holds a hash of the request.
const BILLING: &str = "x-anthropic-billing-header:";

/// What claude tells the model of who pays and how much is left. Neither is a part of the harness.
static ASIDES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\A<system-reminder>\n.*\n# userEmail\n.*\n\n.*\n</system-reminder>\n?\z",
        r"|\AUSD budget: \$.*\n*",
        r"|\n\nUSD budget: \$.*",
        r"|\n*<system-reminder>\nUSD budget: \$.*\n</system-reminder>\n?",
    ))
});

pub(super) fn read(request: &Value, pieces: &mut Pieces) -> &'static [&'static str] {
    let system = blocks(&request["system"]).iter();
    for block in system.filter(|block| !word(&block["text"]).starts_with(BILLING)) {
        pieces.content("system", block);
    }
    for message in items(&request["messages"]) {
        for block in blocks(&message["content"]) {
            match word(&block["type"]) {
                _ if is_reasoning(block) => {}
                "tool_use" => pieces.call(&block["id"], &block["name"], &block["input"]),
                "tool_result" => {
                    let failed = block["is_error"] == true;
                    pieces.output(&block["tool_use_id"], &block["content"], failed);
                }
                _ => pieces.content(word(&message["role"]), block),
            }
        }
    }
    for piece in &mut pieces.conversation {
        if let Cow::Owned(rest) = ASIDES.replace_all(&piece.text, "") {
            piece.text = rest;
        }
    }
    pieces.conversation.retain(|piece| piece.kind == Kind::Output || !piece.text.is_empty());
    &["system", "messages"]
}

fn blocks(content: &Value) -> &[Value] {
    content.as_array().map_or(std::slice::from_ref(content), Vec::as_slice)
}

fn is_reasoning(block: &Value) -> bool {
    matches!(word(&block["type"]), "thinking" | "redacted_thinking")
}

pub(super) fn join(events: impl Iterator<Item = Value>) -> Option<Value> {
    let (mut message, mut usage) = (json!({}), json!({}));
    let mut blocks: BTreeMap<u64, (Value, String)> = BTreeMap::new();
    for event in events {
        let (index, delta) = (event["index"].as_u64().unwrap_or_default(), &event["delta"]);
        match word(&event["type"]) {
            "message_start" => {
                overlay(&mut message, &event["message"]);
                overlay(&mut usage, &event["message"]["usage"]);
            }
            "content_block_start" => {
                let block = event["content_block"].as_object()?.clone();
                blocks.insert(index, (block.into(), String::new()));
            }
            "content_block_delta" => {
                let (block, input) = blocks.get_mut(&index)?;
                input.push_str(word(&delta["partial_json"]));
                for key in ["text", "content"].into_iter().filter(|key| delta[key].is_string()) {
                    append(&mut block[key], &delta[key]);
                }
            }
            "message_delta" => {
                overlay(&mut message, delta);
                overlay(&mut usage, &event["usage"]);
            }
            "message_stop" => {
                message["content"] = blocks.into_values().map(with_input).collect();
                message["usage"] = usage;
                return Some(message);
            }
            _ => {}
        }
    }
    None
}

/// Input that was cut off stays the text that it was.
fn with_input((mut block, input): (Value, String)) -> Value {
    if !input.is_empty() {
        block["input"] = serde_json::from_str(&input).unwrap_or(Value::String(input));
    }
    block
}

pub(super) fn keep(message: Value) -> Option<Value> {
    let mut kept = only(&message, &["model", "content", "stop_reason", "stop_sequence", "usage"]);
    kept.get_mut("content")?.as_array_mut()?.retain(|block| !is_reasoning(block));
    Some(kept)
}

pub(super) fn complete(message: &mut Value, number: usize) {
    let id = format!("msg_taped_{number}");
    overlay(message, &json!({ "id": id, "type": "message", "role": "assistant" }));
}

pub(super) fn events(message: &Value) -> Vec<Value> {
    let mut begun = only(message, &["id", "type", "role", "model", "usage"]);
    (begun["content"], begun["stop_reason"]) = (json!([]), Value::Null);
    let mut events = vec![json!({ "type": "message_start", "message": begun })];
    for (index, block) in items(&message["content"]).iter().enumerate() {
        let mut empty = block.clone();
        let delta = if let Some(text) = empty.get_mut("text") {
            Some(json!({ "type": "text_delta", "text": std::mem::replace(text, json!("")) }))
        } else if let Some(input) = empty.get_mut("input") {
            let input = std::mem::replace(input, json!({}));
            let text = input.as_str().map_or_else(|| input.to_string(), str::to_owned);
            Some(json!({ "type": "input_json_delta", "partial_json": text }))
        } else {
            None
        };
        events
            .push(json!({ "type": "content_block_start", "index": index, "content_block": empty }));
        events.extend(
            delta.map(|it| json!({ "type": "content_block_delta", "index": index, "delta": it })),
        );
        events.push(json!({ "type": "content_block_stop", "index": index }));
    }
    let ending = only(message, &["stop_reason", "stop_sequence"]);
    let usage = only(&message["usage"], &["output_tokens"]);
    events.push(json!({ "type": "message_delta", "delta": ending, "usage": usage }));
    events.push(json!({ "type": "message_stop" }));
    events
}
