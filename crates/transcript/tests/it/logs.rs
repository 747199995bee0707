//! Writes transcripts.

use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use tackroom_transcript::{Corpus, Detail, Filter, Tally, Transcript};
use tempfile::TempDir;

pub(crate) const MODEL: &str = "claude-sonnet-4-5";

/// Each record comes ten seconds after the one before.
#[derive(Clone)]
pub(crate) struct Log {
    pub(crate) id: String,
    pub(crate) cwd: &'static str,
    pub(crate) now: Timestamp,
    pub(crate) records: Vec<Value>,
}

impl Log {
    pub(crate) fn new(id: &str) -> Self {
        let now = "2026-03-01T12:00:00Z".parse().unwrap();
        Self { id: id.to_owned(), cwd: "/home/u/shop", now, records: Vec::new() }
    }

    pub(crate) fn raw(&mut self, mut record: Value) -> &mut Self {
        self.now += SignedDuration::from_secs(10);
        record["timestamp"] = self.now.to_string().into();
        self.records.push(record);
        self
    }

    /// Adds fields to the last record.
    pub(crate) fn with(&mut self, fields: Value) -> &mut Self {
        let last = self.records.last_mut().unwrap().as_object_mut().unwrap();
        last.extend(fields.as_object().unwrap().clone());
        self
    }

    pub(crate) fn claude(&mut self, record: Value) -> &mut Self {
        let uuid = format!("{}-{}", self.id, self.records.len());
        let common = json!({
            "uuid": uuid, "sessionId": self.id, "cwd": self.cwd, "gitBranch": "main",
            "version": "2.1.100", "isSidechain": false,
        });
        self.raw(record).with(common)
    }

    pub(crate) fn user(&mut self, content: impl Into<Value>) -> &mut Self {
        self.claude(
            json!({ "type": "user", "message": { "role": "user", "content": content.into() } }),
        )
    }

    pub(crate) fn assistant(&mut self, id: &str, block: Value, output: u64) -> &mut Self {
        self.claude(response(id, block, output))
    }

    pub(crate) fn says(&mut self, id: &str, text: &str) -> &mut Self {
        self.assistant(id, json!({ "type": "text", "text": text }), 5)
    }

    pub(crate) fn result(&mut self, id: &str, content: &str, is_error: bool) -> &mut Self {
        self.user(json!([{ "type": "tool_result", "tool_use_id": id, "content": content, "is_error": is_error }]))
    }

    pub(crate) fn codex(&mut self, kind: &str, payload: Value) -> &mut Self {
        self.raw(json!({ "type": kind, "payload": payload }))
    }

    pub(crate) fn text(&self) -> String {
        self.records.iter().map(|record| format!("{record}\n")).collect()
    }

    pub(crate) fn read(&self) -> Transcript {
        let folder = Folder::new();
        Transcript::read(&folder.add("a.jsonl", self.text())).unwrap()
    }

    pub(crate) fn tally(&self) -> Tally {
        Folder::of(&[self]).tally()
    }

    /// Each turn as `kind: text`.
    pub(crate) fn turns(&self) -> Vec<String> {
        self.read()
            .turns
            .iter()
            .map(|turn| format!("{}: {}", turn.kind.name(), turn.text))
            .collect()
    }
}

/// With 100 tokens of input, 1,000 read from the cache and 10 written to it.
pub(crate) fn response(id: &str, block: Value, output: u64) -> Value {
    let usage = json!({
        "input_tokens": 100, "output_tokens": output,
        "cache_read_input_tokens": 1000, "cache_creation_input_tokens": 10,
    });
    json!({ "type": "assistant", "message": { "id": id, "model": MODEL, "content": [block], "usage": usage } })
}

pub(crate) fn bash(id: &str, command: &str) -> Value {
    json!({ "type": "tool_use", "id": id, "name": "Bash", "input": { "command": command } })
}

pub(crate) struct Folder(TempDir);

impl Folder {
    pub(crate) fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub(crate) fn of(logs: &[&Log]) -> Self {
        let folder = Self::new();
        for (number, log) in logs.iter().enumerate() {
            folder.add(&format!("{number}.jsonl"), log.text());
        }
        folder
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    pub(crate) fn add(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let file = self.path().join(name);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(&file, content).unwrap();
        file
    }

    pub(crate) fn filtered(&self, filter: &Filter) -> Corpus {
        Corpus::survey(&[self.path().to_owned()], filter, Detail::Words).unwrap()
    }

    pub(crate) fn corpus(&self) -> Corpus {
        self.filtered(&Filter::default())
    }

    pub(crate) fn tally(&self) -> Tally {
        self.corpus().conversations.iter().map(|conversation| conversation.tally).sum()
    }
}
