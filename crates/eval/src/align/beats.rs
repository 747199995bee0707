//! A trace as the things that were told, done and judged, in terms that two runs can share.

use std::collections::HashMap;

use serde_json::Value;
use tackroom_core::{Activity, Decision, Event, EventKind, Start, ToolCall, Verdict};

use crate::split::by_visit;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    Step,
    /// Another attempt at a step.
    Retry,
    Model,
    Instructions,
    Prompt,
    Thought,
    Message,
    Call,
    Answer,
    /// What a stage of a conversation's turn concluded.
    Decision,
    Check,
    /// What a trial changed, as a patch.
    Changes,
    End,
}

/// One thing that happened. A tool call and its result are one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Beat {
    pub role: Role,
    pub title: String,
    pub text: String,
    /// What a tool gave back.
    pub result: String,
    /// That of a check, or `fail` for a call or an attempt that failed.
    pub verdict: Option<Verdict>,
}

impl Beat {
    /// Times, tokens and ids are left out, and so are the run's own id and folder.
    pub fn all(start: &Start, events: &[&Event]) -> Vec<Self> {
        let (body, end) = match events.split_last() {
            Some((last, body)) if last.place.is_none() => (body, Some(*last)),
            _ => (events, None),
        };
        let (in_steps, outside): (Vec<&Event>, Vec<_>) =
            body.iter().partition(|it| it.place.is_some());
        let visits = by_visit(in_steps).into_values().flatten();
        let mut beats = Self::of(visits.chain(outside.into_iter().chain(end)));
        let folder = start.worktree.display().to_string();
        for beat in &mut beats {
            for text in [&mut beat.title, &mut beat.text, &mut beat.result] {
                *text = text.replace(&folder, ".").replace(start.run.as_str(), "RUN");
            }
        }
        beats
    }

    fn of<'a>(events: impl Iterator<Item = &'a Event>) -> Vec<Self> {
        let (mut beats, mut open_calls) = (Vec::<Self>::new(), HashMap::new());
        for event in events {
            match &event.kind {
                EventKind::Agent(Activity::ToolCall(call)) => {
                    open_calls.insert(&call.id, beats.len());
                }
                EventKind::Agent(Activity::ToolResult(result)) => {
                    if let Some(call) = open_calls.remove(&result.id) {
                        beats[call].result.clone_from(&result.output);
                        beats[call].verdict = (!result.ok).then_some(Verdict::Fail);
                    }
                }
                // An agent's last message is its answer, and is shown once.
                EventKind::AttemptEnded { reply, .. } => {
                    beats.pop_if(|last| {
                        last.role == Role::Message && last.text.trim() == reply.text.trim()
                    });
                }
                _ => {}
            }
            beats.extend(Self::new(event));
        }
        beats
    }

    fn new(event: &Event) -> Option<Self> {
        let beat = |role, title: &str, text: &str| Self {
            role,
            title: title.into(),
            text: text.into(),
            result: String::new(),
            verdict: None,
        };
        Some(match &event.kind {
            EventKind::VisitStarted { .. } => {
                beat(Role::Step, event.place.as_ref()?.step.as_str(), "")
            }
            EventKind::AttemptStarted { attempt: attempt @ 2.., .. } => {
                beat(Role::Retry, &format!("attempt {attempt}"), "")
            }
            EventKind::Agent(Activity::Session { agent, version, model, .. }) => {
                let names = [Some(agent), version.as_ref(), model.as_ref()].into_iter().flatten();
                beat(Role::Model, &Vec::from_iter(names.map(String::as_str)).join(" "), "")
            }
            EventKind::Agent(Activity::Instructions { source, text }) => {
                beat(Role::Instructions, source, text)
            }
            EventKind::Agent(Activity::Prompt { text }) => beat(Role::Prompt, "", text),
            EventKind::Agent(Activity::Reasoning { text, .. }) if !text.is_empty() => {
                beat(Role::Thought, "", text)
            }
            EventKind::Agent(Activity::Message { text }) => beat(Role::Message, "", text),
            EventKind::Agent(Activity::ToolCall(call)) => {
                let (title, arguments) = call_in_words(call);
                beat(Role::Call, &title, &arguments)
            }
            EventKind::AttemptEnded { reply, .. } => {
                let text = reply
                    .output
                    .as_ref()
                    .map_or_else(|| reply.text.clone(), |it| format!("{it:#}"));
                let result = reply.failure.clone().unwrap_or_default();
                Self {
                    result,
                    verdict: reply.failure.as_ref().map(|_| Verdict::Fail),
                    ..beat(Role::Answer, "", &text)
                }
            }
            EventKind::Decided(decision) => {
                let (title, fields) = decision_in_words(decision);
                beat(Role::Decision, &title, &fields)
            }
            EventKind::Checked(found) => {
                Self { verdict: Some(found.verdict), ..beat(Role::Check, &found.name, &found.log) }
            }
            EventKind::Changed { diff } if !diff.is_empty() => beat(Role::Changes, "", diff),
            // The rest of a reason is the logs of checks, which have beats of their own.
            EventKind::RunStopped { status, reason } => {
                beat(Role::End, &status.to_string(), reason.lines().next().unwrap_or_default())
            }
            _ => return None,
        })
    }
}

/// A call in common terms, and those of its arguments that say more than that.
fn call_in_words(call: &ToolCall) -> (String, String) {
    let Some(action) = &call.action else {
        return (call.name.clone(), lines(&call.input, |_, _| true));
    };
    let subject = action.subject();
    let arguments = lines(&call.input, |_, value| value.as_str() != Some(&subject));
    (format!("{} {subject}", action.name()).trim_end().to_owned(), arguments)
}

fn decision_in_words(decision: &Decision) -> (String, String) {
    let mut fields = serde_json::to_value(decision).unwrap_or_default();
    if let Some(command) = fields.get_mut("command") {
        command.sort_all_objects();
        *command = tackroom_chat::command_in_words(command).into();
    }
    let title = fields["that"].as_str().unwrap_or_default().replace('_', " ");
    (
        title,
        lines(&fields, |key, value| {
            !value.is_null() && !["that", "id", "key", "hash"].contains(&key)
        }),
    )
}

/// An object's `wanted` fields in the order of their names, with text as it would be read.
fn lines(object: &Value, wanted: impl Fn(&str, &Value) -> bool) -> String {
    let mut object = object.clone();
    object.sort_all_objects();
    let Some(fields) = object.as_object() else { return object.to_string() };
    let line = |(key, value): (&String, &Value)| match value.as_str() {
        Some(text) if text.contains('\n') => format!("{key}:\n{}", text.trim_end()),
        Some(text) => format!("{key}: {text}"),
        None => format!("{key}: {value}"),
    };
    Vec::from_iter(fields.iter().filter(|(key, value)| wanted(key, value)).map(line)).join("\n")
}
