//! Reads the transcripts of Claude Code, from version 1.0 on.

mod queue;
mod words;

use tackroom_core::{Digest, Usage};

use crate::item::{Input, Item, Key, Outcome, Spot, Tokens, Voice};
use crate::json::Json;
use crate::reader::Output;
use crate::{Kind, Turn};
use queue::Queue;
use words::Words;

/// Records that hold claude's own state and nothing of the conversation.
#[rustfmt::skip]
const BOOKKEEPING: &[&str] = &[
    "agent-color", "agent-name", "agent-setting", "api-request", "api-request-blob",
    "api-request-route", "api-request-shape", "atis-latch", "attribution-snapshot",
    "bridge-session", "call-started", "content-replacement", "cost-state", "declined-call",
    "file-history-delta", "file-history-snapshot", "fork-context-ref", "last-prompt", "memory-mode",
    "mode", "permission-mode", "pr-link", "repl-mode", "tag", "tools-used", "worktree-state",
];

pub(crate) fn is_bookkeeping(kind: &str) -> bool {
    BOOKKEEPING.contains(&kind)
}

pub(crate) fn recognises(record: Json<'_>) -> bool {
    let [kind, session, leaf, message] = record.pick(["type", "sessionId", "leafUuid", "message"]);
    let is_message = (kind.is("user") || kind.is("assistant")) && message.is_object();
    is_message || kind.exists() && (session.exists() || leaf.exists())
}

#[derive(Default)]
pub(crate) struct Claude {
    queue: Queue,
    has_main_thread: bool,
    /// A title that the person gave outranks those that claude makes up.
    is_named: bool,
}

/// A record with a message in it.
#[derive(Clone, Copy)]
struct Line<'a> {
    record: Json<'a>,
    message: Json<'a>,
    spot: Spot,
}

impl Claude {
    pub(crate) fn read(&mut self, line: u64, record: Json<'_>, out: &mut Output<'_>) {
        let kind = record.get("type").text();
        match &*kind {
            "assistant" => respond(self.open(line, record, out), out),
            "user" => {
                let line = self.open(line, record, out);
                self.user(line, out);
            }
            "progress" => relay(line, record, out),
            "attachment" => self.attachment(line, record, out),
            "queue-operation" => self.queue.read(line, record, out),
            "system" if record.get("subtype").is("compact_boundary") => {
                let spot = self.open(line, record, out).spot;
                out.emit(spot, Item::Compacted);
            }
            "custom-title" => {
                (out.header.title, self.is_named) = (record.get("customTitle").string(), true);
            }
            "ai-title" if !self.is_named => out.header.title = record.get("aiTitle").string(),
            // A summary may be of another conversation in the same folder.
            "system" | "summary" | "ai-title" => {}
            other if is_bookkeeping(other) => {}
            other => out.unknown(other),
        }
    }

    pub(crate) fn finish(self, out: &mut Output<'_>) {
        self.queue.finish(out);
    }

    fn open<'a>(&mut self, line: u64, record: Json<'a>, out: &mut Output<'_>) -> Line<'a> {
        let [message, time, sidechain] = record.pick(["message", "timestamp", "isSidechain"]);
        let voice = if sidechain.is_true() { Voice::Subagent } else { Voice::Main };
        self.has_main_thread |= voice == Voice::Main;
        let header = &mut out.header;
        header.is_subagent = !self.has_main_thread;
        if header.id.is_none() {
            let facts = record.pick(["sessionId", "version", "cwd", "gitBranch"]);
            let [id, version, cwd, branch] = facts.map(Json::string);
            (header.id, header.version, header.branch) = (id, version, branch);
            header.cwd = cwd.map(Into::into);
        }
        Line { record, message, spot: Spot { line, at: time.time(), voice } }
    }

    fn user(&mut self, line: Line<'_>, out: &mut Output<'_>) {
        let content = line.message.get("content");
        let mut has_results = false;
        for block in content.items().filter(|block| block.get("type").is("tool_result")) {
            has_results = true;
            result(line, block, out);
        }
        if content.texts().next().is_none() {
            return;
        }
        if line.spot.voice != Voice::Main {
            return out.emit(line.spot, Item::Delegated(content));
        }
        match Words::of(line.record, content) {
            Words::Interrupt => out.emit(line.spot, Item::Interrupt(line.key(out))),
            Words::Told(source) => out.emit(line.spot, Item::Told { source, content }),
            Words::Command(text) => line.typed(Kind::Command, text, out),
            Words::Typed(text) => {
                self.queue.delivered(&text);
                let kind = if has_results { Kind::Aside } else { Kind::Prompt };
                line.typed(kind, text, out);
            }
            Words::Nothing => {}
        }
    }

