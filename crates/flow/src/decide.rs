//! What a run does next, as a function of its flow and its state.

use tackroom_core::{Status, TreeId, text};

use crate::definition::{Flow, Step, StepWork, Target};
use crate::state::{Gate, Phase, Ruling, State, Visit};

#[derive(Debug)]
pub(crate) enum Next<'f> {
    /// Put the files back to this tree.
    Restore(TreeId),
    SetUp,
    Enter(&'f Step),
    /// Go on with the visit to this step.
    Within(&'f Step, Move),
    /// Run the flow's own checks, outside any visit.
    Verify,
    /// Commit what a person changed between visits.
    Adopt,
    Stop(Status, String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Move {
    Prepare,
    /// Begin the attempt of this number, or go on with it.
    Attempt(u32),
    Ask,
    Judge,
    Conclude,
    Route,
}

pub(crate) fn next<'f>(flow: &'f Flow, state: &State) -> Next<'f> {
    if let Some(tree) = &state.restore {
        return Next::Restore(tree.clone());
    }
    if !state.ready {
        return Next::SetUp;
    }
    let unrouted = state.visits.last().filter(|_| state.heading.is_none());
    let Some(visit) = state.active().next().or(unrouted) else {
        return between_visits(flow, state);
    };
    flow.step(&visit.place.step)
        .map_or_else(|| gone(visit.place.step.as_str()), |step| within(step, visit, state))
}

fn within<'f>(step: &'f Step, visit: &Visit, state: &State) -> Next<'f> {
    let go = |next| Next::Within(step, next);
    let agent = step.agent_work();
    match (&visit.phase, &step.work) {
        (Phase::Preparing, _) => go(Move::Prepare),
        (Phase::Ended { .. }, _) => go(Move::Route),
        (_, StepWork::Approval(_)) => match &visit.gate.ruling {
            Ruling::Asking(question) => Next::Stop(Status::Paused, question.clone()),
            Ruling::Approved(_) | Ruling::Rejected(_) => go(Move::Conclude),
            _ => go(Move::Ask),
        },
        (Phase::Prepared, _) if visit.is_skipped() || agent.is_some_and(|work| work.lazy) => {
            go(Move::Judge)
        }
        (Phase::Prepared, _) => go(Move::Attempt(1)),
        // Whoever cannot remember its half-done work must not find it in the files.
        (Phase::Working { from }, _)
            if *from != state.tree && !agent.is_some_and(|work| work.agent.remembers()) =>
        {
            Next::Restore(from.clone())
        }
        (Phase::Working { .. }, _) => go(Move::Attempt(visit.attempts)),
        (Phase::Judging, _) => match &visit.gate.ruling {
            Ruling::Passed => go(Move::Conclude),
            Ruling::Failed(why) => after_failure(step, visit, state, why),
            _ => halt(&visit.gate).unwrap_or(go(Move::Judge)),
        },
    }
}

fn after_failure<'f>(step: &'f Step, visit: &Visit, state: &State, why: &str) -> Next<'f> {
    if !step.may_write() && state.tree != visit.before {
        return Next::Restore(visit.before.clone());
    }
    let allowed = match visit.forgiven {
        None if visit.is_skipped() => 0,
        forgiven => forgiven.unwrap_or_default() + step.attempts(),
    };
    if visit.attempts < allowed {
        return Next::Within(step, Move::Attempt(visit.attempts + 1));
    }
    let tries = match visit.attempts {
        0 => String::new(),
        attempts => format!(" after {}", text::count(attempts as usize, "attempt")),
    };
    Next::Stop(Status::Blocked, format!("step `{}` failed its checks{tries}\n\n{why}", step.id))
}

fn between_visits<'f>(flow: &'f Flow, state: &State) -> Next<'f> {
    let entry = Target::Step(flow.steps[0].id.clone());
    let (target, why) = state.heading.as_ref().map_or((&entry, ""), |(target, why)| (target, why));
    let uncommitted = state.tree != state.tip_tree;
    match (target, &state.gate.ruling) {
        (Target::Blocked, _) => Next::Stop(Status::Blocked, why.to_owned()),
        (Target::Step(id), _) if !uncommitted => {
            let Some(step) = flow.step(id) else { return gone(id.as_str()) };
            let visits = state.visits[state.forgiven..]
                .iter()
                .filter(|visit| visit.place.step == *id)
                .count();
            if visits < step.max_visits as usize {
                return Next::Enter(step);
            }
            let times = text::count(visits, "time");
            Next::Stop(
                Status::Blocked,
                format!("the run came to step `{id}` {times}, which is its `max_visits`"),
            )
        }
        (_, Ruling::Passed) if uncommitted => Next::Adopt,
        (_, Ruling::Passed) if flow.all_checks().next().is_none() => {
            Next::Stop(Status::Done, "every step ran; the flow has no checks".to_owned())
        }
        (_, Ruling::Passed) => Next::Stop(Status::Done, "every check passed".to_owned()),
        (_, Ruling::Failed(why)) => {
            let what = if uncommitted { "the changes made by hand" } else { "the final tree" };
            Next::Stop(Status::Blocked, format!("the flow's checks failed on {what}\n\n{why}"))
        }
        _ => halt(&state.gate).unwrap_or(Next::Verify),
    }
}

/// The stop that a ruling calls for wherever it is made.
fn halt(gate: &Gate) -> Option<Next<'static>> {
    match &gate.ruling {
        Ruling::Asking(question) => Some(Next::Stop(Status::Paused, question.clone())),
        Ruling::Undecided(why) => {
            Some(Next::Stop(Status::Error, format!("a check could not be judged\n\n{why}")))
        }
        _ => None,
    }
}

fn gone(step: &str) -> Next<'static> {
    let advice = "put it back and reload again, or rewind to another step";
    Next::Stop(
        Status::Error,
        format!("the run is at step `{step}`, which the reloaded flow does not have: {advice}"),
    )
}
