//! A trace as lines of text: short ones while a run goes on, or everything afterwards.

use std::collections::HashMap;

use jiff::tz::TimeZone;
use tackroom_core::{Activity, Event, EventKind, Place, RunId, Start, StepId, ToolCall, text};
use tackroom_project::Record;

use super::paint::{Paint, duration, excerpt, finding, indented, note, spent};

const LOG_LINES: usize = 9;
const LINE_CHARS: usize = 100;

#[derive(Debug, Default)]
pub(super) struct Narrator {
    /// Leave nothing out.
    in_full: bool,
    /// The heading that was printed last.
    under: String,
    /// How many the latest visit to each step has had.
    turns: HashMap<Option<StepId>, u32>,
}

/// Every prompt, tool call and log of a run.
pub(crate) fn trace(record: &Record) -> String {
    in_full(&record.report.run, record.trace.iter())
}

pub(super) fn in_full<'a>(run: &RunId, events: impl Iterator<Item = &'a Event>) -> String {
    let mut narrator = Narrator { in_full: true, ..Narrator::default() };
    events.filter_map(|event| narrator.tell(run, event)).collect::<Vec<_>>().join("\n")
}

impl Narrator {
    pub(super) fn tell(&mut self, run: &RunId, event: &Event) -> Option<String> {
        let heading = match (&event.place, &event.kind) {
            (Some(Place { step, visit: 1 }), _) => step.strong(),
            (Some(Place { step, visit }), _) => format!("{} (visit {visit})", step.strong()),
            (None, EventKind::Checked(_)) => "the flow's checks".strong(),
            (None, _) => return self.line(run, event),
        };
        let depth = if matches!(event.kind, EventKind::Agent(_)) { 4 } else { 2 };
        let line = self.line(run, event).map(|line| indented(&line, depth));
        let begins = matches!(event.kind, EventKind::VisitStarted { .. });
        if begins {
            self.turns.remove(&step_of(event));
        }
        // Steps that work side by side take turns here, often with nothing to tell.
        let heading = (heading != self.under && (begins || line.is_some())).then(|| {
            self.under = heading.clone();
            heading
        });
        heading.into_iter().chain(line).reduce(|heading, line| format!("{heading}\n{line}"))
    }

    fn line(&mut self, run: &RunId, event: &Event) -> Option<String> {
        use EventKind as E;
        let lines = if self.in_full { usize::MAX } else { LOG_LINES };
        Some(match &event.kind {
            E::RunStarted(start) => opening(start),
            E::RunResumed { reloaded: None, .. } => format!("Run {} goes on", run.strong()),
            E::RunResumed { .. } => {
                format!("Run {} goes on, with the flows and settings reloaded", run.strong())
            }
            E::SettingUp { command } => {
                format!("{} {}", "setup".strong(), text::headline(command, LINE_CHARS).faint())
            }
            E::AttemptStarted { attempt, agent: Some(agent) } => {
                format!("attempt {attempt}, by {}", agent.plain())
            }
            E::Waiting { reason, until } => {
                let until = until.to_zoned_datetime(TimeZone::system()).strftime("%H:%M:%S %Z");
                format!(
                    "{} until {until}: {}",
                    "waiting".notable(),
                    text::headline(reason, 2 * LINE_CHARS).plain()
                )
            }
            E::AttemptEnded { reply, .. } if self.in_full => {
                let output = reply.output.as_ref().map(|output| format!("{output:#}"));
                let parts =
                    [Some(reply.text.clone()), output, reply.failure.clone()].into_iter().flatten();
                format!(
                    "{}\n{}",
                    "result".faint(),
                    indented(&parts.collect::<Vec<_>>().join("\n").trim().plain(), 2)
                )
            }
            E::Checked(found) => finding(found, lines),
            E::Answered { approved, reason } => format!(
                "{} {}",
                if *approved { "approved".good() } else { "rejected".bad() },
                reason.plain()
            ),
            E::VisitEnded { ok, commit, .. } => {
                let committed =
                    commit.as_ref().map(|commit| format!(", committed {}", commit.short()));
                let when = format!("at {}", duration(event.worked_ms as f64 / 1000.0));
                format!(
                    "{}{} {}",
                    if *ok { "ok".good() } else { "not ok".notable() },
                    committed.unwrap_or_default(),
                    when.faint()
                )
            }
            E::Adopted { commit, .. } => {
                format!("the changes made by hand are committed as {}", commit.short())
            }
            E::Merged { base, conflicts, .. } if conflicts.is_empty() => {
                format!("merged {} without a conflict", base.short())
            }
            E::Merged { base, conflicts, .. } => {
                let files = text::headline(&conflicts.join(", "), 2 * LINE_CHARS);
                format!("merged {}, with conflicts in {files}", base.short()).plain()
            }
            E::Delivered(delivery) => delivery.plain(),
            E::Replayed { tape, stale: None } => format!("replayed from {tape}").faint(),
            E::Replayed { tape, stale: Some(cause) } => {
                format!("{} {}", format!("{tape} is stale:").notable(), cause.plain())
            }
            E::Restored { tree, kept } if tree != kept => note(&format!(
                "unchecked changes were put aside; `git diff {tree} {kept}` shows them"
            )),
            E::Listed { items } if items.is_empty() => "there are no items".notable(),
            E::Called { flow, part: None, .. } => format!("flow {}", flow.plain()),
            E::Called { flow, part: Some(part), .. } => {
                format!("flow {}, {part}: {}", flow.plain(), part.work.title.plain())
            }
            E::Returned { output: Some(output) } if self.in_full => {
                format!("output {output}").faint()
            }
            E::Agent(activity) => self.activity(step_of(event), activity)?,
            E::Decided(decision) if self.in_full => super::chat::decision(decision)?,
            E::Prepared { inputs, prepared, .. } if self.in_full => {
                format!("inputs {inputs}, prepared {prepared}").faint()
            }
            E::Snapshot { tree } | E::AttemptCut { tree } if self.in_full => {
                format!("snapshot {tree}").faint()
            }
            E::Routed { to, reason } if self.in_full => {
                format!("to {}: {}", to.plain(), text::headline(reason, LINE_CHARS).plain())
            }
            E::RunStopped { status, reason } if self.in_full => {
                format!("{}: {}", status.strong(), reason.plain())
            }
            E::Rewound { keep } => format!("{} to the first {keep} events", "rewound".notable()),
            _ => return None,
        })
    }

