//! Where one arrival at a step stands.

use serde_json::Value;
use tackroom_core::{Activity, CommitId, EventKind, Finding, Part, Place, Reply, TreeId, Verdict};

use super::{Gate, Ruling, Used};

#[derive(Clone, Debug)]
pub(crate) struct Visit {
    pub(crate) place: Place,
    pub(crate) before: TreeId,
    pub(crate) may_write: bool,
    /// The part that it works on, and whether it is the first visit to do so.
    pub(crate) part: Option<Part>,
    pub(crate) begins_part: bool,
    pub(crate) phase: Phase,
    /// Whether its agent or command is running now, as against waiting for its turn.
    pub(super) is_at_work: bool,
    pub(crate) inputs: Value,
    pub(crate) prepared: Value,
    /// The paths that git could not merge, once `sync` has merged the base branch.
    pub(crate) conflicts: Option<Vec<String>>,
    /// How many attempts have begun, and how many of those came before the last block.
    pub(crate) attempts: u32,
    pub(crate) forgiven: Option<u32>,
    pub(crate) agent: Option<String>,
    pub(crate) trace: Vec<Activity>,
    /// Whether the latest attempt's prompt has reached the agent.
    pub(crate) prompted: bool,
    /// The last attempt's reply, and the tree that it left.
    pub(crate) reply: Option<(Reply, TreeId)>,
    /// Why the work was last sent back.
    pub(crate) feedback: Option<String>,
    pub(crate) gate: Gate,
    /// With all that the visits inside it used.
    pub(crate) used: Used,
    /// The flow that it runs, the items that it does so for, and what has come back so far.
    pub(crate) flow: Option<String>,
    pub(crate) items: Option<Vec<Value>>,
    pub(crate) returns: Vec<Return>,
}

/// What came of running a flow once.
#[derive(Clone, Debug)]
pub(crate) struct Return {
    pub(crate) output: Option<Value>,
    /// That of its last step.
    pub(crate) log: String,
    /// Its own checks, on its final tree.
    pub(crate) checks: Vec<Finding>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Phase {
    Preparing,
    Prepared,
    /// An attempt is under way. `from` is the last tree that its conversation accounts for.
    Working {
        from: TreeId,
    },
    Judging,
    Ended {
        ok: bool,
        commit: Option<CommitId>,
    },
}

impl Visit {
    pub(super) fn new(place: Place, before: TreeId, may_write: bool) -> Self {
        Self {
            place,
            before,
            may_write,
            part: None,
            begins_part: false,
            phase: Phase::Preparing,
            is_at_work: false,
            inputs: Value::Null,
            prepared: Value::Null,
            conflicts: None,
            attempts: 0,
            forgiven: None,
            agent: None,
            trace: Vec::new(),
            prompted: false,
            reply: None,
            feedback: None,
            gate: Gate::default(),
            used: Used::default(),
            flow: None,
            items: None,
            returns: Vec::new(),
        }
    }

    pub(super) fn apply(&mut self, event: &EventKind, tree: &TreeId) {
        use EventKind as E;
        match event {
            E::Prepared { inputs, prepared, .. } => {
                (self.inputs, self.prepared) = (inputs.clone(), prepared.clone());
                self.phase = Phase::Prepared;
            }
            E::AttemptStarted { attempt, agent } => {
                self.prompted &= *attempt == self.attempts;
                (self.attempts, self.agent) = (*attempt, agent.clone());
                (self.phase, self.is_at_work) = (Phase::Working { from: tree.clone() }, true);
            }
            E::Merged { tree, conflicts, .. } => {
                (self.before, self.may_write) = (tree.clone(), true);
                self.conflicts = Some(conflicts.clone());
            }
            E::AttemptCut { .. } => self.is_at_work = false,
            E::Listed { items } => self.items = Some(items.clone()),
            E::Joined { reply } => self.end_work(reply, tree),
            E::Snapshot { tree } => self.phase = Phase::Working { from: tree.clone() },
            E::AttemptEnded { tree, reply } => self.end_work(reply, tree),
            E::Judging { .. } | E::Asked { .. } => self.phase = Phase::Judging,
            E::Judged { verdict: Verdict::Fail, reason } => self.feedback = Some(reason.clone()),
            E::VisitEnded { ok, commit, .. } => {
                self.phase = Phase::Ended { ok: *ok, commit: commit.clone() }
            }
            E::Agent(activity) => {
                self.prompted |= matches!(activity, Activity::Prompt { .. });
                self.trace.push(activity.clone());
            }
            _ => {}
        }
    }

    fn end_work(&mut self, reply: &Reply, tree: &TreeId) {
        self.reply = Some((reply.clone(), tree.clone()));
        (self.phase, self.is_at_work) = (Phase::Judging, false);
        self.gate.ruling = Ruling::Open;
    }

    pub(crate) fn ended_ok(&self) -> Option<bool> {
        match self.phase {
            Phase::Ended { ok, .. } => Some(ok),
            _ => None,
        }
    }

    /// Whether its agent is at work and has yet to say what that costs.
    pub(crate) fn has_unreported_cost(&self) -> bool {
        self.prompted && self.used.turns == 0 && matches!(self.phase, Phase::Working { .. })
    }

    pub(crate) fn commit(&self) -> Option<&CommitId> {
        match &self.phase {
            Phase::Ended { commit, .. } => commit.as_ref(),
            _ => None,
        }
    }

    /// Whether `prepare` said that there is nothing for the agent or the command to do.
    pub(crate) fn is_skipped(&self) -> bool {
        self.prepared["agent"] == false
    }

    pub(crate) fn has_merged(&self) -> bool {
        self.conflicts.is_some()
    }

    pub(crate) fn merged_cleanly(&self) -> bool {
        self.has_merged() && self.prepared["conflicts"] == ""
    }

    /// Whether it is a visit to `deliver` that takes the work off the run's branch.
    pub(crate) fn delivers(&self) -> bool {
        self.prepared["delivers"] == true
    }

    /// The agent's output, or what `prepare` supplied in its place.
    pub(crate) fn output(&self) -> Option<&Value> {
        match &self.reply {
            Some((reply, _)) => reply.output.as_ref(),
            None => self.prepared.get("output").filter(|_| self.is_skipped()),
        }
    }

    /// The agent's answer, the command's log, or what the person who answered said.
    pub(crate) fn log(&self) -> &str {
        match (&self.reply, &self.gate.ruling) {
            (Some((reply, _)), _) => &reply.text,
            (None, Ruling::Approved(words) | Ruling::Rejected(words)) => words,
            (None, _) => "",
        }
    }

    /// The step's answer where it has no `ok` of its own.
    pub(crate) fn succeeded(&self) -> bool {
        let command_failed = self.agent.is_none()
            && self.reply.as_ref().is_some_and(|(reply, _)| reply.failure.is_some());
        !command_failed && !matches!(self.gate.ruling, Ruling::Rejected(_))
    }
}
