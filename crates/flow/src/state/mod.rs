//! Where a run stands, worked out from its trace alone.

mod gate;
mod used;
mod visit;

use tackroom_core::{
    CommitId, Event, EventKind, Harness, Place, RunId, Start, Status, StepId, TreeId,
};
use tackroom_store::{Progress, StoreError};

pub(crate) use gate::{Gate, Ruling};
pub(crate) use used::Used;
pub(crate) use visit::{Phase, Visit};

use crate::definition::Target;

#[derive(Clone, Debug)]
pub struct State {
    pub start: Start,
    /// The frozen copy in use.
    pub harness: Harness,
    /// How and why the run came to rest, unless it has been taken up since.
    pub stopped: Option<(Status, String)>,
    /// The last commit on the run's branch, and its tree.
    pub tip: CommitId,
    pub tip_tree: TreeId,
    /// The workspace as it was last seen.
    pub tree: TreeId,
    /// The commit with what earlier steps did, in a trial of a later one.
    pub(crate) inherited: Option<CommitId>,
    pub(crate) used: Used,
    pub(crate) ready: bool,
    pub(crate) visits: Vec<Visit>,
    /// How many of the visits came before the last block. A person who resumes grants fresh ones.
    pub(crate) forgiven: usize,
    /// Where the last route led and why, until the run gets there.
    pub(crate) heading: Option<(Target, String)>,
    /// The flow's own checks, when they run outside a visit.
    pub(crate) gate: Gate,
    /// A tree that passed the flow's own checks, with nothing written since.
    pub(crate) verified: Option<TreeId>,
    /// Trees that a person approved, each with the key of a check that had asked.
    pub(crate) approvals: Vec<(TreeId, String)>,
    /// What the files must be put back to before anything else happens.
    pub(crate) restore: Option<TreeId>,
}

impl State {
    pub(crate) fn new(start: Start) -> Self {
        Self {
            harness: start.harness.clone(),
            stopped: None,
            tip: start.base.clone(),
            tip_tree: start.base_tree.clone(),
            tree: start.base_tree.clone(),
            inherited: None,
            used: Used::default(),
            ready: false,
            visits: Vec::new(),
            forgiven: 0,
            heading: None,
            gate: Gate::default(),
            verified: None,
            approvals: Vec::new(),
            restore: None,
            start,
        }
    }

    pub fn of(run: &RunId, trace: &[Event]) -> Result<Self, StoreError> {
        let Some(EventKind::RunStarted(start)) = trace.first().map(|event| &event.kind) else {
            return Err(StoreError::no_start(run));
        };
        let mut state = Self::new((**start).clone());
        let mut used = Used::default();
        // Time passes only once, and a rewind refunds nothing.
        trace
            .iter()
            .for_each(|event| used.add(event, event.worked_ms.saturating_sub(used.worked_ms)));
        for (index, event) in in_effect(trace) {
            state.used.worked_ms = trace[index.saturating_sub(1)].worked_ms;
            state.apply(event);
        }
        state.used = used;
        // Nor does it undo a reload, or set up a workspace that was made anew.
        trace.iter().for_each(|event| state.apply_to_surroundings(&event.kind));
        Ok(state)
    }

    /// The visits that are under way.
    pub(crate) fn active(&self) -> impl Iterator<Item = &Visit> {
        self.visits.iter().filter(|visit| !matches!(visit.phase, Phase::Ended { .. }))
    }

    /// The checks that can hold the run up: those of each active visit, and the flow's own.
    pub(crate) fn gates(&self) -> impl Iterator<Item = (Option<&Place>, &Gate)> {
        self.active().map(|visit| (Some(&visit.place), &visit.gate)).chain([(None, &self.gate)])
    }

