//! The chat completions API.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Pieces, append, items, only, overlay, word};

pub(super) fn read(request: &Value, pieces: &mut Pieces) -> &'static [&'static str] {
    for message in items(&request["messages"]) {
        match word(&message["role"]) {
            "tool" => pieces.output(&message["tool_call_id"], &message["content"], false),
            role => pieces.content(role, &message["content"]),
        }
        for call in items(&message["tool_calls"]) {
            pieces.call(&call["id"], &call["function"]["name"], &call["function"]["arguments"]);
        }
    }
    &["messages"]
}

#[derive(Default)]
struct Choice {
    message: Value,
    calls: BTreeMap<u64, Value>,
    ending: Value,
}

pub(super) fn join(chunks: impl Iterator<Item = Value>) -> Option<Value> {
    let (mut completion, mut choices) = (json!({}), BTreeMap::<u64, Choice>::new());
    for chunk in chunks {
        overlay(&mut completion, &only(&chunk, &["model", "usage"]));
        for news in items(&chunk["choices"]) {
            choices.entry(news["index"].as_u64().unwrap_or_default()).or_default().add(news);
        }
    }
    let whole = |Choice { mut message, calls, ending }| {
        if !BTreeMap::is_empty(&calls) {
            message["tool_calls"] = calls.into_values().collect();
        }
        (!Value::is_null(&ending)).then(|| json!({ "message": message, "finish_reason": ending }))
    };
    completion["choices"] = choices.into_values().map(whole).collect::<Option<_>>()?;
    Some(completion)
}

impl Choice {
    fn add(&mut self, news: &Value) {
        let delta = &news["delta"];
        for key in ["content", "refusal"] {
            append(&mut self.message[key], &delta[key]);
        }
        for (place, part) in (0..).zip(items(&delta["tool_calls"])) {
            let call = self.calls.entry(part["index"].as_u64().unwrap_or(place));
            let call = call.or_insert_with(|| json!({ "id": "", "type": "function" }));
            if word(&call["id"]).is_empty() {
                overlay(call, &only(part, &["id", "extra_content"]));
            }
            for key in ["name", "arguments"] {
                append(&mut call["function"][key], &part["function"][key]);
            }
        }
        if news["finish_reason"].is_string() {
            self.ending = news["finish_reason"].clone();
        }
    }
}

pub(super) fn keep(completion: Value) -> Option<Value> {
    let choice = |choice: &Value| {
        let message = only(&choice["message"], &["content", "refusal", "tool_calls"]);
        json!({ "message": message, "finish_reason": choice["finish_reason"] })
    };
    let mut kept = only(&completion, &["model", "usage"]);
    kept["choices"] = items(&completion["choices"]).iter().map(choice).collect();
    (!items(&kept["choices"]).is_empty()).then_some(kept)
}

pub(super) fn complete(completion: &mut Value, number: usize) {
    let id = format!("chatcmpl-taped-{number}");
    overlay(completion, &json!({ "id": id, "object": "chat.completion", "created": 0 }));
    let choices = completion.get_mut("choices").and_then(Value::as_array_mut);
    for (index, choice) in choices.into_iter().flatten().enumerate() {
        let mut message = json!({ "role": "assistant", "content": null });
        overlay(&mut message, &choice["message"]);
        overlay(choice, &json!({ "index": index, "message": message }));
    }
}

pub(super) fn events(completion: &Value) -> Vec<Value> {
    let chunk = |choices: Value| {
        let mut chunk = only(completion, &["id", "created", "model"]);
        overlay(&mut chunk, &json!({ "object": "chat.completion.chunk", "choices": choices }));
        chunk
    };
    let mut chunks = Vec::new();
    for choice in items(&completion["choices"]) {
        let (message, index) = (&choice["message"], &choice["index"]);
        let news = |delta: Value, ending: &Value| {
            chunk(json!([{ "index": index, "delta": delta, "finish_reason": ending }]))
        };
        chunks.push(news(only(message, &["role", "content", "refusal"]), &Value::Null));
        for (place, call) in items(&message["tool_calls"]).iter().enumerate() {
            let mut numbered = json!({ "index": place });
            overlay(&mut numbered, call);
            chunks.push(news(json!({ "tool_calls": [numbered] }), &Value::Null));
        }
        chunks.push(news(json!({}), &choice["finish_reason"]));
    }
    if let Some(usage) = completion.get("usage") {
        let mut last = chunk(json!([]));
        last["usage"] = usage.clone();
        chunks.push(last);
    }
    chunks
}
