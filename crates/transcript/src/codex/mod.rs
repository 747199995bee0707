//! Reads codex's rollouts: today's, and the earliest, whose items stand bare on their lines.

mod fork;
mod meter;
mod outcomes;

use std::borrow::Cow;

use jiff::Timestamp;
use tackroom_core::Digest;

use crate::item::{Input, Item, Key, Spot, Voice};
use crate::json::Json;
use crate::reader::Output;
use crate::{Kind, Turn};
use fork::Replay;
use meter::Meter;
use outcomes::Outcomes;

/// An editor puts the open files and the selection before this.
const REQUEST: &str = "## My request for Codex:";

/// Records that hold codex's own state, and items that say nothing of what was done.
#[rustfmt::skip]
const BOOKKEEPING: &[&str] = &[
    "dynamic_tools_updated", "id_allocation", "inter_agent_communication",
    "inter_agent_communication_metadata", "realtime_item", "security_risk_score", "world_state",
];
#[rustfmt::skip]
const SILENT_ITEMS: &[&str] = &[
    "additional_tools", "agent_message", "compaction", "compaction_summary", "compaction_trigger",
    "configuration_update", "context_compaction", "ghost_snapshot", "other",
];

pub(crate) fn recognises(record: Json<'_>) -> bool {
    let [kind, payload] = record.pick(["type", "payload"]);
    let kinds = ["session_meta", "response_item", "event_msg", "turn_context"];
    payload.is_object() && kinds.iter().any(|it| kind.is(it)) || is_bare_header(record)
}

fn is_bare_header(record: Json<'_>) -> bool {
    let [kind, id, time] = record.pick(["type", "id", "timestamp"]);
    !kind.exists() && id.str().is_some_and(|id| id.len() == 36) && time.time().is_some()
}

#[derive(Default)]
pub(crate) struct Codex {
    /// The earliest format has no events, so its prompts come from the model's input.
    is_bare: bool,
    is_headless: bool,
    /// The time of lines that have none.
    began: Option<Timestamp>,
    replay: Replay,
    meter: Meter,
    outcomes: Outcomes,
    model: Option<String>,
    cwd: Option<String>,
    turn: Option<String>,
    /// Whether the turn under way has had its prompt, so that another was typed during it.
    is_prompted: bool,
    /// The last prompt, and whether it came as an item. Some versions write it in both ways.
    echo: Option<(String, bool)>,
    turns: u64,
}

impl Codex {
    pub(crate) fn read(&mut self, line: u64, record: Json<'_>, out: &mut Output<'_>) {
        let [kind, payload, time, ordinal] =
            record.pick(["type", "payload", "timestamp", "ordinal"]);
        let voice = if out.header.is_subagent { Voice::Subagent } else { Voice::Main };
        let spot = Spot { line, at: time.time().or(self.began), voice };
        let (kind, inner) = (kind.text(), payload.get("type").text());
        let is_own = self.replay.is_over(spot.at, ordinal, &inner, payload);
        match (&*kind, &*inner) {
            // A fork repeats its parent's after its own.
            ("session_meta", _) if out.header.id.is_some() => {}
            ("session_meta", _) => self.begin(payload, spot.at, out),
            ("", _) if record.get("record_type").exists() => {}
            ("", _) if out.header.id.is_none() && is_bare_header(record) => {
                self.is_bare = true;
                self.begin(record, spot.at, out);
            }
            ("turn_context", _) => {
                let [model, cwd] = payload.pick(["model", "cwd"]).map(Json::string);
                (self.model, self.cwd) = (model.or(self.model.take()), cwd);
            }
            ("event_msg", "token_count") => {
                let tokens = self.meter.counted(payload.get("info")).filter(|_| is_own);
                if let Some(tokens) = tokens {
                    let (key, model) = (key(spot, "", out), self.model.as_deref());
                    out.emit(spot, Item::Response { key, model, tokens });
                }
            }
            _ if !is_own => {}
            ("token_usage_record", _) => {
                let [model, usage] = payload.pick(["model", "usage"]);
                let (key, model, tokens) =
                    (key(spot, "", out), model.str(), self.meter.record(usage));
                let model = model.as_deref().or(self.model.as_deref());
                out.emit(spot, Item::Response { key, model, tokens });
            }
            ("event_msg", _) => self.event(spot, &inner, payload, out),
            ("response_item", _) => self.item(spot, &inner, payload, out),
            ("compacted", _) => out.emit(spot, Item::Compacted),
            (other, _) if BOOKKEEPING.contains(&other) => {}
            (bare, _) if self.is_bare => self.item(spot, bare, record, out),
            (other, _) => out.unknown(other),
        }
    }

