//! What is read out of a flow to make a case of one of its runs.

use std::path::Path;

use tackroom_check::{Check, CheckSpec};
use tackroom_core::{CommitId, Diagnostic, Scope, Spanned, StepId, TreeId, Work};

use super::{Flow, StepWork, folder, read};
use crate::State;

/// A flow's checks, as they were written.
#[derive(Debug)]
pub struct Outline {
    pub checks: Vec<Spanned<CheckSpec>>,
    pub steps: Vec<StepOutline>,
}

#[derive(Debug)]
pub struct StepOutline {
    pub id: StepId,
    /// Its folder's, and then the flow's.
    pub checks: Vec<Spanned<CheckSpec>>,
    pub may_write: bool,
    /// Whether it can pass its checks and still not be `ok`.
    pub has_an_answer: bool,
}

/// All that a step sees at some moment of a run, beside the files.
#[derive(Debug)]
pub struct Setting<'f> {
    /// The flow that it is written in.
    pub flow: &'f Flow,
    pub work: Work,
    pub base: CommitId,
    pub base_tree: TreeId,
    /// What was passed to the flow, if a step runs it.
    pub inputs: Scope,
    /// What `steps` holds, for each step that has ended a visit.
    pub history: Scope,
}

impl Flow {
    /// `root` is the folder that it was loaded from.
    pub fn outline(&self, root: &Path) -> Result<Outline, Diagnostic> {
        let spec = read(root, &self.name)?;
        let mut steps = Vec::new();
        let written = spec.steps.iter().flat_map(|step| step.and_branches());
        for (step, written) in self.named_steps().zip(written) {
            let (written, _) = folder::resolve(written.clone(), root)?;
            steps.push(StepOutline {
                id: step.id.clone(),
                checks: written.checks.unwrap_or_default(),
                may_write: step.may_write(),
                has_an_answer: step.has_an_answer() && !matches!(step.work, StepWork::Approval(_)),
            });
        }
        Ok(Outline { checks: spec.checks.unwrap_or_default(), steps })
    }

    /// Where a run of it stands in `state`. There is none if that is in a flow that it does not run.
    pub fn setting(&self, state: &State) -> Option<Setting<'_>> {
        let frame = state.frame();
        let flow = self.called_by(frame.caller.as_ref())?;
        let ended = flow.named_steps().filter(|step| {
            state.visits_in(frame, &step.id).any(|visit| visit.ended_ok().is_some())
        });
        let history = ended.map(|step| {
            (step.id.name().to_owned(), crate::scope::history(flow, state, frame, step))
        });
        let (base, base_tree) = state.base(frame);
        Some(Setting {
            flow,
            work: state.work(frame).clone(),
            base: base.clone(),
            base_tree: base_tree.clone(),
            // A null stands for an input that was not passed, and would not fit its type.
            inputs: frame
                .inputs
                .iter()
                .flatten()
                .filter(|(_, value)| !value.is_null())
                .map(|(name, value)| (name.clone(), value.clone()))
                .collect(),
            history: history.collect(),
        })
    }

    /// Those of its `judge` checks.
    pub fn rubrics(&self) -> impl Iterator<Item = &str> {
        self.all_checks().filter_map(Check::rubric)
    }
}
