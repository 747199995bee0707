//! What each kind of event says.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;
use tackroom_chat::{Message, command_in_words};
use tackroom_core::{Action, Activity, Decision, EventKind, Reply, Spend, ToolResult, Usage, text};
use tackroom_flow::Standing;

use super::Entry;
use crate::ui::parts::{self, Tone};

const GIST_CHARS: usize = 200;

pub(super) struct Line<'a> {
    pub(super) label: Cow<'a, str>,
    pub(super) gist: String,
    /// Whether the gist is a command, a path or JSON.
    pub(super) is_code: bool,
    pub(super) tone: Tone,
    /// A word for the tone, where the label is not one.
    pub(super) flag: Option<&'static str>,
    /// The class that says who speaks: `engine`, `said`, `tool` or `aside`.
    pub(super) voice: &'static str,
    pub(super) bodies: Vec<Body<'a>>,
    pub(super) is_open: bool,
}

pub(super) struct Body<'a> {
    pub(super) name: &'a str,
    pub(super) text: Cow<'a, str>,
    pub(super) is_prose: bool,
}

pub(super) fn is_silent(kind: &EventKind) -> bool {
    use EventKind as E;
    match kind {
        E::Tick | E::WorkspaceReady | E::Snapshot { .. } | E::Changed { .. } => true,
        E::VisitStarted { .. } | E::Judging { .. } | E::Checking { .. } | E::Judged { .. } => true,
        E::Prepared { inputs, prepared, .. } => is_blank(inputs) && is_blank(prepared),
        E::Restored { tree, kept } => tree == kept,
        E::Agent(Activity::Reasoning { text, .. }) => text.is_empty(),
        _ => false,
    }
}

pub(super) fn tokens(usage: Usage) -> String {
    let read = usage.input + usage.cache_read + usage.cache_write;
    format!("{} in, {} out", parts::number(read), parts::number(usage.output))
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || value.as_object().is_some_and(serde_json::Map::is_empty)
}

impl<'a> Line<'a> {
    pub(super) fn of(entry: &Entry<'a>) -> Self {
        use EventKind as E;
        match &entry.event.kind {
            E::Agent(activity) => Self::activity(activity, entry.result),
            E::Decided(decision) => Self::decision(decision),
            E::RunStarted(start) => Self::new("task", &start.work.title).body("", &start.work.body),
            E::SettingUp { command } => Self::quoting("setup", command).code(),
            E::RunResumed { reloaded: None, .. } => Self::new("resumed", ""),
            E::RunResumed { .. } => Self::new("resumed", "with the flows and settings reloaded"),
            E::RunStopped { status, reason } => {
                Self::quoting(status.to_string(), reason).tone(Standing::Stopped(*status).into())
            }
            E::Prepared { inputs, prepared, .. } => {
                let gist = if is_blank(inputs) { prepared } else { inputs }.to_string();
                Self::new("inputs", gist).code().json("inputs", inputs).json("prepared", prepared)
            }
            E::AttemptStarted { attempt, agent } => {
                let by = agent.as_ref().map_or("a command".to_owned(), |it| format!("by {it}"));
                Self::new(format!("attempt {attempt}"), by).voice("attempt")
            }
            E::AttemptCut { .. } => Self::new("cut short", "the attempt is not used up"),
            E::Waiting { reason, until } => {
                let gist = format!("until {}: {reason}", until.strftime("%T UTC"));
                Self::quoting("waiting", gist).tone(Tone::Warn)
            }
            E::AttemptEnded { reply, .. } => Self::reply("answer", reply),
            E::Joined { reply } => Self::reply("joined", reply),
            E::Listed { items } => Self::new("items", text::count(items.len(), "item"))
                .json("", &Value::from(items.clone())),
            E::Called { flow, inputs, part } => {
                let part = part.as_ref().map(|part| format!(", {part}: {}", part.work.title));
                Self::new("flow", format!("{flow}{}", part.unwrap_or_default()))
                    .json("inputs", inputs)
            }
            E::Returned { output } => {
                Self::new("returned", "").json("output", output.as_ref().unwrap_or(&Value::Null))
            }
            E::Merged { base, conflicts, .. } if conflicts.is_empty() => {
                Self::new("merged", format!("{} without a conflict", base.short()))
            }
            E::Merged { base, conflicts, .. } => {
                Self::new("merged", format!("{} with conflicts", base.short()))
                    .body("", conflicts.join("\n"))
                    .tone(Tone::Warn)
            }
            E::Delivered(delivery) => Self::new("delivered", delivery.to_string()).tone(Tone::Good),
            E::Graded(spend) => Self::spend("judge", spend),
            E::Checked(found) => Self {
                flag: Some(match Tone::from(found.verdict) {
                    Tone::Good => "pass",
                    Tone::Bad => "fail",
                    _ => "error",
                }),
                is_open: !found.passed(),
                ..Self::new("check", &found.name).body("", &found.log).tone(found.verdict.into())
            },
            E::Asked { question, .. } => Self::quoting("asked", question).tone(Tone::Warn),
            E::Answered { approved: true, reason } => {
                Self::quoting("approved", reason).tone(Tone::Good)
            }
            E::Answered { reason, .. } => Self::quoting("rejected", reason).tone(Tone::Bad),
            E::VisitEnded { ok, commit, .. } => {
                let gist = commit.as_ref().map(|commit| format!("committed {}", commit.short()));
                let (label, tone) = if *ok { ("ok", Tone::Good) } else { ("not ok", Tone::Warn) };
                Self::new(label, gist.unwrap_or_default()).tone(tone)
            }
            E::Routed { to, reason } => Self::quoting("route", format!("to {to}: {reason}")),
            E::Adopted { commit, .. } => {
                Self::new("adopted", format!("changes that no step made, as {}", commit.short()))
            }
            E::Replayed { tape, stale: None } => Self::new("replayed", format!("from {tape}")),
            E::Replayed { tape, stale: Some(cause) } => {
                Self { is_open: true, ..Self::new("stale tape", tape).body("", cause) }
                    .tone(Tone::Warn)
            }
            E::Rewound { keep } => {
                Self::new("rewound", format!("to the first {keep} events")).tone(Tone::Warn)
            }
            E::Restored { tree, kept } => Self::new("restored", "unchecked changes were put aside")
                .body("to see them", format!("git diff {tree} {kept}")),
            E::Changed { diff } => Self::new("changed", "").body("", diff),
            E::Judged { verdict, reason } => {
                Self::quoting(verdict.to_string(), reason).tone((*verdict).into())
            }
            E::Checking { name } => Self::new("checking", name),
            E::VisitStarted { before: tree, .. } | E::Snapshot { tree } | E::Judging { tree } => {
                Self::new("files", tree.as_str()).code()
            }
            E::WorkspaceReady => Self::new("ready", ""),
            E::Tick => Self::new("working", ""),
        }
    }

