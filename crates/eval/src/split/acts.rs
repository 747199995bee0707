//! What a model decided on in a run, act by act.

use std::fmt;

use indexmap::IndexMap;
use serde_json::{Value, json};
use tackroom_check::ENVELOPES;
use tackroom_core::{Action, Activity, Event, EventKind, StepId, ToolCall, text};

const SHOWN_CHARS: usize = 100;

/// Programs that do nothing but fetch what the model is to read.
const READERS: [&str; 10] = ["cat", "fd", "find", "grep", "head", "ls", "nl", "rg", "sed", "tail"];

/// One thing that a model decided on, in terms that do not depend on where it ran.
#[derive(Debug, Default)]
pub(super) struct Act {
    /// The tool's common name, or its own. Absent for an answer.
    pub(super) tool: Option<String>,
    pub(super) subject: String,
    /// The lines that it writes, or of its answer.
    pub(super) content: Vec<String>,
    pub(super) id: String,
    /// The name of its step.
    pub(super) step: String,
    /// The id of the latest script, in whose reply it stands if it is in none itself.
    pub(super) script: String,
    action: Option<Action>,
    pub(super) is_malformed: bool,
}

/// Events by their step and visit, since those of steps that run side by side come in no order
/// that repeats.
pub(crate) fn by_visit<'a>(
    events: impl IntoIterator<Item = &'a Event>,
) -> IndexMap<Option<(&'a StepId, u32)>, Vec<&'a Event>> {
    let mut visits = IndexMap::<_, Vec<_>>::new();
    for event in events {
        let place = event.place.as_ref().map(|place| (&place.step, place.visit));
        visits.entry(place).or_default().push(event);
    }
    visits
}

pub(super) fn acts(trace: &[Event]) -> Vec<Act> {
    let workspace = trace.iter().find_map(|event| match &event.kind {
        EventKind::RunStarted(start) => Some(format!("{}/", start.worktree.display())),
        _ => None,
    });
    let mut all = Vec::new();
    for (place, events) in by_visit(trace) {
        let step = place.map_or("", |(step, _)| step.name());
        let own = acts_of_a_visit(&events, workspace.as_deref().unwrap_or_default());
        all.extend(own.into_iter().map(|act| Act { step: step.to_owned(), ..act }));
    }
    all
}

fn acts_of_a_visit(events: &[&Event], workspace: &str) -> Vec<Act> {
    let (mut acts, mut script, mut is_an_agents) = (Vec::<Act>::new(), "", false);
    for event in events {
        match &event.kind {
            EventKind::AttemptStarted { agent, .. } => is_an_agents = agent.is_some(),
            EventKind::Agent(Activity::ToolCall(call)) if ENVELOPES.contains(&&*call.name) => {
                script = &call.id
            }
            EventKind::Agent(Activity::ToolCall(call)) => {
                acts.push(Act { script: script.to_owned(), ..Act::call(call, workspace) });
            }
            EventKind::Agent(Activity::ToolResult(result)) if result.malformed => {
                acts.iter_mut()
                    .filter(|act| act.id == result.id)
                    .for_each(|act| act.is_malformed = true);
            }
            EventKind::AttemptEnded { reply, .. } if is_an_agents => {
                let text =
                    reply.output.as_ref().map_or_else(|| reply.text.clone(), Value::to_string);
                acts.push(Act {
                    content: text.lines().map(str::to_owned).collect(),
                    ..Act::default()
                });
            }
            _ => {}
        }
    }
    acts
}

impl Act {
    fn call(call: &ToolCall, workspace: &str) -> Self {
        let plain = |text: &str| text.replace(workspace, "");
        let writes = matches!(
            call.action,
            None | Some(
                Action::EditFile { .. } | Action::WriteFile { .. } | Action::ApplyPatch { .. }
            )
        );
        let mut arguments = call.input.clone();
        arguments.sort_all_objects();
        let texts = texts(&arguments).into_iter().filter(|_| writes);
        Self {
            tool: Some(call.action.as_ref().map_or(&*call.name, |it| it.name()).to_owned()),
            subject: plain(&call.action.as_ref().map(Action::subject).unwrap_or_default()),
            content: texts.flat_map(str::lines).map(plain).collect(),
            action: call.action.clone(),
            id: call.id.clone(),
            ..Self::default()
        }
    }

    pub(super) fn program(&self) -> Option<&str> {
        let is_a_command = matches!(self.action, Some(Action::RunCommand { .. }));
        self.subject.split_whitespace().next().filter(|_| is_a_command)
    }

    pub(super) fn fetches(&self) -> bool {
        use Action::{LoadSkill, ReadFile, SearchFiles};
        matches!(self.action, Some(ReadFile { .. } | SearchFiles { .. } | LoadSkill { .. }))
            || self.program().is_some_and(|program| READERS.contains(&program))
    }

    /// The least that this act has and `instead` lacks, so that other ways to do the same pass too.
    pub(super) fn check(&self, instead: Option<&Self>) -> Option<Value> {
        let Some(tool) = &self.tool else {
            return Some(json!({ "tools": { "never": [instead?.tool.as_ref()?] } }));
        };
        let theirs = instead.map(|it| [&it.subject].into_iter().chain(&it.content).cloned());
        let theirs = theirs.into_iter().flatten().collect::<Vec<_>>().join("\n");
        let is_new = |text: &&str| !text.is_empty() && !theirs.contains(text);
        let words =
            self.subject.split_whitespace().map(|word| word.trim_matches(['"', '\'', ';', ',']));
        let mut words = words.filter(is_new).filter(|word| word.contains(char::is_alphanumeric));
        let path = words.clone().find(|word| word.contains(['/', '.']));
        let line =
            || self.content.iter().map(|line| line.trim_start_matches('+').trim()).find(is_new);
        Some(match (&self.action, path) {
            (Some(Action::LoadSkill { name }), _) => json!({ "skills": { "used": [name] } }),
            (_, Some(path)) if self.fetches() => json!({ "tools": { "mentions": [path] } }),
            _ => match words.next().or_else(line) {
                Some(text) => json!({ "tools": { "used": [tool], "mentions": [text] } }),
                None => json!({ "tools": { "used": [tool] } }),
            },
        })
    }
}

impl fmt::Display for Act {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let what = if self.subject.is_empty() { &self.content.join(" ") } else { &self.subject };
        let tool = self.tool.as_deref().unwrap_or("answer");
        write!(f, "{}", format!("{tool} {}", text::headline(what, SHOWN_CHARS)).trim_end())
    }
}

fn texts(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(texts).collect(),
        Value::Object(fields) => fields.values().flat_map(texts).collect(),
        _ => Vec::new(),
    }
}
