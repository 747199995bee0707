//! Small transcripts, as claude and codex write them.

use std::path::Path;

use serde_json::{Value, json};

use crate::world::World;

pub(super) fn prompt(id: &str, text: &str) -> Value {
    json!({ "type": "user", "promptId": id, "message": { "role": "user", "content": text } })
}

pub(super) fn call(id: &str, name: &str, input: Value) -> Value {
    let content = json!([{ "type": "tool_use", "id": id, "name": name, "input": input }]);
    let usage = json!({ "input_tokens": 100_000, "output_tokens": 100 });
    let message =
        json!({ "id": id, "model": "claude-opus-4-5", "content": content, "usage": usage });
    json!({ "type": "assistant", "message": message })
}

pub(super) fn denied(id: &str, why: &str) -> Value {
    let content =
        json!([{ "type": "tool_result", "tool_use_id": id, "content": why, "is_error": true }]);
    let by = json!({ "decision": "reject", "source": "hook" });
    json!({ "type": "user", "message": { "role": "user", "content": content }, "permissionDecision": by })
}

impl World {
    /// Writes session `s` where claude would, and returns the file's path.
    pub(super) fn claude_said(&self, lines: &[Value]) -> String {
        let line = |(line, number): (&Value, u32)| {
            let mut line = line.clone();
            (line["uuid"], line["sessionId"]) = (json!(format!("line-{number}")), json!("s"));
            (line["cwd"], line["timestamp"]) =
                (json!(self.repo.path()), json!(jiff::Timestamp::now()));
            line
        };
        self.transcript(".claude/projects/repo/s.jsonl", lines.iter().zip(1..).map(line))
    }

    /// A session that began on `commit`, with one prompt and one command.
    pub(super) fn codex_said(&self, commit: &str, prompt: &str, command: &str) -> String {
        let line = |kind, payload: Value| json!({ "timestamp": "2026-01-01T00:00:00Z", "type": kind, "payload": payload });
        let arguments = json!({ "cmd": command }).to_string();
        let lines = [
            line(
                "session_meta",
                json!({ "id": "c", "cwd": self.repo.path(), "source": "cli", "git": { "commit_hash": commit } }),
            ),
            line("event_msg", json!({ "type": "user_message", "message": prompt })),
            line(
                "response_item",
                json!({ "type": "function_call", "call_id": "1", "name": "exec_command", "arguments": arguments }),
            ),
        ];
        self.transcript(".codex/sessions/rollout-c.jsonl", lines.into_iter())
    }

    fn transcript(&self, name: &str, lines: impl Iterator<Item = Value>) -> String {
        let file = self.scratch.home().join(name);
        std::fs::create_dir_all(file.parent().unwrap_or(Path::new(""))).unwrap();
        std::fs::write(&file, String::from_iter(lines.map(|line| format!("{line}\n")))).unwrap();
        file.display().to_string()
    }
}