    fn begin(&mut self, meta: Json<'_>, at: Option<Timestamp>, out: &mut Output<'_>) {
        let [id, root, parent, version, cwd] = meta
            .pick(["id", "session_id", "parent_thread_id", "cli_version", "cwd"])
            .map(Json::string);
        let [source, originator, git] = meta.pick(["source", "originator", "git"]);
        let spawner = source.get("subagent").get("thread_spawn").get("parent_thread_id").string();
        let header = &mut out.header;
        header.is_subagent = source.is_object();
        if header.is_subagent {
            header.parent = root.filter(|root| Some(root) != id.as_ref()).or(parent).or(spawner);
        }
        (header.id, header.version, header.cwd) = (id, version, cwd.map(Into::into));
        [header.commit, header.branch] = git.pick(["commit_hash", "branch"]).map(Json::string);
        self.is_headless = source.is("exec") || !source.exists() && originator.is("codex_exec");
        self.meter.inherits =
            meta.get("forked_from_id").exists() || meta.get("history_base").exists();
        (self.began, self.replay) = (at, Replay::of(meta, at));
    }

    fn event(&mut self, spot: Spot, kind: &str, event: Json<'_>, out: &mut Output<'_>) {
        match kind {
            "task_started" => {
                (self.turn, self.is_prompted) = (event.get("turn_id").string(), false)
            }
            "task_complete" => {
                self.turn = None;
                if event.get("error").exists() {
                    let content = event.get("error").get("message");
                    out.emit(spot, Item::Outage { key: key(spot, "", out), content });
                }
            }
            "turn_aborted" => {
                self.turn = None;
                if event.get("reason").is("interrupted") && spot.voice == Voice::Main {
                    out.emit(spot, Item::Interrupt(key(spot, "", out)));
                }
            }
            "user_message" if event.get("kind").str().is_none_or(|kind| kind == "plain") => {
                self.prompt(spot, event.get("message"), false, out);
            }
            "thread_name_updated" => out.header.title = event.get("thread_name").string(),
            "exec_command_end" | "patch_apply_end" => {
                self.outcomes.ended(event.get("call_id"), event)
            }
            "item_completed" => self.completed(spot, event.get("item"), out),
            _ => {}
        }
    }

    fn completed(&mut self, spot: Spot, item: Json<'_>, out: &mut Output<'_>) {
        let id = item.get("id");
        let (name, input, output) = match &*item.get("type").text() {
            "UserMessage" => return self.prompt(spot, item.get("content"), true, out),
            "CommandExecution" if item.get("source").is("user_shell") => {
                let script = item.get("command").items().last().unwrap_or_default().text();
                return self.typed(spot, Kind::Command, format!("!{script}"), out);
            }
            "CommandExecution" => {
                ("exec_command".into(), Input::Argv(item.get("command")), "aggregated_output")
            }
            "FileChange" => ("apply_patch".into(), Input::Plain(item.get("changes")), "stdout"),
            "McpToolCall" => {
                let [server, tool] = item.pick(["server", "tool"]).map(Json::text);
                (format!("mcp__{server}__{tool}").into(), Input::Plain(item.get("arguments")), "")
            }
            _ => return,
        };
        if self.outcomes.was_asked(id) {
            return self.outcomes.ended(id, item);
        }
        // The model asked only for a script, and the script for this.
        let (spot, key) = (Spot { voice: Voice::Script, ..spot }, key(spot, &id.text(), out));
        out.emit(spot, Item::Call { key, id, name, input });
        let (outcome, output) = (outcomes::of_event(item), item.get(output));
        out.emit(spot, Item::Result { key, id, outcome, output });
    }

