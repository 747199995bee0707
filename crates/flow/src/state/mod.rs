//! Where a run stands, worked out from its trace alone.

mod frame;
mod gate;
mod used;
mod visit;

use tackroom_core::{
    CommitId, Delivery, Event, EventKind, Harness, Place, RunId, Start, Status, StepId, TreeId,
};
use tackroom_store::{Progress, StoreError};

pub(crate) use frame::Frame;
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
    /// What the run's changes are counted from: where it started, or what `sync` last merged in.
    pub base: CommitId,
    pub base_tree: TreeId,
    /// With the tree that went there.
    pub(crate) delivery: Option<(Delivery, TreeId)>,
    /// The last commit on the run's branch, and its tree.
    pub tip: CommitId,
    pub tip_tree: TreeId,
    /// The workspace as it was last seen.
    pub tree: TreeId,
    /// The commit with what earlier steps did, in a trial of a later one.
    pub(crate) inherited: Option<CommitId>,
    pub(crate) used: Used,
    pub(crate) ready: bool,
    /// In the order in which they began, so those inside a visit come right after it.
    pub(crate) visits: Vec<Visit>,
    /// The run's own flow, and then each flow that is under way inside the one before. Never empty.
    pub(crate) frames: Vec<Frame>,
    /// A tree that passed the own checks of all those flows, with nothing written since.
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
            base: start.base.clone(),
            base_tree: start.base_tree.clone(),
            delivery: None,
            tip: start.base.clone(),
            tip_tree: start.base_tree.clone(),
            tree: start.base_tree.clone(),
            inherited: None,
            used: Used::default(),
            ready: false,
            visits: Vec::new(),
            frames: vec![Frame::default()],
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
        (state.used, state.frames[0].used) = (used, used);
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
        let own = (self.frame().caller.as_ref(), &self.frame().gate);
        self.active().map(|visit| (Some(&visit.place), &visit.gate)).chain([own])
    }

    pub(crate) fn visits_to<'a>(
        &'a self,
        step: &'a StepId,
    ) -> impl DoubleEndedIterator<Item = &'a Visit> {
        self.visits_in(&self.frames[0], step)
    }

    /// The visit at `place`, and then all that are inside it.
    pub(crate) fn family(&self, place: &Place) -> &[Visit] {
        let first = self.visits.iter().rposition(|visit| visit.place == *place);
        let from_there = first.map_or([].as_slice(), |first| &self.visits[first..]);
        let belongs = |visit: &&Visit| {
            visit.place == *place
                || (visit.place.step != place.step && place.step.holds(&visit.place.step))
        };
        &from_there[..from_there.iter().take_while(belongs).count()]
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

    /// Whether it is at a `deliver` that is to merge the work or to propose it.
    pub fn is_delivering(&self) -> bool {
        self.active().any(Visit::delivers)
    }

    /// The delivery, if the work has changed since.
    pub(crate) fn outdated_delivery(&self) -> Option<&Delivery> {
        let (delivery, tree) = self.delivery.as_ref()?;
        (self.tip_tree != *tree && self.tip_tree != self.base_tree).then_some(delivery)
    }

    /// Whether any step has begun its work, so that starting afresh would lose something.
    pub fn has_begun(&self) -> bool {
        self.visits.iter().any(|visit| visit.reply.is_some() || visit.ended_ok().is_some())
            || self.tree != self.start.base_tree
    }

    pub(crate) fn apply(&mut self, event: &Event) {
        self.charge(event);
        self.apply_to_surroundings(&event.kind);
        self.apply_to_run(event);
        let depth = self.depth();
        let frame = &mut self.frames[depth];
        let place = event.place.as_ref().filter(|_| event.place != frame.caller);
        let visit = place.and_then(|place| self.visits.iter_mut().rfind(|it| it.place == *place));
        let gate = match visit {
            Some(visit) => {
                visit.apply(&event.kind, &self.tree);
                &mut visit.gate
            }
            None => &mut frame.gate,
        };
        if let (EventKind::Answered { approved: true, .. }, Some(tree)) = (&event.kind, &gate.tree)
        {
            let asked = gate.findings.iter().filter(|finding| !finding.passed());
            self.approvals.extend(asked.map(|finding| (tree.clone(), finding.key.clone())));
        }
        gate.apply(&event.kind);
    }

    /// What a visit uses, all that it is inside use too. Time also passes for whoever works beside it.
    fn charge(&mut self, event: &Event) {
        let elapsed = event.worked_ms.saturating_sub(self.used.worked_ms);
        self.used.add(event, elapsed);
        self.frames.iter_mut().for_each(|frame| frame.used.add(event, elapsed));
        let Some(place) = &event.place else { return };
        for visit in self.visits.iter_mut().filter(|visit| visit.ended_ok().is_none()) {
            if visit.place.step.holds(&place.step) {
                visit.used.add(event, elapsed);
            } else if visit.is_at_work {
                visit.used.worked_ms += elapsed;
            }
        }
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
                let given = self.frame().part.as_ref();
                let visit = event.place.clone().map(|place| Visit {
                    part: given.map(|given| given.part.clone()),
                    begins_part: given.is_some_and(|given| given.first == self.visits.len()),
                    ..Visit::new(place, before.clone(), *may_write)
                });
                self.visits.extend(visit);
                self.frame_mut().heading = None;
            }
            E::Called { flow, inputs, part } => {
                if let Some(caller) = &event.place {
                    self.call(caller, flow, inputs, part.as_ref());
                }
            }
            E::Returned { output } => self.give_back(output.clone()),
            E::Joined { .. } => event.place.iter().for_each(|place| self.drop_strays(place)),
            E::Prepared { tree, .. }
            | E::Snapshot { tree }
            | E::AttemptCut { tree }
            | E::AttemptEnded { tree, .. } => {
                self.tree = tree.clone();
            }
            E::Merged { base, base_tree, tree, .. } => {
                (self.base, self.base_tree) = (base.clone(), base_tree.clone());
                (self.tree, self.verified) = (tree.clone(), None);
            }
            E::Delivered(delivery) => {
                self.delivery = Some((delivery.clone(), self.tip_tree.clone()))
            }
            E::Restored { tree, .. } => (self.tree, self.restore) = (tree.clone(), None),
            E::Adopted { tree, commit } if !self.ready && self.visits.is_empty() => {
                (self.tip, self.inherited) = (commit.clone(), Some(commit.clone()));
                (self.tip_tree, self.tree) = (tree.clone(), tree.clone());
            }
            E::VisitEnded { tree, commit: Some(commit), .. } | E::Adopted { tree, commit } => {
                (self.tip, self.tip_tree) = (commit.clone(), tree.clone());
                self.verified = Some(tree.clone());
                self.frame_mut().gate.ruling = Ruling::Open;
            }
            // The flow's checks ran for it, and cannot call back what has been delivered.
            E::VisitEnded { .. } if self.is_delivering() => {}
            E::VisitEnded { .. } => self.frame_mut().gate.ruling = Ruling::Open,
            E::Routed { to, reason } => {
                self.frame_mut().heading = Some((Target::named(to), reason.clone()))
            }
            E::Rewound { .. } => (self.restore, self.stopped) = (Some(self.tree.clone()), None),
            _ => {}
        }
    }

    /// Forgets the unfinished visits inside `place`, to steps that a reload has taken out of it.
    fn drop_strays(&mut self, place: &Place) {
        let is_inside = |visit: &Visit| visit.place.step.parent() == Some(place.step.as_str());
        self.visits.retain(|visit| visit.ended_ok().is_some() || !is_inside(visit));
        self.cap_forgiven();
    }

    fn cap_forgiven(&mut self) {
        let made = self.visits.len();
        self.frames.iter_mut().for_each(|frame| frame.forgiven = frame.forgiven.min(made));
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
            let made = self.visits.len();
            self.frames.iter_mut().for_each(|frame| frame.forgiven = made);
            let last = self.latest(self.frame()).map(|visit| visit.place.step.clone());
            if let (Some((target @ Target::Blocked, _)), Some(last)) =
                (&mut self.frame_mut().heading, last)
            {
                *target = Target::Step(last);
            }
        }
        // A review or an approval of other files is worth nothing, so that visit starts over.
        let is_void = |visit: &Visit| by_hand && !visit.may_write && visit.ended_ok().is_none();
        if let Some(void) = self.visits.iter().position(is_void) {
            let step = self.visits[void].place.step.clone();
            self.visits.truncate(void);
            self.frame_mut().heading = Some((Target::Step(step), String::new()));
            self.cap_forgiven();
        }
        let stale = changed || reloaded;
        self.frame_mut().gate.reopen(stale, blocked);
        for visit in &mut self.visits {
            visit.is_at_work = false;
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
