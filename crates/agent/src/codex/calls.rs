//! codex's tool calls in the terms that all agents share, with results as the model saw them.
//!
//! Some models call `exec_command` and `apply_patch` themselves. Others call `exec` with JavaScript
//! that does so, and see only what that script prints.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::{Value, json};
use tackroom_core::{Action, Activity, ToolCall, ToolResult, action, text};

use crate::headless::{relative, string, texts};

const BYTES_PER_TOKEN: usize = 4;
/// The least that codex shows any model of one result, for when it does not say.
const LEAST_SHOWN_BYTES: usize = 10_000;

/// The calls that one thread's model made, by id.
#[derive(Default)]
pub(super) struct Calls(BTreeMap<String, Call>);

#[derive(Default)]
struct Call {
    name: String,
    succeeded: Option<bool>,
    /// What the model was shown of a command that is still running.
    held: Option<String>,
}

impl Calls {
    pub(super) fn asked(&mut self, call: &Value, workspace: &Path, trace: &mut Vec<Activity>) {
        let [id, name] = ["call_id", "name"].map(|key| string(&call[key]).unwrap_or_default());
        let input = match call["arguments"].as_str() {
            Some(json) => serde_json::from_str(json).unwrap_or_else(|_| json.into()),
            None => call["input"].clone(),
        };
        self.0.insert(id.clone(), Call { name: name.clone(), ..Call::default() });
        trace.push(tool_call(id, name, input, workspace));
    }

    pub(super) fn answered(&mut self, record: &Value, trace: &mut Vec<Activity>) {
        let id = record["payload"]["call_id"].as_str().unwrap_or_default();
        let Some(call) = self.0.get_mut(id) else { return };
        let output = shown(record, call.name == "exec");
        let header = output.split("Output:\n").next().unwrap_or_default();
        let malformed =
            ["unsupported call", "unsupported custom tool call", "failed to parse function"]
                .iter()
                .any(|refusal| output.starts_with(refusal));
        let ok = match (call.succeeded, call.name.as_str()) {
            (Some(ok), _) => ok,
            (None, "exec_command") if header.contains("Process running with session ID") => {
                call.held = Some(output);
                return;
            }
            (None, "exec_command") => header.contains("Process exited with code 0\n"),
            (None, "apply_patch" | "container.exec" | "shell" | "shell_command") => {
                header.starts_with("Exit code: 0\n")
            }
            (None, "exec") => {
                ["Script completed", "Script running"].iter().any(|it| header.starts_with(it))
            }
            (None, _) => !malformed,
        };
        trace.push(Activity::ToolResult(ToolResult { id: id.to_owned(), ok, malformed, output }));
    }

    /// Something ran to its end, whether the model called it or a script did.
    pub(super) fn executed(&mut self, item: &Value, workspace: &Path, trace: &mut Vec<Activity>) {
        let id = item["id"].as_str().unwrap_or_default();
        match self.0.get_mut(id) {
            Some(call) => {
                call.succeeded = Some(succeeded(item));
                trace.extend(call.held.take().map(|output| result(id, succeeded(item), output)));
            }
            // What the model saw of this is in the result of the script.
            None => {
                let call = described(item, workspace);
                trace.extend(
                    call.into_iter()
                        .flat_map(|it| [it, result(id, succeeded(item), String::new())]),
                );
            }
        }
    }

    pub(super) fn close(&mut self, trace: &mut Vec<Activity>) {
        let held =
            self.0.iter_mut().filter_map(|(id, call)| Some(result(id, false, call.held.take()?)));
        trace.extend(held);
    }
}

/// A finished item from stdout, for when there is no transcript to tell what the model saw.
pub(super) fn from_stdout(item: &Value, workspace: &Path) -> Vec<Activity> {
    let Some(call) = described(item, workspace) else { return Vec::new() };
    let output =
        text::clip(item["aggregated_output"].as_str().unwrap_or_default(), LEAST_SHOWN_BYTES / 2);
    vec![
        call,
        result(item["id"].as_str().unwrap_or_default(), succeeded(item), output.into_owned()),
    ]
}