    pub(crate) fn visits_to<'a>(
        &'a self,
        step: &'a StepId,
    ) -> impl DoubleEndedIterator<Item = &'a Visit> {
        self.visits.iter().filter(move |visit| visit.place.step == *step)
    }

    /// What the store lists the run by.
    pub fn progress(&self) -> Progress {
        let (status, reason) = self.stopped.clone().unzip();
        Progress {
            status,
            reason: reason.unwrap_or_default(),
            cost: self.used.cost,
            worked_ms: self.used.worked_ms,
        }
    }

    pub fn is_done(&self) -> bool {
        matches!(self.stopped, Some((Status::Done, _)))
    }

    /// Whether any step has begun its work, so that starting afresh would lose something.
    pub fn has_begun(&self) -> bool {
        self.visits.len() > 1
            || self.visits.iter().any(|visit| visit.reply.is_some())
            || self.tree != self.start.base_tree
    }

    pub(crate) fn apply(&mut self, event: &Event) {
        let elapsed = event.worked_ms.saturating_sub(self.used.worked_ms);
        self.used.add(event, elapsed);
        self.apply_to_surroundings(&event.kind);
        self.apply_to_run(event);
        let here = |visit: &&mut Visit| Some(&visit.place) == event.place.as_ref();
        let gate = match self.visits.iter_mut().rev().find(here) {
            Some(visit) => {
                visit.used.add(event, elapsed);
                visit.apply(&event.kind, &self.tree);
                &mut visit.gate
            }
            None => &mut self.gate,
        };
        if let (EventKind::Answered { approved: true, .. }, Some(tree)) = (&event.kind, &gate.tree)
        {
            let asked = gate.findings.iter().filter(|finding| !finding.passed());
            self.approvals.extend(asked.map(|finding| (tree.clone(), finding.key.clone())));
        }
        gate.apply(&event.kind);
    }

    fn apply_to_surroundings(&mut self, event: &EventKind) {
        match event {
            EventKind::WorkspaceReady => self.ready = true,
            EventKind::RunResumed { rebuilt, reloaded, .. } => {
                self.ready &= !rebuilt;
                if let Some(harness) = reloaded {
                    self.harness = harness.clone();
                }
            }
            _ => {}
        }
    }

    fn apply_to_run(&mut self, event: &Event) {
        use EventKind as E;
        match &event.kind {
            E::RunResumed { tree, reloaded, .. } => self.resume(tree, reloaded.is_some()),
            E::RunStopped { status, reason } => self.stopped = Some((*status, reason.clone())),
            E::VisitStarted { before, may_write } => {
                self.verified.take_if(|_| *may_write);
                self.visits.extend(
                    event.place.clone().map(|place| Visit::new(place, before.clone(), *may_write)),
                );
                self.heading = None;
            }
            E::Prepared { tree, .. }
            | E::Snapshot { tree }
            | E::AttemptCut { tree }
            | E::AttemptEnded { tree, .. } => {
                self.tree = tree.clone();
            }
            E::Restored { tree, .. } => (self.tree, self.restore) = (tree.clone(), None),
            E::Adopted { tree, commit } if !self.ready && self.visits.is_empty() => {
                (self.tip, self.inherited) = (commit.clone(), Some(commit.clone()));
                (self.tip_tree, self.tree) = (tree.clone(), tree.clone());
            }
            E::VisitEnded { tree, commit: Some(commit), .. } | E::Adopted { tree, commit } => {
                (self.tip, self.tip_tree) = (commit.clone(), tree.clone());
                self.verified = Some(tree.clone());
                self.gate.ruling = Ruling::Open;
            }
            E::VisitEnded { .. } => self.gate.ruling = Ruling::Open,
            E::Routed { to, reason } => self.heading = Some((Target::named(to), reason.clone())),
            E::Rewound { .. } => (self.restore, self.stopped) = (Some(self.tree.clone()), None),
            _ => {}
        }
    }

    fn resume(&mut self, tree: &TreeId, reloaded: bool) {
        let stopped = self.stopped.take().map(|(status, _)| status);
        let changed = *tree != self.tree;
        // After a crash, changes may be half of a step's work. After a stop, they are a person's.
        let by_hand = changed && stopped.is_some();
        let blocked = stopped == Some(Status::Blocked);
        self.tree = tree.clone();
        if reloaded {
            (self.verified, self.approvals) = (None, Vec::new());
        }
        if blocked {
            self.forgiven = self.visits.len();
            if let (Some((target @ Target::Blocked, _)), Some(last)) =
                (&mut self.heading, self.visits.last())
            {
                *target = Target::Step(last.place.step.clone());
            }
        }
        // A review or an approval of other files is worth nothing, so that visit starts over.
        if let Some(void) =
            self.visits.pop_if(|visit| by_hand && !visit.may_write && visit.ended_ok().is_none())
        {
            self.heading = Some((Target::Step(void.place.step), String::new()));
            self.forgiven = self.forgiven.min(self.visits.len());
        }
        let stale = changed || reloaded;
        self.gate.reopen(stale, blocked);
        for visit in &mut self.visits {
            match &mut visit.phase {
                Phase::Preparing if changed && !by_hand => {
                    self.restore = Some(visit.before.clone())
                }
                Phase::Working { from } if by_hand => *from = tree.clone(),
                Phase::Judging => {
                    visit.gate.reopen(stale, blocked);
                    if blocked {
                        visit.forgiven = Some(visit.attempts);
                    }
                }
                _ => {}
            }
        }
    }
}

/// The events that no rewind has undone, each with its position in the trace.
pub fn in_effect(trace: &[Event]) -> Vec<(usize, &Event)> {
    let mut kept = Vec::new();
    let mut end = trace.len();
    while let Some(index) = end.checked_sub(1) {
        kept.push((index, &trace[index]));
        end = match trace[index].kind {
            EventKind::Rewound { keep } => keep.min(index),
            _ => index,
        };
    }
    kept.reverse();
    kept
}