    fn attachment(&mut self, line: u64, record: Json<'_>, out: &mut Output<'_>) {
        let attachment = record.get("attachment");
        match &*attachment.get("type").text() {
            "queued_command" if attachment.get("commandMode").is("prompt") => {
                let line = self.open(line, record, out);
                if let Words::Typed(text) = Words::of(attachment, attachment.get("prompt"))
                    && line.spot.voice == Voice::Main
                {
                    self.queue.delivered(&text);
                    line.typed(Kind::Queued, text, out);
                }
            }
            "hook_additional_context" => {
                let (spot, all) = (self.open(line, record, out).spot, attachment.get("content"));
                for content in all.texts().chain(all.items()) {
                    out.emit(spot, Item::Told { source: "hook", content });
                }
            }
            _ => {}
        }
    }
}

impl Line<'_> {
    /// A resumed conversation copies its history, and each line keeps its `uuid`.
    fn identity(&self, out: &Output<'_>) -> String {
        self.record.get("uuid").string().unwrap_or_else(|| {
            Digest::of(format!("{}:{}", out.file.display(), self.spot.line))[..32].to_owned()
        })
    }

    fn key(&self, out: &Output<'_>) -> Key {
        Key::of(self.identity(out))
    }

    fn typed(&self, kind: Kind, text: String, out: &mut Output<'_>) {
        let facts = self.record.pick(["sessionId", "promptId", "cwd", "gitBranch", "entrypoint"]);
        let [session, id, cwd, branch, entrypoint] = facts.map(Json::string);
        // Copied lines may keep the id of the session that they came from.
        out.header.id = session.or(out.header.id.take());
        let is_headless = kind.is_human() && entrypoint.is_some_and(|it| it.starts_with("sdk"));
        let key = match kind {
            Kind::Aside => format!("{}:{}", self.identity(out), &Digest::of(&text)[..8]),
            _ => self.identity(out),
        };
        let turn = out.turn(self.spot, if is_headless { Kind::Headless } else { kind }, text, key);
        out.typed(Turn { id, cwd: cwd.map(Into::into), branch, ..turn });
    }
}

/// One response takes a line for each of its blocks, and each line repeats its usage.
fn respond(line: Line<'_>, out: &mut Output<'_>) {
    let [id, model, content, usage] = line.message.pick(["id", "model", "content", "usage"]);
    let (spot, model) = (line.spot, model.str());
    if model.as_deref() == Some("<synthetic>") {
        if line.record.get("isApiErrorMessage").is_true() {
            out.emit(spot, Item::Outage { key: line.key(out), content });
        }
        return;
    }
    let id = id.str().or_else(|| line.record.get("requestId").str());
    let key = id.map_or_else(|| line.key(out), Key::of);
    if usage.is_object() {
        out.emit(spot, Item::Response { key, model: model.as_deref(), tokens: tokens(usage) });
    }
    if content.escaped().is_some() {
        out.emit(spot, Item::Message(content));
    }
    for block in content.items() {
        let item = match &*block.get("type").text() {
            "text" => Item::Message(block.get("text")),
            "thinking" => Item::Reasoning(block.get("thinking")),
            "tool_use" => {
                let [id, name, input] = block.pick(["id", "name", "input"]);
                // Some providers number each conversation's calls from 0.
                let key = Key::of((key, id.text()));
                Item::Call { key, id, name: name.text(), input: Input::Plain(input) }
            }
            _ => continue,
        };
        out.emit(spot, item);
    }
}

fn tokens(usage: Json<'_>) -> Tokens {
    let [input, output, read, write, writes] = usage.pick([
        "input_tokens",
        "output_tokens",
        "cache_read_input_tokens",
        "cache_creation_input_tokens",
        "cache_creation",
    ]);
    let [input, output, cache_read, cache_write] = [input, output, read, write].map(Json::count);
    let hour_writes = writes.get("ephemeral_1h_input_tokens").count();
    Tokens::new(Usage { input, output, cache_read, cache_write }, hour_writes)
}

/// Some subagents' responses are written nowhere but in their parent's progress reports.
fn relay(line: u64, report: Json<'_>, out: &mut Output<'_>) {
    let record = report.get("data").get("message");
    if record.get("type").is("assistant") {
        let at = record.get("timestamp").time().or_else(|| report.get("timestamp").time());
        let spot = Spot { line, at, voice: Voice::Relayed };
        respond(Line { record, message: record.get("message"), spot }, out);
    }
}

fn result(line: Line<'_>, block: Json<'_>, out: &mut Output<'_>) {
    let [id, output, is_error] = block.pick(["tool_use_id", "content", "is_error"]);
    let outcome = match is_error.is_true() {
        false => Outcome::Ok,
        true if words::is_denial(line.record, &output.opening()) => Outcome::Denied,
        true => words::failure(&output.opening()),
    };
    let key = Key::of((line.record.get("uuid").text(), id.text()));
    out.emit(line.spot, Item::Result { key, id, outcome, output });
    if outcome == Outcome::Refused
        && line.spot.voice == Voice::Main
        && let Some(reason) = words::reason_for_refusal(&output.joined())
    {
        line.typed(Kind::Aside, reason, out);
    }
}
