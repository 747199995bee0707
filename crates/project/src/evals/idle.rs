//! Finds the cases that an agent passes by doing nothing, and which so guard nothing.

use std::sync::Arc;

use tackroom_check::Stage;
use tackroom_core::{Diagnostic, Event, EventKind, Status};
use tackroom_eval::Case;
use tackroom_eval::sampling::Arm;
use tokio_util::sync::CancellationToken;

use super::bench::{Bench, Effort, Order};
use crate::Result;

impl Bench {
    pub(crate) async fn idle_warning(&self, case: &Case) -> Result<Option<Diagnostic>> {
        let warning =
            || case.span.error(format!("an agent that does nothing passes case `{}`", case.id));
        Ok(self
            .passes_idle(case)
            .await?
            .then(|| warning().help("add a check that only the work itself can pass").as_warning()))
    }

    /// Calls no model. It runs `setup` and commands only if no cheaper check already fails.
    async fn passes_idle(&self, case: &Case) -> Result<bool> {
        let cheap =
            case.checks.iter().filter(|check| check.stage() == Stage::Cheap).cloned().collect();
        if case.is_a_prompt() && !self.idle_trial(case, cheap, Effort::IdleAndBare).await? {
            return Ok(false);
        }
        let needs_a_model = case.checks.iter().any(|check| check.needs_grader());
        Ok(!needs_a_model && self.idle_trial(case, case.checks.clone(), Effort::Idle).await?)
    }

    async fn idle_trial(
        &self,
        case: &Case,
        checks: Vec<tackroom_check::Check>,
        effort: Effort,
    ) -> Result<bool> {
        let (observer, interrupt) = (Arc::new(|_: &_, _: &_| {}), &CancellationToken::new());
        let trace = self
            .trial(Order { case, arm: Arm::Candidate, checks, effort, observer, interrupt })
            .await?;
        Ok(matches!(
            trace.last(),
            Some(Event { kind: EventKind::RunStopped { status: Status::Done, .. }, .. })
        ))
    }
}
