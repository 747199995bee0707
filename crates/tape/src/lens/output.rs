//! A tool's output as each agent wraps it: how the tool ended, and what it printed.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use crate::pattern;

/// The wrappings of claude, codex and our own agent.
static ENDING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"(?m)(?:\AExit code |\Aexit |^Process exited with code )(?<code>-?[0-9]+)$",
        r"|(?<running>^Process running with session ID |\AScript running )",
        r"|(?<denied>\APreToolUse:.* hook |^[A-Za-z ]+ blocked by PreToolUse hook)",
    ))
});

pub(super) fn status(text: &str, failed: bool) -> String {
    let endings = ENDING.captures_iter(text).map(|found| match found.name("code") {
        Some(code) => format!("exit {}", code.as_str()),
        None if found.name("running").is_some() => "still running".to_owned(),
        None => "denied by a hook".to_owned(),
    });
    let plain = if failed { "an error" } else { "ok" };
    endings.reduce(|a, b| format!("{a}, {b}")).unwrap_or_else(|| plain.to_owned())
}

/// codex's scripts print each command's result as JSON. This writes it as its plain tools do.
pub(super) fn unwrapped(text: &str) -> Cow<'_, str> {
    const MARK: &str = "\"chunk_id\"";
    if !text.contains(MARK) {
        return text.into();
    }
    let (mut plain, mut rest) = (String::new(), text);
    while !rest.is_empty() {
        let mut values = serde_json::Deserializer::from_str(rest).into_iter::<Value>();
        let value = rest.starts_with(['{', '[']).then(|| values.next()?.ok()).flatten();
        let line = rest.split_inclusive('\n').next().unwrap_or(rest);
        let taken = match value.filter(|_| rest[..values.byte_offset()].contains(MARK)) {
            Some(value) => {
                spell_out(&value, &mut plain);
                values.byte_offset()
            }
            // A script may print a label before the result.
            None => {
                let start = line.find("{\"chunk_id\"").filter(|start| *start > 0);
                plain += &line[..start.unwrap_or(line.len())];
                start.unwrap_or(line.len())
            }
        };
        rest = &rest[taken..];
    }
    plain.into()
}

fn spell_out(value: &Value, plain: &mut String) {
    match value {
        Value::Object(result) if result.contains_key("chunk_id") => {
            *plain += &match result.get("session_id") {
                Some(id) => format!("\nProcess running with session ID {id}\n"),
                None => format!("\nProcess exited with code {}\n", value["exit_code"]),
            };
            *plain += value["output"].as_str().unwrap_or_default();
        }
        Value::Object(fields) => fields.iter().for_each(|(key, field)| {
            *plain += &format!("\n{key}: ");
            spell_out(field, plain);
        }),
        Value::Array(items) => items.iter().for_each(|item| spell_out(item, plain)),
        other => *plain += &other.to_string(),
    }
}
