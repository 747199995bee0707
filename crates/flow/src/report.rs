//! A run as people and scripts see it.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use serde::{Serialize, Serializer};
use serde_json::Value;
use tackroom_core::{
    Activity, CommitId, Cost, Delivery, Finding, Harness, Part, RunId, Status, StepId, Ticket,
    TreeId, Usage, Verdict,
};

use crate::state::{Ruling, State, Visit};

/// A run's status, or that a process is driving it now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    Running,
    Stopped(Status),
}

impl Standing {
    pub const ALL: [Self; 5] = [
        Self::Running,
        Self::Stopped(Status::Paused),
        Self::Stopped(Status::Blocked),
        Self::Stopped(Status::Error),
        Self::Stopped(Status::Done),
    ];

    /// With the reason. A run that never stopped and has no live owner died with its process.
    pub fn of(stopped: Option<(Status, String)>, is_held: impl FnOnce() -> bool) -> (Self, String) {
        match stopped {
            Some((status, reason)) => (Self::Stopped(status), reason),
            None if is_held() => (Self::Running, String::new()),
            None => (Self::Stopped(Status::Error), "the process that drove it died".to_owned()),
        }
    }

    pub fn verdict(self) -> Verdict {
        match self {
            Self::Running => Verdict::Error,
            Self::Stopped(status) => status.verdict(),
        }
    }
}

impl fmt::Display for Standing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Running => f.pad("running"),
            Self::Stopped(status) => status.fmt(f),
        }
    }
}

impl FromStr for Standing {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let all = || Self::ALL.map(|status| status.to_string()).join(", ");
        let found = Self::ALL.into_iter().find(|status| status.to_string() == name);
        found.ok_or_else(|| format!("a status is one of: {}", all()))
    }
}

impl Serialize for Standing {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub run: RunId,
    pub status: Standing,
    pub reason: String,
    pub flow: String,
    pub title: String,
    pub issue: Option<Ticket>,
    /// The case that the run is a trial of.
    pub case: Option<String>,
    pub worktree: PathBuf,
    pub branch: String,
    pub base: CommitId,
    /// The last commit on the branch.
    pub head: CommitId,
    /// `head` has the same files as `base`.
    #[serde(skip)]
    pub is_unchanged: bool,
    /// Where the work went from there.
    pub delivery: Option<Delivery>,
    /// How many uncommitted changes in the checkout were left out of `base`.
    pub left_out: usize,
    pub harness: Harness,
    #[serde(flatten, serialize_with = "Cost::serialize_in_report")]
    pub cost: Cost,
    pub usage: Usage,
    pub seconds: f64,
    /// In the order in which they began, so those inside a visit come right after it.
    pub steps: Vec<VisitReport>,
    /// The own checks of the flow that the run is in, on its final tree or on changes made by hand.
    pub checks: Vec<Finding>,
    /// The tree that a person is asked to approve.
    pub awaiting: Option<TreeId>,
}

#[derive(Clone, Debug, Serialize)]
pub struct VisitReport {
    pub id: StepId,
    pub visit: u32,
    /// The flow that it runs.
    pub flow: Option<String>,
    /// The part that it works on.
    pub part: Option<PartReport>,
    pub attempts: u32,
    pub agent_ran: bool,
    pub agent: Option<String>,
    pub agent_version: Option<String>,
    pub model: Option<String>,
    /// False until the visit has ended.
    pub ok: bool,
    pub ended: bool,
    pub output: Option<Value>,
    pub log: String,
    pub commits: Vec<CommitId>,
    /// The last round.
    pub checks: Vec<Finding>,
    /// What failed in the rounds before it.
    pub earlier_failures: Vec<Finding>,
    /// With that of the visits inside it.
    #[serde(flatten, serialize_with = "Cost::serialize_in_report")]
    pub cost: Cost,
    pub seconds: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct PartReport {
    pub number: usize,
    pub of: usize,
    pub title: String,
    /// Whether the part begins with this visit.
    #[serde(skip)]
    pub begins: bool,
}

impl Report {
    pub fn new(state: &State, is_held: impl FnOnce() -> bool) -> Self {
        let (status, reason) = Standing::of(state.stopped.clone(), is_held);
        let start = state.start.clone();
        Self {
            run: start.run,
            status,
            reason,
            flow: start.flow,
            title: start.work.title,
            issue: start.issue,
            case: start.case,
            worktree: start.worktree,
            branch: start.branch,
            base: state.base.clone(),
            head: state.tip.clone(),
            delivery: state.delivery.as_ref().map(|(delivery, _)| delivery.clone()),
            is_unchanged: state.tip_tree == state.base_tree,
            left_out: start.left_out,
            harness: state.harness.clone(),
            cost: if state.stopped.is_none() && state.active().any(Visit::has_unreported_cost) {
                Cost::Unknown
            } else {
                state.used.cost
            },
            usage: state.used.usage,
            seconds: state.used.seconds(),
            steps: state.visits.iter().map(VisitReport::new).collect(),
            checks: state.frame().gate.findings.clone(),
            awaiting: (state.gates().find(|(_, gate)| matches!(gate.ruling, Ruling::Asking(_))))
                .and_then(|(_, gate)| gate.tree.clone())
                .filter(|_| status == Standing::Stopped(Status::Paused)),
        }
    }
}

impl VisitReport {
    fn new(visit: &Visit) -> Self {
        let latest = |pick: fn(&Activity) -> Option<&String>| {
            visit.trace.iter().rev().find_map(pick).cloned()
        };
        Self {
            id: visit.place.step.clone(),
            visit: visit.place.visit,
            flow: visit.flow.clone(),
            part: visit.part.as_ref().map(|Part { number, of, work }| PartReport {
                number: *number,
                of: *of,
                title: work.title.clone(),
                begins: visit.begins_part,
            }),
            attempts: visit.attempts,
            agent_ran: visit.agent.is_some(),
            agent: visit.agent.clone(),
            agent_version: latest(|activity| match activity {
                Activity::Session { version, .. } => version.as_ref(),
                _ => None,
            }),
            model: latest(|activity| match activity {
                Activity::Spent(spend) => spend.model.as_ref(),
                Activity::Session { model, .. } => model.as_ref(),
                _ => None,
            }),
            ok: visit.ended_ok().unwrap_or(false),
            ended: visit.ended_ok().is_some(),
            output: visit.output().cloned(),
            log: visit.log().to_owned(),
            commits: visit.commit().into_iter().cloned().collect(),
            checks: (visit.returns.last().into_iter().flat_map(|last| &last.checks))
                .chain(&visit.gate.findings)
                .cloned()
                .collect(),
            earlier_failures: visit.gate.earlier.clone(),
            cost: visit.used.cost,
            seconds: visit.used.seconds(),
        }
    }
}
