//! What is read out of a flow to make a case of one of its runs.

use std::path::Path;

use tackroom_check::{Check, CheckSpec};
use tackroom_core::{Diagnostic, Scope, Spanned, StepId};

use super::folder::{self, STEPS};
use super::{Flow, StepWork, read};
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

impl Flow {
    /// `root` is the folder that it was loaded from.
    pub fn outline(&self, root: &Path) -> Result<Outline, Diagnostic> {
        let spec = read(root, &self.name)?;
        let mut steps = Vec::new();
        for (step, Spanned { value: mut written, .. }) in self.steps.iter().zip(spec.steps.value) {
            if let Some(uses) = written.uses.clone() {
                written = written.over(folder::read(&uses, &Path::new(STEPS).join(&*uses), root)?);
            }
            steps.push(StepOutline {
                id: step.id.clone(),
                checks: written.checks.unwrap_or_default(),
                may_write: step.may_write(),
                has_an_answer: step.ok.is_some() || matches!(step.work, StepWork::Command(_)),
            });
        }
        Ok(Outline { checks: spec.checks.unwrap_or_default(), steps })
    }

    /// What `steps` holds in `state`, for each step that has ended a visit.
    pub fn history(&self, state: &State) -> Scope {
        let scope = crate::scope::scope(self, state, None, &[]);
        let ended = state.visits.iter().filter(|visit| visit.ended_ok().is_some());
        let ids = ended.map(|visit| visit.place.step.as_str());
        ids.filter_map(|id| Some((id.to_owned(), scope.get("steps")?.get(id)?.clone()))).collect()
    }

    /// Those of its `judge` checks.
    pub fn rubrics(&self) -> impl Iterator<Item = &str> {
        self.all_checks().filter_map(Check::rubric)
    }
}