    fn activity(activity: &'a Activity, result: Option<&'a ToolResult>) -> Self {
        match activity {
            Activity::Session { agent, version, model, .. } => {
                let words = [Some(agent), version.as_ref(), model.as_ref()].into_iter().flatten();
                Self::new("session", words.cloned().collect::<Vec<_>>().join(" ")).voice("aside")
            }
            Activity::Instructions { source, text } => {
                Self::new("instructions", source).body("", text).voice("aside")
            }
            Activity::Prompt { text } => Self::new("prompt", text).body("", text).voice("said"),
            Activity::Reasoning { text, .. } => Self::prose("reasoning", text).voice("aside"),
            Activity::Message { text } => {
                Self { is_open: true, ..Self::prose("message", text).voice("said") }
            }
            Activity::ToolCall(call) => {
                let gist =
                    call.action.as_ref().map_or_else(|| call.input.to_string(), Action::subject);
                let line = Self::new(&call.name, gist).code().voice("tool").arguments(&call.input);
                match result {
                    Some(result) => line.result(result),
                    None => line,
                }
            }
            Activity::ToolResult(result) => {
                Self::new("result", &result.output).code().voice("tool").result(result)
            }
            Activity::Spent(spend) => Self::spend("model", spend),
            Activity::Notice { text } => Self::quoting("note", text).tone(Tone::Warn),
        }
    }

