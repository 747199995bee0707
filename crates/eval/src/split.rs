//! The first decision at which a failing run leaves a passing one, and the checks that test it.

use std::collections::HashMap;
use std::fmt;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::{Value, json};
use tackroom_check::ENVELOPES;
use tackroom_core::{Action, Activity, Event, EventKind, ToolCall, Verdict, text};

const SHOWN_CHARS: usize = 100;

/// Programs that do nothing but fetch what the model is to read.
const READERS: [&str; 10] = ["cat", "fd", "find", "grep", "head", "ls", "nl", "rg", "sed", "tail"];

/// Checks of an answer's form, rather than of what it says.
const OF_FORM: [&str; 2] = ["matches", "output"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// It did not read, search for or load what the passing run did.
    Retrieval,
    ToolSelection,
    /// Its arguments or its answer had the wrong shape.
    Formatting,
    /// It used the same tool, or answered too, to another effect.
    FollowingInstructions,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Retrieval => "retrieval",
            Self::ToolSelection => "tool selection",
            Self::Formatting => "formatting",
            Self::FollowingInstructions => "following instructions",
        })
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Fork {
    /// The number of the model's reply at which the runs part, from 1.
    pub decision: usize,
    pub kind: Kind,
    /// What each run did there.
    pub passing: String,
    pub failing: String,
    /// What holds for the passing run's reply and not for the other's, if the calls can tell.
    #[serde(skip)]
    pub check: Option<Value>,
    /// Whether the passing run's reply was its answer.
    #[serde(skip)]
    pub is_an_answer: bool,
}

/// One thing that a model decided on, in terms that do not depend on where it ran.
#[derive(Debug, Default)]
struct Act {
    /// The tool's common name, or its own. Absent for an answer.
    tool: Option<String>,
    subject: String,
    /// The lines that it writes, or of its answer.
    content: Vec<String>,
    id: String,
    /// The name of its step.
    step: String,
    /// The id of the latest script, in whose reply it stands if it is in none itself.
    script: String,
    action: Option<Action>,
    is_malformed: bool,
}

impl Fork {
    /// `replies` has the step's name and the ids of the calls, for each of the passing run's replies.
    pub fn find(
        passing: &[Event],
        replies: &[(String, Vec<String>)],
        failing: &[Event],
    ) -> Option<Self> {
        let (good, bad) = (acts(passing), acts(failing));
        let numbered: Vec<_> = numbers(&good, replies).into_iter().zip(&good).collect();
        let mut done = 0;
        for reply in numbered.chunk_by(|a, b| a.0 == b.0) {
            let beside = bad.get(done..)?.iter().take(reply.len());
            done += reply.len();
            // Two runs that both go on after an answer may have worded it differently.
            let is_last = done >= good.len() || done >= bad.len();
            let is_same = |a: &Act, b: &Act| {
                (&a.tool, &a.subject, a.is_malformed) == (&b.tool, &b.subject, b.is_malformed)
                    && (a.content == b.content || (a.tool.is_none() && !is_last))
            };
            let own = reply.iter().map(|(_, act)| *act);
            if let Some(wanted) = own.clone().find(|a| !beside.clone().any(|b| is_same(a, b))) {
                let instead = beside.clone().find(|b| !own.clone().any(|a| is_same(a, b)));
                return Some(Self::new(reply[0].0 + 1, wanted, instead, failing));
            }
        }
        None
    }

    fn new(decision: usize, wanted: &Act, instead: Option<&Act>, failing: &[Event]) -> Self {
        let is_alike =
            instead.is_some_and(|it| (&it.tool, it.program()) == (&wanted.tool, wanted.program()));
        let failed_in_form = failed_checks(failing).any(|name| OF_FORM.contains(&name));
        let kind = match instead {
            Some(instead) if instead.is_malformed => Kind::Formatting,
            _ if wanted.fetches() => Kind::Retrieval,
            _ if !is_alike => Kind::ToolSelection,
            _ if wanted.tool.is_none() && failed_in_form => Kind::Formatting,
            _ => Kind::FollowingInstructions,
        };
        Self {
            decision,
            kind,
            passing: wanted.to_string(),
            failing: instead.map_or_else(|| "nothing more".to_owned(), Act::to_string),
            check: wanted.check(instead),
            is_an_answer: wanted.tool.is_none(),
        }
    }
}

/// The names of the checks that failed in a run.
pub fn failed_checks(trace: &[Event]) -> impl Iterator<Item = &str> {
    trace.iter().filter_map(|event| match &event.kind {
        EventKind::Checked(found) if found.verdict == Verdict::Fail => Some(found.name.as_str()),
        _ => None,
    })
}

/// Visit by visit, since those of steps that run side by side come in no order that repeats.
fn acts(trace: &[Event]) -> Vec<Act> {
    let workspace = trace.iter().find_map(|event| match &event.kind {
        EventKind::RunStarted(start) => Some(format!("{}/", start.worktree.display())),
        _ => None,
    });
    let mut visits = IndexMap::<_, Vec<_>>::new();
    for event in trace {
        let place = event.place.as_ref().map(|place| (&place.step, place.visit));
        visits.entry(place).or_default().push(&event.kind);
    }
    let mut all = Vec::new();
    for (place, events) in visits {
        let step = place.map_or("", |(step, _)| step.name());
        let own = acts_of_a_visit(&events, workspace.as_deref().unwrap_or_default());
        all.extend(own.into_iter().map(|act| Act { step: step.to_owned(), ..act }));
    }
    all
}

fn acts_of_a_visit(events: &[&EventKind], workspace: &str) -> Vec<Act> {
    let (mut acts, mut script, mut is_an_agents) = (Vec::<Act>::new(), "", false);
    for event in events {
        match event {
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

/// The index of the reply that holds each act. An answer is in its step's last reply before that of
/// the step's next act.
fn numbers(acts: &[Act], replies: &[(String, Vec<String>)]) -> Vec<usize> {
    let holders: HashMap<_, _> = replies
        .iter()
        .enumerate()
        .flat_map(|(index, (_, ids))| ids.iter().map(move |id| (id, index)))
        .collect();
    let mut ahead = HashMap::new();
    let number = |act: &Act| {
        let next = ahead.entry(act.step.clone()).or_insert(replies.len());
        let answer = replies[..*next].iter().rposition(|(step, _)| *step == act.step);
        let holder = holders.get(&act.id).or(holders.get(&act.script)).copied();
        *next = holder.or(answer).unwrap_or(next.saturating_sub(1));
        *next
    };
    let mut numbers: Vec<_> = acts.iter().rev().map(number).collect();
    numbers.reverse();
    numbers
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

    fn program(&self) -> Option<&str> {
        let is_a_command = matches!(self.action, Some(Action::RunCommand { .. }));
        self.subject.split_whitespace().next().filter(|_| is_a_command)
    }

    fn fetches(&self) -> bool {
        use Action::{LoadSkill, ReadFile, SearchFiles};
        matches!(self.action, Some(ReadFile { .. } | SearchFiles { .. } | LoadSkill { .. }))
            || self.program().is_some_and(|program| READERS.contains(&program))
    }

    /// The least that this act has and `instead` lacks, so that other ways to do the same pass too.
    fn check(&self, instead: Option<&Self>) -> Option<Value> {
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
