//! Where a walk through one flow stands: the run's own, or one that a step runs.

use serde_json::Value;
use tackroom_core::{CommitId, Part, Place, Scope, StepId, TreeId, Work};

use super::visit::Return;
use super::{Gate, State, Used, Visit};
use crate::definition::Target;

#[derive(Clone, Debug, Default)]
pub(crate) struct Frame {
    /// The visit that runs the flow. What belongs to no step of the flow is recorded there.
    pub(crate) caller: Option<Place>,
    /// What that visit passed.
    pub(crate) inputs: Option<Scope>,
    /// The part that it works on, which may be its caller's. Otherwise it has the run's task.
    pub(crate) part: Option<Assignment>,
    /// How many of the run's visits came before it.
    pub(crate) first: usize,
    /// How many came before the last block. A person who resumes grants fresh ones.
    pub(crate) forgiven: usize,
    /// Where the last route led and why, until the run gets there.
    pub(crate) heading: Option<(Target, String)>,
    /// The flow's own checks, when they run outside a visit.
    pub(crate) gate: Gate,
    pub(crate) used: Used,
}

/// A part, and the commit that its work began on.
#[derive(Clone, Debug)]
pub(crate) struct Assignment {
    pub(crate) part: Part,
    pub(crate) base: CommitId,
    pub(crate) base_tree: TreeId,
    /// How many of the run's visits came before it.
    pub(super) first: usize,
}

impl Frame {
    /// Whether the flow's routes lead to and from `step`.
    fn routes(&self, step: &StepId) -> bool {
        step.parent() == self.caller.as_ref().map(|caller| caller.step.as_str())
    }
}

impl State {
    /// How many flows are under way inside the run's own.
    pub(crate) fn depth(&self) -> usize {
        self.frames.len() - 1
    }

    /// The innermost flow, whose steps are the ones at work.
    pub(crate) fn frame(&self) -> &Frame {
        &self.frames[self.depth()]
    }

    pub(super) fn frame_mut(&mut self) -> &mut Frame {
        let depth = self.depth();
        &mut self.frames[depth]
    }

    /// The task of that flow.
    pub(crate) fn work<'a>(&'a self, frame: &'a Frame) -> &'a Work {
        frame.part.as_ref().map_or(&self.start.work, |given| &given.part.work)
    }

    /// What that flow's changes are counted from.
    pub(crate) fn base<'a>(&'a self, frame: &'a Frame) -> (&'a CommitId, &'a TreeId) {
        match &frame.part {
            Some(given) => (&given.base, &given.base_tree),
            None => (&self.base, &self.base_tree),
        }
    }

    /// Those since `frame` began.
    pub(crate) fn visits_in<'a>(
        &'a self,
        frame: &Frame,
        step: &'a StepId,
    ) -> impl DoubleEndedIterator<Item = &'a Visit> + use<'a> {
        self.visits[frame.first..].iter().filter(move |visit| visit.place.step == *step)
    }

    /// The last visit that the routes of that flow led to.
    pub(crate) fn latest(&self, frame: &Frame) -> Option<&Visit> {
        self.visits[frame.first..].iter().rfind(|visit| frame.routes(&visit.place.step))
    }

    /// Begins `flow` inside the innermost one.
    pub(super) fn call(&mut self, caller: &Place, flow: &str, inputs: &Value, part: Option<&Part>) {
        let own = part.map(|part| Assignment {
            part: part.clone(),
            base: self.tip.clone(),
            base_tree: self.tip_tree.clone(),
            first: self.visits.len(),
        });
        if let Some(visit) = self.visits.iter_mut().rfind(|visit| visit.place == *caller) {
            visit.flow = Some(flow.to_owned());
        }
        self.verified = None;
        self.frames.push(Frame {
            caller: Some(caller.clone()),
            inputs: Some(inputs.as_object().cloned().unwrap_or_default()),
            part: own.or_else(|| self.frame().part.clone()),
            first: self.visits.len(),
            ..Frame::default()
        });
    }

    /// Ends the innermost flow, and leaves what came of it with the visit that ran it.
    pub(super) fn give_back(&mut self, output: Option<Value>) {
        let Some(frame) = self.frames.pop_if(|frame| frame.caller.is_some()) else { return };
        let log = self.latest(&frame).map_or("", Visit::log).to_owned();
        let is_the_caller = |visit: &&mut Visit| Some(&visit.place) == frame.caller.as_ref();
        if let Some(caller) = self.visits.iter_mut().rfind(is_the_caller) {
            caller.returns.push(Return { output, log, checks: frame.gate.findings });
        }
    }
}