    fn activity(&mut self, step: Option<StepId>, activity: &Activity) -> Option<String> {
        let quoted = |label: &str, text: &str| {
            format!("{}\n{}", label.faint(), indented(&excerpt(text, usize::MAX), 2))
        };
        Some(match activity {
            Activity::Notice { text } => note(text),
            Activity::ToolCall(call) if !self.in_full => tool(call).faint(),
            Activity::Message { text } if !self.in_full => {
                format!("“{}”", text::headline(text, LINE_CHARS)).plain()
            }
            _ if !self.in_full => return None,
            Activity::Session { agent, version, model, .. } => {
                [Some(agent), version.as_ref(), model.as_ref()]
                    .into_iter()
                    .flatten()
                    .cloned()
                    .collect::<Vec<_>>()
                    .join(" ")
                    .faint()
            }
            Activity::Instructions { source, text } => quoted(source, text),
            Activity::Prompt { text } => quoted("prompt", text),
            Activity::Reasoning { text, .. } => quoted("reasoning", text),
            Activity::Message { text } => quoted("message", text),
            Activity::ToolCall(call) => format!("{} {}", call.name.strong(), call.input.plain()),
            Activity::ToolResult(result) => {
                quoted(if result.ok { "result" } else { "failed" }, &result.output)
            }
            Activity::Spent(spend) => {
                let turns = self.turns.entry(step).or_default();
                *turns += spend.calls;
                format!("turn {turns}: {}", spent(spend)).faint()
            }
        })
    }
}

fn step_of(event: &Event) -> Option<StepId> {
    event.place.as_ref().map(|place| place.step.clone())
}

fn opening(start: &Start) -> String {
    let line = format!(
        "Run {}: {} {}",
        start.run.strong(),
        start.work.title.plain(),
        format!("(flow {})", start.flow).faint()
    );
    [line].into_iter().chain(left_out(start.left_out)).collect::<Vec<_>>().join("\n")
}

pub(super) fn left_out(count: usize) -> Option<String> {
    let changes = text::count(count, "uncommitted change");
    let words =
        format!("this run started from HEAD and left out {changes}; `--dirty` takes them along");
    (count > 0).then(|| note(&words))
}

/// A tool call in a few words.
pub(super) fn tool(call: &ToolCall) -> String {
    let words = call.action.as_ref().map_or_else(
        || call.name.clone(),
        |action| format!("{} {}", action.name(), action.subject()),
    );
    text::headline(&words, LINE_CHARS)
}
