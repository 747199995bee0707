//! Where a walk through one flow stands: the run's own, or one that a step runs.

use tackroom_core::{CommitId, Part, Place, Scope, StepId, TreeId};

use super::{Gate, Used};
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
    pub(super) fn routes(&self, step: &StepId) -> bool {
        step.parent() == self.caller.as_ref().map(|caller| caller.step.as_str())
    }
}
