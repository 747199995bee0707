//! Finds the cases that an agent passes by doing nothing, and which so guard nothing.

use std::sync::Arc;

use tackroom_check::{Check, Stage};
use tackroom_core::{Diagnostic, EventKind, Status};
use tackroom_eval::Case;
use tackroom_eval::sampling::Arm;
use tokio_util::sync::CancellationToken;

use super::bench::{Bench, Effort, Order};
use crate::Result;

/// How far an agent comes by doing nothing.
#[derive(Clone, Copy, PartialEq)]
enum Idleness {
    Fails,
    /// Every check before a `judge` passed. No model is asked, so the trial ends there.
    MeetsJudge,
    Passes,
}

impl Bench {
    /// Says nothing of a case with a `judge`, which may well be enough.
    pub(crate) async fn idle_warning(&self, case: &Case) -> Result<Option<Diagnostic>> {
        let has_judge = case.checks.iter().any(Check::needs_grader);
        let passes = !has_judge && self.idleness(case).await? == Idleness::Passes;
        Ok(passes.then(|| guards_nothing(case)))
    }

    /// For a case that is new, and whose author has yet to learn that it rests on a `judge` alone.
    pub(super) async fn first_idle_warning(&self, case: &Case) -> Result<Option<Diagnostic>> {
        let untried = Diagnostic::new(format!(
            "only a `judge` stands between doing nothing and a pass of case `{}`, and judges are \
             not tried here",
            case.id
        ));
        let help = "see that its rubric fails when no work is done, or add a check that does";
        Ok(match self.idleness(case).await? {
            Idleness::Fails => None,
            Idleness::MeetsJudge => Some(untried.help(help).as_warning()),
            Idleness::Passes => Some(guards_nothing(case)),
        })
    }

    /// Calls no model. It runs `setup` and commands only if no cheaper check already fails.
    async fn idleness(&self, case: &Case) -> Result<Idleness> {
        let cheap =
            case.checks.iter().filter(|check| check.stage() == Stage::Cheap).cloned().collect();
        if case.is_a_prompt()
            && self.idle_trial(case, cheap, Effort::IdleAndBare).await? == Idleness::Fails
        {
            return Ok(Idleness::Fails);
        }
        self.idle_trial(case, case.checks.clone(), Effort::Idle).await
    }

    async fn idle_trial(
        &self,
        case: &Case,
        checks: Vec<Check>,
        effort: Effort,
    ) -> Result<Idleness> {
        let (observer, interrupt) = (Arc::new(|_: &_, _: &_| {}), &CancellationToken::new());
        let trace = self
            .trial(Order {
                case,
                arm: Arm::Candidate,
                blend: None,
                checks,
                effort,
                observer,
                interrupt,
            })
            .await?;
        let reached = trace.iter().rev().find_map(|event| match event.kind {
            EventKind::RunStopped { status: Status::Done, .. } => Some(Idleness::Passes),
            EventKind::Graded(_) => Some(Idleness::MeetsJudge),
            _ => None,
        });
        Ok(reached.unwrap_or(Idleness::Fails))
    }
}

fn guards_nothing(case: &Case) -> Diagnostic {
    let warning = case.span.error(format!("an agent that does nothing passes case `{}`", case.id));
    warning.help("add a check that only the work itself can pass").as_warning()
}
