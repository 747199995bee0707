//! OpenAI's Responses API.

use serde_json::{Value, json};

use super::{Pieces, items, only, overlay, word};

/// How the id of each kind of item begins. The API refuses another beginning.
const ID_PREFIXES: [(&str, &str); 3] =
    [("message", "msg"), ("function_call", "fc"), ("custom_tool_call", "ctc")];

pub(super) fn read(request: &Value, pieces: &mut Pieces) -> &'static [&'static str] {
    pieces.content("system", &request["instructions"]);
    if request["input"].is_string() {
        pieces.content("user", &request["input"]);
    }
    for item in items(&request["input"]) {
        let (kind, id) = (word(&item["type"]), &item["call_id"]);
        pieces.tools(&item["tools"], "");
        match kind {
            "reasoning" | "additional_tools" => {}
            _ if kind.ends_with("_output") => pieces.output(id, &item["output"], false),
            _ if kind.ends_with("_call") => {
                let arguments = item.get("arguments").unwrap_or(&item["input"]);
                pieces.call(id, item.get("name").unwrap_or(&item["type"]), arguments);
            }
            _ => pieces.content(word(item.get("role").unwrap_or(&item["type"])), &item["content"]),
        }
    }
    &["instructions", "input"]
}

pub(super) fn join(events: impl Iterator<Item = Value>) -> Option<Value> {
    let mut output = Vec::new();
    for event in events {
        match word(&event["type"]) {
            "response.output_item.done" => output.push(event["item"].clone()),
            ending @ ("response.completed" | "response.incomplete" | "response.failed") => {
                let mut response = json!({ "output": [] });
                overlay(&mut response, &event["response"]);
                response["status"] = ending["response.".len()..].into();
                // Some servers leave the items out of the last event.
                if !output.is_empty() {
                    response["output"] = output.into();
                }
                return Some(response);
            }
            _ => {}
        }
    }
    None
}

/// The response repeats the request's instructions and tools, which must stay out of a tape.
pub(super) fn keep(response: Value) -> Option<Value> {
    // An agent acts on an overflow. Other failures pass, and it asks again.
    if response["status"] == "failed" && response["error"]["code"] != "context_length_exceeded" {
        return None;
    }
    let keys = ["model", "status", "incomplete_details", "error", "end_turn", "output", "usage"];
    let mut kept = only(&response, &keys);
    let output = kept.get_mut("output")?.as_array_mut()?;
    output.retain(|item| item["type"] != "reasoning");
    // An item's own id would tie it to the reasoning that is gone.
    for item in output.iter_mut().filter(|item| id_prefix(item).is_some()) {
        item.as_object_mut()?.shift_remove("id");
    }
    Some(kept)
}

fn id_prefix(item: &Value) -> Option<&'static str> {
    ID_PREFIXES.into_iter().find(|(kind, _)| item["type"] == *kind).map(|(_, prefix)| prefix)
}

pub(super) fn complete(response: &mut Value, number: usize) {
    let id = format!("resp_taped_{number}");
    overlay(response, &json!({ "id": id, "object": "response", "created_at": 0 }));
    let output = response.get_mut("output").and_then(Value::as_array_mut);
    for (index, item) in output.into_iter().flatten().enumerate() {
        if let Some(prefix) = id_prefix(item) {
            item["id"] = format!("{prefix}_taped_{number}_{index}").into();
        }
    }
}

pub(super) fn events(response: &Value) -> Vec<Value> {
    let mut begun = only(response, &["id", "object", "created_at", "model"]);
    (begun["status"], begun["output"]) = (json!("in_progress"), json!([]));
    let mut events = vec![json!({ "type": "response.created", "response": begun })];
    for (index, item) in items(&response["output"]).iter().enumerate() {
        let mut push = |kind: &str, fields: Value| {
            let kind = format!("response.{kind}");
            let mut event = json!({ "type": kind, "output_index": index, "item_id": item["id"] });
            overlay(&mut event, &fields);
            events.push(event);
        };
        let mut empty = item.clone();
        match word(&item["type"]) {
            "message" => empty["content"] = json!([]),
            "function_call" => empty["arguments"] = json!(""),
            _ => {}
        }
        push("output_item.added", json!({ "item": empty }));
        if item["type"] == "function_call" {
            push("function_call_arguments.delta", json!({ "delta": item["arguments"] }));
        }
        let parts = items(&item["content"]).iter().enumerate();
        for (place, part) in parts.filter(|(_, part)| part["type"] == "output_text") {
            let blank = json!({ "type": "output_text", "text": "", "annotations": [] });
            push("content_part.added", json!({ "content_index": place, "part": blank }));
            push("output_text.delta", json!({ "content_index": place, "delta": part["text"] }));
        }
        push("output_item.done", json!({ "item": item }));
    }
    let ending = response["status"].as_str().unwrap_or("completed");
    events.push(json!({ "type": format!("response.{ending}"), "response": response }));
    for (number, event) in events.iter_mut().enumerate() {
        event["sequence_number"] = number.into();
    }
    events
}
