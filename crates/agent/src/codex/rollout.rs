//! Follows the transcripts that codex writes as it works.
//!
//! Its stdout leaves out the model, subagents and refused commands, gives tokens only when a turn
//! succeeds, and shows more of a command's output than the model got. The transcripts have it all.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::Duration;

use ignore::WalkBuilder;
use serde_json::Value;
use tackroom_core::{Activity, Spend, Usage};

use super::Meter;
use super::calls::Calls;
use crate::headless::{items, string, texts, until};

/// One conversation: its own thread first, and then those of its subagents.
pub(super) struct Rollouts {
    sessions: PathBuf,
    pub(super) workspace: PathBuf,
    meter: Meter,
    threads: Vec<Thread>,
    pub(super) facts: Facts,
}

/// What the conversation's own thread has said of itself.
#[derive(Default)]
pub(super) struct Facts {
    pub(super) version: Option<String>,
    pub(super) model: Option<String>,
    /// Whether the turn has got as far as choosing its model.
    pub(super) under_way: bool,
    /// codex's name for the error that ended the turn.
    pub(super) error: Value,
    pub(super) resets_in: Option<Duration>,
}

#[derive(Default)]
struct Thread {
    id: String,
    file: Option<BufReader<File>>,
    /// A line of which only the start has been written.
    line: Vec<u8>,
    /// A subagent's transcript begins with a copy of its parent's.
    own_from: u64,
    model: Option<String>,
    calls: Calls,
}

impl Rollouts {
    pub(super) fn new(home: &Path, workspace: &Path, meter: Meter, model: Option<String>) -> Self {
        let (sessions, workspace) = (home.join("sessions"), workspace.to_owned());
        let facts = Facts { model, ..Facts::default() };
        Self { sessions, workspace, meter, threads: Vec::new(), facts }
    }

    pub(super) fn follow(&mut self, id: &str) {
        if self.threads.iter().all(|thread| thread.id != id) {
            self.threads.push(Thread { id: id.to_owned(), ..Thread::default() });
        }
    }

    pub(super) fn is_found(&self) -> bool {
        self.threads.first().is_some_and(|thread| thread.file.is_some())
    }

    /// Translates what has been written since the last call.
    pub(super) fn poll(&mut self, trace: &mut Vec<Activity>) {
        let mut index = 0;
        while let Some(thread) = self.threads.get_mut(index) {
            if thread.file.is_none() {
                thread.file = open(&self.sessions, &thread.id);
            }
            match thread.next_record() {
                Some(record) => self.translate(index, &record, trace),
                None => index += 1,
            }
        }
    }

    /// Gives a result to each call that has none.
    pub(super) fn close(&mut self, trace: &mut Vec<Activity>) {
        self.threads.iter_mut().for_each(|thread| thread.calls.close(trace));
    }

    pub(super) fn spend(&self, model: Option<String>, calls: u32, usage: Usage) -> Spend {
        let model = model.or_else(|| self.facts.model.clone());
        let cost = self.meter.cost(model.as_deref(), usage);
        Spend { model, calls, usage, cost, latency_ms: None }
    }

    fn translate(&mut self, index: usize, record: &Value, trace: &mut Vec<Activity>) {
        let (thread, payload, is_main) = (&mut self.threads[index], &record["payload"], index == 0);
        if record["ordinal"].as_u64().is_some_and(|ordinal| ordinal < thread.own_from) {
            return;
        }
        let kind = match record["type"].as_str() {
            Some("event_msg" | "response_item") => payload["type"].as_str(),
            other => other,
        };
        match kind.unwrap_or_default() {
            "session_meta" => {
                thread.own_from = payload["subagent_history_start_ordinal"].as_u64().unwrap_or(0);
                self.facts.version = string(&payload["cli_version"]);
            }
            "turn_context" => {
                thread.model = string(&payload["model"]);
                if is_main {
                    (self.facts.model, self.facts.under_way) = (thread.model.clone(), true);
                }
            }
            "token_usage_record" => {
                let model = string(&payload["model"]).or_else(|| thread.model.clone());
                trace.push(Activity::Spent(self.spend(model, 1, usage(&payload["usage"]))));
            }
            "token_count" => {
                let windows = ["primary", "secondary"].map(|name| &payload["rate_limits"][name]);
                let full = windows.iter().filter(|it| it["used_percent"].as_f64() >= Some(100.0));
                self.facts.resets_in = full.filter_map(|window| until(&window["resets_at"])).max();
            }
            "task_complete" if is_main => {
                self.facts.error = payload["error"]["codex_error_info"].clone()
            }
            "message" if is_main && payload["role"] == "assistant" => {
                trace.push(Activity::Message { text: texts(&payload["content"]).join("\n") });
            }
            "reasoning" if is_main && !items(&payload["summary"]).is_empty() => {
                let text = texts(&payload["summary"]).join("\n");
                trace.push(Activity::Reasoning { text, opaque: None });
            }
            "function_call" | "custom_tool_call" => {
                thread.calls.asked(payload, &self.workspace, trace)
            }
            "function_call_output" | "custom_tool_call_output" => {
                thread.calls.answered(record, trace)
            }
            "item_completed" => {
                let item = &payload["item"];
                if item["agent_thread_id"].is_null() {
                    thread.calls.executed(item, &self.workspace, trace);
                }
                // Each of codex's two sets of tools for subagents names them in its own way.
                let named =
                    items(&item["receiver_thread_ids"]).iter().chain([&item["agent_thread_id"]]);
                named.filter_map(Value::as_str).for_each(|subagent| self.follow(subagent));
            }
            _ => {}
        }
    }
}

impl Thread {
    fn next_record(&mut self) -> Option<Value> {
        self.file.as_mut()?.read_until(b'\n', &mut self.line).ok()?;
        let line = self.line.ends_with(b"\n").then(|| std::mem::take(&mut self.line))?;
        Some(serde_json::from_slice(&line).unwrap_or_default())
    }
}

/// Transcripts are filed by date, so the search starts at the newest.
fn open(sessions: &Path, id: &str) -> Option<BufReader<File>> {
    let ending = format!("-{id}.jsonl");
    let mut walk = WalkBuilder::new(sessions);
    let mut files =
        walk.standard_filters(false).sort_by_file_name(|a, b| b.cmp(a)).build().flatten();
    let file = files.find(|file| file.file_name().to_string_lossy().ends_with(&ending))?;
    File::open(file.path()).ok().map(BufReader::new)
}

/// codex counts cached tokens as part of the input.
pub(super) fn usage(json: &Value) -> Usage {
    let keys = ["input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens"];
    let [input, output, cache_read, cache_write] = keys.map(|key| json[key].as_u64().unwrap_or(0));
    Usage { input: input.saturating_sub(cache_read + cache_write), output, cache_read, cache_write }
}
