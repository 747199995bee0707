//! The first decision at which a failing run leaves a passing one, and the checks that test it.

mod acts;

use std::collections::HashMap;
use std::fmt;

use serde::Serialize;
use serde_json::Value;
use tackroom_core::{Event, EventKind, Verdict};

pub(crate) use acts::by_visit;
use acts::{Act, acts};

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
