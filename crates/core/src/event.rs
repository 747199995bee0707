//! The trace: everything that happens in a run, as typed events. A run's state is a fold over them.

use std::fmt;
use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Activity, CommitId, Decision, Delivery, Finding, RunId, Spend, StepId, Ticket, TreeId, Verdict,
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    pub at: Timestamp,
    /// How long the run had worked by then: pauses, outages and a sleeping machine do not count.
    pub worked_ms: u64,
    /// Absent for events of the run as a whole.
    #[serde(flatten)]
    pub place: Option<Place>,
    #[serde(flatten)]
    pub kind: EventKind,
}

/// One arrival at a step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub step: StepId,
    /// Counted from 1.
    pub visit: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[rustfmt::skip]
pub enum EventKind {
    RunStarted(Box<Start>),
    SettingUp { command: String },
    /// `copy` and `setup` are done.
    WorkspaceReady,
    /// A process took the run up again and found `tree`, in a workspace that it had to make anew
    /// if `rebuilt`. `reloaded` is the harness from here on, if a new copy was taken.
    RunResumed { tree: TreeId, rebuilt: bool, reloaded: Option<Harness> },
    RunStopped { status: Status, reason: String },
    /// Nothing but time has passed. It counts against limits even if the process is killed.
    Tick,

    VisitStarted { before: TreeId, may_write: bool },
    /// The step's inputs, what its `prepare` command printed, and the files after it.
    Prepared { inputs: Value, prepared: Value, tree: TreeId },
    /// The step's agent, or its command if `agent` is absent, was set to work or to go on.
    AttemptStarted { attempt: u32, agent: Option<String> },
    /// The workspace in the middle of an attempt.
    Snapshot { tree: TreeId },
    /// An outage, a stall or a person cut the attempt short. It is not used up.
    AttemptCut { tree: TreeId },
    /// The provider is unavailable. The wait counts against no time limit.
    Waiting { reason: String, until: Timestamp },
    AttemptEnded { tree: TreeId, reply: Reply },

    /// What `for_each` gave: the step's flow is run for each of these.
    Listed { items: Vec<Value> },
    /// The step's flow begins. With no `part`, it carries on with its caller's task.
    Called { flow: String, inputs: Value, part: Option<Part> },
    /// The step's flow came to `done`, and its checks passed.
    Returned { output: Option<Value> },
    /// The steps or flows that the step is made of have all ended, and this is what came of them.
    Joined { reply: Reply },

    /// `sync` merged the base branch, whose tip is the run's base from here on. `tree` is as far as
    /// git came by itself.
    Merged { base: CommitId, base_tree: TreeId, tree: TreeId, conflicts: Vec<String> },
    Delivered(Delivery),

    /// A round of checks begins.
    Judging { tree: TreeId },
    /// A check that takes time begins.
    Checking { name: String },
    /// What a `judge` check spent.
    Graded(Spend),
    Checked(Finding),
    /// The round's verdict. `reason` holds the logs of the checks that decided it.
    Judged { verdict: Verdict, reason: String },
    /// The run waits for a person to look at `tree`.
    Asked { tree: TreeId, question: String },
    Answered { approved: bool, reason: String },

    /// The visit's checks passed on `tree`, which is in `commit` if anything changed.
    VisitEnded { ok: bool, tree: TreeId, commit: Option<CommitId> },
    /// Where the routes lead: a step, `done` or `blocked`.
    Routed { to: String, reason: String },
    /// Work that no visit did is in `commit`: edits by hand that passed the flow's checks, or what
    /// a trial of one step starts from.
    Adopted { tree: TreeId, commit: CommitId },
    /// All that a trial changed, as a patch, since its repository is not kept.
    Changed { diff: String },
    /// The model's replies came from `tape`. `stale` says why they no longer fit, if they do not.
    Replayed { tape: String, stale: Option<String> },
    /// The run is again as it was after its first `keep` events. What it spent stays spent.
    Rewound { keep: usize },
    /// The workspace's files were put back to `tree`. They were `kept`.
    Restored { tree: TreeId, kept: TreeId },

    /// A stage of a conversation's turn came to a conclusion.
    Decided(Decision),

    #[serde(untagged)]
    Agent(Activity),
}

impl EventKind {
    /// What an agent or a judge spent, if that is what this reports.
    pub fn spend(&self) -> Option<&Spend> {
        match self {
            Self::Agent(Activity::Spent(spend)) | Self::Graded(spend) => Some(spend),
            _ => None,
        }
    }
}

/// What a run was asked to do, and from where.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Start {
    pub run: RunId,
    pub flow: String,
    pub work: Work,
    /// Where the task came from, if from a tracker.
    pub issue: Option<Ticket>,
    /// The root of the user's checkout.
    pub checkout: PathBuf,
    pub base: CommitId,
    pub base_tree: TreeId,
    /// The branch that was checked out, which the work goes back to unless the settings name another.
    pub base_branch: Option<String>,
    /// How many uncommitted changes of the user's the base does not hold.
    pub left_out: usize,
    pub branch: String,
    pub worktree: PathBuf,
    pub harness: Harness,
    /// The agent that replaces the project's default one.
    pub agent: Option<String>,
    /// The case that this run is a trial of.
    pub case: Option<String>,
    /// The version of tackroom.
    pub version: String,
}

/// The task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub id: String,
    pub title: String,
    pub body: String,
}

/// A task of its own that a step hands to a flow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    /// Counted from 1.
    pub number: usize,
    pub of: usize,
    pub work: Work,
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "part {} of {}", self.number, self.of)
    }
}

/// Identifies everything that shaped a run but was not its task.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Harness {
    pub hash: String,
    /// The checkout's HEAD when the harness was frozen.
    pub commit: CommitId,
}

/// What came back from one attempt.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Reply {
    /// An agent's final answer, or a command's log.
    pub text: String,
    /// Structured output, not yet checked against the step's schema.
    pub output: Option<Value>,
    /// Why the agent stopped short of an answer, or how a command failed.
    pub failure: Option<String>,
}

/// How a run came to rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Done,
    Blocked,
    Paused,
    Error,
}

impl Status {
    /// A run that is blocked, or that needs a person, has failed. One in error was never judged.
    pub fn verdict(self) -> Verdict {
        match self {
            Self::Done => Verdict::Pass,
            Self::Blocked | Self::Paused => Verdict::Fail,
            Self::Error => Verdict::Error,
        }
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Done => "done",
            Self::Blocked => "blocked",
            Self::Paused => "paused",
            Self::Error => "error",
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_event_is_one_flat_object_whether_ours_or_an_agents() {
        for line in [
            r#"{"at":"2027-01-01T00:00:00Z","worked_ms":5,"type":"workspace_ready"}"#,
            r#"{"at":"2027-01-01T00:00:00Z","worked_ms":5,"step":"fix","visit":2,"type":"message","text":"hi"}"#,
            r#"{"at":"2027-01-01T00:00:00Z","worked_ms":5,"step":"fix","visit":2,"type":"checked","name":"tests","verdict":"pass","log":""}"#,
        ] {
            let event: Event = serde_json::from_str(line).unwrap();
            assert_eq!(serde_json::to_string(&event).unwrap(), line);
        }
    }
}
