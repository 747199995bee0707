//! One model call, as it arrived.

use std::collections::BTreeMap;

use axum::http::request::Parts;
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    Anthropic,
    Responses,
    Chat,
}

impl Api {
    pub(super) fn at(path: &str) -> Option<Self> {
        match path.rsplit('/').next()? {
            "messages" => Some(Self::Anthropic),
            "responses" => Some(Self::Responses),
            "completions" => Some(Self::Chat),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Received {
    pub api: Api,
    pub path: String,
    /// By lower-case name.
    pub headers: BTreeMap<String, String>,
    pub body: Value,
}

impl Received {
    pub(super) fn new(api: Api, head: &Parts, body: &[u8]) -> Self {
        let headers = head.headers.iter().map(|(name, value)| {
            (name.to_string(), String::from_utf8_lossy(value.as_bytes()).into_owned())
        });
        Self {
            api,
            path: head.uri.path().to_owned(),
            headers: headers.collect(),
            body: serde_json::from_slice(body).unwrap_or_default(),
        }
    }

    /// Every string in the request, in order, one after another on new lines.
    pub fn text(&self) -> String {
        fn collect<'a>(value: &'a Value, strings: &mut Vec<&'a str>) {
            match value {
                Value::String(text) => strings.push(text),
                Value::Array(items) => items.iter().for_each(|item| collect(item, strings)),
                Value::Object(fields) => fields.values().for_each(|item| collect(item, strings)),
                _ => {}
            }
        }
        let mut strings = Vec::new();
        collect(&self.body, &mut strings);
        strings.join("\n")
    }

    /// The names of the tools that the model is offered.
    pub fn tools(&self) -> Vec<&str> {
        fn collect<'a>(holder: &'a Value, names: &mut Vec<&'a str>) {
            for tool in holder["tools"].as_array().into_iter().flatten() {
                if tool["tools"].is_array() {
                    collect(tool, names);
                } else {
                    let name = [&tool["name"], &tool["function"]["name"], &tool["type"]];
                    names.extend(name.into_iter().find_map(Value::as_str));
                }
            }
        }
        let mut names = Vec::new();
        collect(&self.body, &mut names);
        // codex lists the tools of some models among the input.
        for item in self.body["input"].as_array().into_iter().flatten() {
            collect(item, &mut names);
        }
        names
    }

    /// How many replies the model has given in this conversation.
    pub fn turns(&self) -> usize {
        let list = if self.api == Api::Responses { "input" } else { "messages" };
        let is_the_models = |item: &Value| {
            item["role"] == "assistant"
                || item["type"].as_str().is_some_and(|it| it.ends_with("_call"))
        };
        let items = self.body[list].as_array().map_or(&[][..], Vec::as_slice);
        let runs = items.chunk_by(|a, b| is_the_models(a) == is_the_models(b));
        runs.filter(|run| is_the_models(&run[0])).count()
    }

    pub fn offers(&self, tool: &str) -> bool {
        self.tools().contains(&tool)
    }
}