    fn item(&mut self, spot: Spot, kind: &str, item: Json<'_>, out: &mut Output<'_>) {
        let [id, name, role, content] = item.pick(["call_id", "name", "role", "content"]);
        let (name, input): (Cow<'_, str>, _) = match kind {
            "message" if role.is("assistant") => {
                self.meter.inherits = false;
                return out.emit(spot, Item::Message(content));
            }
            "message" if role.is("user") && self.is_bare => return self.bare(spot, content, out),
            "message" if role.is("developer") => {
                let kinds = item
                    .get("internal_chat_message_metadata_passthrough")
                    .get("content_item_kinds");
                let is_hooks = kinds.items().any(|kind| kind.is("hooks.additional_context"));
                let source = if is_hooks { "hook" } else { "codex" };
                return out.emit(spot, Item::Told { source, content });
            }
            "reasoning" => return out.emit(spot, Item::Reasoning(item.get("summary"))),
            "function_call" => (name.text(), Input::Encoded(item.get("arguments"))),
            "custom_tool_call" => (name.text(), Input::Plain(item.get("input"))),
            "local_shell_call" => ("shell".into(), Input::Plain(item.get("action"))),
            "web_search_call" => ("web_search".into(), Input::Plain(item.get("action"))),
            "tool_search_call" => ("tool_search".into(), Input::Plain(item.get("arguments"))),
            "image_generation_call" => {
                ("image_generation".into(), Input::Plain(item.get("revised_prompt")))
            }
            "function_call_output" | "custom_tool_call_output" | "tool_search_output" => {
                let output = item.get("output");
                let output = if output.is_object() { output.get("content") } else { output };
                let (key, outcome) = (key(spot, &id.text(), out), self.outcomes.of(id, output));
                return out.emit(spot, Item::Result { key, id, outcome, output });
            }
            // Half of what has the role `user` is context that codex adds. Events give the prompts.
            "message" => return,
            other if SILENT_ITEMS.contains(&other) => return,
            other => return out.unknown(other),
        };
        self.meter.inherits = false;
        self.outcomes.asked(id);
        let id = if id.exists() { id } else { item.get("id") };
        let key = key(spot, &id.text(), out);
        out.emit(spot, Item::Call { key, id, name, input });
        // The provider runs these, and no other line answers them.
        if matches!(kind, "web_search_call" | "image_generation_call") {
            let (outcome, output) = (outcomes::of_event(item), Json::default());
            out.emit(spot, Item::Result { key, id, outcome, output });
        }
    }

    fn bare(&mut self, spot: Spot, content: Json<'_>, out: &mut Output<'_>) {
        let text = content.joined();
        if text.starts_with("<environment_context>") {
            let cwd = text.split_once("<cwd>").and_then(|(_, rest)| rest.split_once("</cwd>"));
            self.cwd = cwd.map(|(cwd, _)| cwd.to_owned());
            out.header.cwd = out.header.cwd.take().or(self.cwd.clone().map(Into::into));
        } else if !text.starts_with("<user_instructions>") {
            self.prompt(spot, content, false, out);
        }
    }

    fn prompt(&mut self, spot: Spot, content: Json<'_>, is_item: bool, out: &mut Output<'_>) {
        let whole = content.joined();
        if self.echo.take().is_some_and(|(text, was_item)| was_item != is_item && text == whole) {
            return;
        }
        let text = whole.split_once(REQUEST).map_or(&*whole, |(_, text)| text).trim().to_owned();
        self.echo = Some((whole, is_item));
        let is_queued = std::mem::replace(&mut self.is_prompted, true) && self.turn.is_some();
        match spot.voice {
            Voice::Main if text.is_empty() => {}
            Voice::Main if self.is_headless => self.typed(spot, Kind::Headless, text, out),
            Voice::Main if is_queued => self.typed(spot, Kind::Queued, text, out),
            Voice::Main => self.typed(spot, Kind::Prompt, text, out),
            _ => out.emit(spot, Item::Delegated(content)),
        }
    }

    fn typed(&mut self, spot: Spot, kind: Kind, text: String, out: &mut Output<'_>) {
        self.turns += 1;
        let identity = format!("{} {} {text}", thread(out), self.turns);
        let turn = out.turn(spot, kind, text, Digest::of(identity)[..32].to_owned());
        let cwd = self.cwd.clone().map(Into::into).or(turn.cwd);
        out.typed(Turn { id: self.turn.clone(), cwd, ..turn });
    }
}

/// A rollout is repeated only as a whole, as when it is archived or compressed.
fn key(spot: Spot, id: &str, out: &Output<'_>) -> Key {
    Key::of((thread(out), spot.at, spot.line, id))
}

fn thread<'a>(out: &'a Output<'_>) -> Cow<'a, str> {
    out.header.id.as_deref().map_or_else(|| out.file.to_string_lossy(), Into::into)
}