    fn decision(decision: &'a Decision) -> Self {
        let commanded = |command| Self::new("command", command_in_words(command)).json("", command);
        match decision {
            Decision::Received { message } => {
                let said = Message::deserialize(message).unwrap_or_default().summary();
                Self::new("received", said).json("", message)
            }
            Decision::Unread { reason, .. } => Self::quoting("not read", reason).tone(Tone::Warn),
            Decision::Commanded { command, refused: None } => commanded(command),
            Decision::Commanded { command, refused: Some(why) } => {
                Self { flag: Some("refused"), ..commanded(command) }
                    .body("why", why)
                    .tone(Tone::Warn)
            }
            Decision::Started { use_case } => Self::new("started", use_case),
            Decision::Ruled { use_case, then, reason } => {
                Self::quoting("policy", format!("{use_case}: {then}: {reason}"))
            }
            Decision::Proposed { tool, payload, .. } => {
                Self::new("proposed", tool).json("", payload)
            }
            Decision::Confirmed { .. } => Self::new("confirmed", "").tone(Tone::Good),
            Decision::Intended { tool, payload, key, .. } => {
                Self::new("intended", tool).json("", payload).body("idempotency key", key)
            }
            Decision::Acted { effect, .. } => Self::new("acted", format!("effect: {effect}")),
            Decision::Finished { use_case, outcome, fields } => {
                Self::new("finished", format!("{use_case}: {outcome}")).json("", fields)
            }
            Decision::HandedOver { queue, reason, .. } => {
                Self::quoting("handed over", format!("to {queue}: {reason}")).tone(Tone::Warn)
            }
            Decision::OperatorSaid { text, .. } => Self::prose("operator", text).voice("said"),
            Decision::Released { .. } => Self::new("released", ""),
        }
    }

    fn reply(label: &'a str, Reply { text, output, failure }: &'a Reply) -> Self {
        let gist = match (failure, output) {
            (Some(failure), _) => failure.clone(),
            (None, Some(output)) if text.trim().is_empty() => output.to_string(),
            (None, _) if text.trim().is_empty() => "(empty)".to_owned(),
            (None, _) => text::headline(text, GIST_CHARS + 1),
        };
        let line = Self::new(label, gist).body("", text);
        let line = line.json("output", output.as_ref().unwrap_or(&Value::Null));
        match failure {
            Some(failure) => {
                Self { flag: Some("failed"), ..line.body("failure", failure).tone(Tone::Bad) }
            }
            None => line,
        }
    }

    fn spend(label: &'a str, Spend { model, usage, cost, latency_ms, .. }: &Spend) -> Self {
        let facts = [
            model.clone(),
            Some(tokens(*usage)),
            (usage.cache_read > 0).then(|| format!("{} cached", parts::number(usage.cache_read))),
            Some(cost.to_string()),
            latency_ms.map(|ms| parts::duration(ms as f64 / 1000.0)),
        ];
        Self::new(label, facts.into_iter().flatten().collect::<Vec<_>>().join(" · ")).voice("aside")
    }

    fn new(label: impl Into<Cow<'a, str>>, gist: impl AsRef<str>) -> Self {
        Self {
            label: label.into(),
            gist: text::headline(gist.as_ref(), GIST_CHARS),
            is_code: false,
            tone: Tone::Plain,
            flag: None,
            voice: "engine",
            bodies: Vec::new(),
            is_open: false,
        }
    }

    /// It opens only if `text` may not fit on the line.
    fn quoting(label: impl Into<Cow<'a, str>>, text: impl Into<Cow<'a, str>>) -> Self {
        let text = text.into();
        let line = Self::new(label, &text);
        if line.gist == text && text.len() < 40 { line } else { line.body("", text) }
    }

    fn prose(label: &'a str, text: &'a str) -> Self {
        let bodies = vec![Body { name: "", text: text.into(), is_prose: true }];
        Self { bodies, ..Self::new(label, text) }
    }

    fn body(mut self, name: &'a str, text: impl Into<Cow<'a, str>>) -> Self {
        let text = text.into();
        self.bodies.extend((!text.is_empty()).then_some(Body { name, text, is_prose: false }));
        self
    }

    fn json(self, name: &'a str, value: &Value) -> Self {
        if is_blank(value) { self } else { self.body(name, format!("{value:#}")) }
    }

    /// Each on its own, so that a script or a file keeps its lines.
    fn arguments(self, input: &'a Value) -> Self {
        let one = |line: Self, (name, value): (&'a str, &'a Value)| match value {
            Value::String(text) => line.body(name, text),
            other => line.json(name, other),
        };
        match input.as_object() {
            Some(all) => all.iter().map(|(name, value)| (name.as_str(), value)).fold(self, one),
            None => one(self, ("input", input)),
        }
    }

    fn result(self, result: &'a ToolResult) -> Self {
        let mut line = self.body("result", &result.output);
        if line.gist.is_empty() {
            line.gist = text::headline(&result.output, GIST_CHARS);
        }
        match (result.ok, result.malformed) {
            (true, _) => line,
            (false, true) => Self { flag: Some("malformed"), ..line.tone(Tone::Bad) },
            (false, false) => Self { flag: Some("failed"), ..line.tone(Tone::Bad) },
        }
    }

    fn tone(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }

    fn voice(self, voice: &'static str) -> Self {
        Self { voice, ..self }
    }

    fn code(self) -> Self {
        Self { is_code: true, ..self }
    }
}
