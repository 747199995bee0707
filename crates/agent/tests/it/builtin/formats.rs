//! The rules that each provider publishes for a request, as assertions.

use std::collections::BTreeSet;

use serde_json::Value;
use tackroom_testkit::{Api, Provider};

/// Checks every request that the provider received.
pub(super) fn assert_valid(provider: &Provider) {
    assert!(!provider.requests().is_empty());
    for request in provider.requests() {
        let body = &request.body;
        assert_eq!(request.headers["content-type"], "application/json");
        assert!(!text(&body["model"]).is_empty() && body["stream"] == true);
        match request.api {
            Api::Anthropic => {
                assert_eq!(request.headers["anthropic-version"], "2023-06-01");
                messages(body);
            }
            Api::Responses => responses(body),
            Api::Chat => chat(body),
        }
    }
}

fn messages(body: &Value) {
    keys(body, "model stream system tools messages max_tokens output_config");
    assert!(body["max_tokens"].as_u64().unwrap() > 0);
    assert!(body.to_string().matches("\"cache_control\"").count() <= 4);
    tools(list(&body["tools"]).iter(), "name description input_schema", "input_schema");
    let mut calls = Calls::default();
    assert!(list(&body["messages"]).len() % 2 == 1, "the user speaks first and last");
    for (message, role) in list(&body["messages"]).iter().zip(["user", "assistant"].iter().cycle())
    {
        assert_eq!(message["role"], *role, "roles alternate");
        assert!(!list(&message["content"]).is_empty() || !text(&message["content"]).is_empty());
        let mut only_thinking = true;
        for block in list(&message["content"]) {
            match (*role, text(&block["type"])) {
                ("assistant", "thinking") => {
                    assert!(only_thinking && !text(&block["signature"]).is_empty());
                    continue;
                }
                ("assistant", "tool_use") => {
                    calls.open(&block["id"], &block["name"], &block["input"])
                }
                ("user", "tool_result") => calls.answer(&block["tool_use_id"], &block["content"]),
                (_, "text") => {
                    calls.settled();
                    assert!(!text(&block["text"]).trim().is_empty(), "an empty text block");
                }
                _ => panic!("{role} cannot send {block}"),
            }
            only_thinking = false;
        }
        if *role == "user" {
            calls.settled();
        }
    }
}

fn responses(body: &Value) {
    keys(
        body,
        "model stream store instructions include reasoning tools input max_output_tokens text",
    );
    assert_eq!(body["store"], false);
    assert!(body["max_output_tokens"].as_u64().unwrap() >= 16);
    assert!(
        list(&body["tools"])
            .iter()
            .all(|tool| tool["type"] == "function" && tool["strict"] == false)
    );
    tools(list(&body["tools"]).iter(), "type name description parameters strict", "parameters");
    let mut calls = Calls::default();
    let items = list(&body["input"]);
    for (index, item) in items.iter().enumerate() {
        match item["type"].as_str().unwrap_or("message") {
            "function_call" => {
                calls.open(&item["call_id"], &item["name"], &parsed(&item["arguments"]))
            }
            "function_call_output" => calls.answer(&item["call_id"], &item["output"]),
            "reasoning" => {
                assert!(item["summary"].is_array() && !text(&item["encrypted_content"]).is_empty());
                assert_ne!(items[index + 1]["role"], "user", "reasoning needs what followed it");
            }
            "message" => {
                calls.settled();
                assert!(["user", "assistant"].contains(&text(&item["role"])));
                assert!(!text(&item["content"]).is_empty());
            }
            _ => panic!("not an input item: {item}"),
        }
    }
    calls.settled();
}

fn chat(body: &Value) {
    keys(body, "model stream stream_options tools messages max_tokens response_format");
    assert_eq!(body["stream_options"]["include_usage"], true);
    assert!(list(&body["tools"]).iter().all(|tool| tool["type"] == "function"));
    let functions = list(&body["tools"]).iter().map(|tool| &tool["function"]);
    tools(functions, "name description parameters strict", "parameters");
    let mut calls = Calls::default();
    let mut before = "";
    for message in list(&body["messages"]) {
        let role = text(&message["role"]);
        match (before, role) {
            ("assistant" | "tool", "tool") => {
                calls.answer(&message["tool_call_id"], &message["content"])
            }
            ("", "system") | ("" | "system" | "assistant" | "tool", "user") => calls.settled(),
            ("user" | "tool", "assistant") => {
                calls.settled();
                assert!(
                    message.get("tool_calls").is_some() || !text(&message["content"]).is_empty()
                );
                for call in list(&message["tool_calls"]) {
                    let function = &call["function"];
                    calls.open(&call["id"], &function["name"], &parsed(&function["arguments"]));
                }
            }
            _ => panic!("{role} cannot follow {before:?}"),
        }
        before = role;
    }
    calls.settled();
    assert_ne!(before, "assistant");
}

/// Ids are unique, and each call is answered once, before anything else is said.
#[derive(Default)]
struct Calls {
    seen: BTreeSet<String>,
    waiting: BTreeSet<String>,
}

impl Calls {
    fn open(&mut self, id: &Value, name: &Value, input: &Value) {
        assert!(is_name(id) && is_name(name) && input.is_object(), "{id} {name} {input}");
        assert!(self.seen.insert(id.to_string()), "{id} is used twice");
        self.waiting.insert(id.to_string());
    }

    fn answer(&mut self, id: &Value, output: &Value) {
        assert!(self.waiting.remove(&id.to_string()), "{id} answers no call");
        assert!(!text(output).is_empty());
    }

    fn settled(&self) {
        assert!(self.waiting.is_empty(), "calls without a result: {:?}", self.waiting);
    }
}

fn tools<'a>(tools: impl Iterator<Item = &'a Value>, allowed: &str, schema: &str) {
    let mut names = BTreeSet::new();
    for tool in tools {
        keys(tool, allowed);
        assert!(is_name(&tool["name"]) && names.insert(text(&tool["name"])), "{tool}");
        assert!(
            tool[schema]["type"] == "object" && tool[schema]["properties"].is_object(),
            "{tool}"
        );
    }
}

fn keys(object: &Value, allowed: &str) {
    for (key, value) in object.as_object().unwrap() {
        assert!(allowed.split(' ').any(|known| known == key), "unknown key {key}");
        assert!(
            !value.is_null() && value.as_array().is_none_or(|all| !all.is_empty()),
            "{key} is empty"
        );
    }
}

fn is_name(name: &Value) -> bool {
    let legal = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
    (1..=64).contains(&text(name).len()) && text(name).chars().all(legal)
}

fn parsed(arguments: &Value) -> Value {
    serde_json::from_str(text(arguments)).unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