/// The call behind an item, which transcripts and stdout spell differently.
fn described(item: &Value, workspace: &Path) -> Option<Activity> {
    let (name, input) = match item["type"].as_str()? {
        "CommandExecution" | "command_execution" => {
            // stdout joins the words into one line.
            let words = item["command"].as_str().and_then(shlex::split).map(Value::from);
            let mut input =
                json!({ "cmd": action::script(words.as_ref().unwrap_or(&item["command"]))? });
            if let Some(folder) = item["cwd"].as_str() {
                input["workdir"] = relative(workspace, folder.trim_start_matches("file://")).into();
            }
            ("exec_command".into(), input)
        }
        "FileChange" | "file_change" => ("apply_patch".into(), item["changes"].clone()),
        "McpToolCall" | "mcp_tool_call" => {
            let name = format!("mcp__{}__{}", item["server"].as_str()?, item["tool"].as_str()?);
            (name, item["arguments"].clone())
        }
        "WebSearch" | "web_search" => ("web_search".into(), json!({ "query": item["query"] })),
        _ => return None,
    };
    Some(tool_call(string(&item["id"]).unwrap_or_default(), name, input, workspace))
}

fn tool_call(id: String, name: String, input: Value, workspace: &Path) -> Activity {
    let action = Action::of(&name, &input, |path| relative(workspace, path));
    Activity::ToolCall(ToolCall { id, name, input, action })
}

fn succeeded(item: &Value) -> bool {
    item["status"].as_str().is_none_or(|status| status == "completed")
        && item["exit_code"].as_i64().is_none_or(|code| code == 0)
}

fn result(id: &str, ok: bool, output: String) -> Activity {
    Activity::ToolResult(ToolResult { id: id.to_owned(), ok, malformed: false, output })
}

/// A result as the model got it. The transcript may hold more, along with the limit that codex
/// applies before sending: texts are kept while they fit, and the middle of the next is cut.
fn shown(record: &Value, is_script: bool) -> String {
    let tokens = record["metadata"]["fallback_token_limit_override"].as_u64();
    let mut room = tokens.map_or(LEAST_SHOWN_BYTES, |tokens| tokens as usize * BYTES_PER_TOKEN);
    let mut parts = Vec::new();
    for part in texts(&record["payload"]["output"]) {
        let kept = if part.len() <= room {
            part.to_owned()
        } else {
            let head = part.floor_char_boundary(room / 2);
            let tail = part.ceil_char_boundary(part.len() - room / 2);
            format!("{}…{} bytes left out…{}", &part[..head], tail - head, &part[tail..])
        };
        room = room.saturating_sub(part.len().next_multiple_of(BYTES_PER_TOKEN));
        parts.push(if is_script { unquoted(&kept) } else { kept });
    }
    parts.join("\n")
}

/// Scripts mostly print a command's result as JSON, often cut short. This spells its `output` out,
/// so that the lines which the model read can be recognised.
fn unquoted(printed: &str) -> String {
    const FIELD: &str = "\"output\":\"";
    let mut plain = String::new();
    let mut rest = printed;
    while let Some((before, quoted)) = rest.split_once(FIELD) {
        plain.extend([before, FIELD, "\n"]);
        let mut chars = quoted.chars();
        while let Some(c) = chars.next() {
            match (c, (c == '\\').then(|| chars.next()).flatten()) {
                ('"', _) => break,
                (_, Some('n')) => plain.push('\n'),
                (_, Some('t')) => plain.push('\t'),
                (_, Some('r')) => plain.push('\r'),
                (_, Some(escaped @ ('"' | '\\'))) => plain.push(escaped),
                (_, other) => plain.extend([c].into_iter().chain(other)),
            }
        }
        plain.push_str("\n\"");
        rest = chars.as_str();
    }
    plain + rest
}
