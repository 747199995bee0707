//! What a run does next, as a function of its flow and its state.

use tackroom_core::{Status, TreeId, text};

use crate::definition::{Call, Flow, Step, StepWork, Target};
use crate::state::{Gate, Phase, Ruling, State, Visit};

#[derive(Debug)]
pub(crate) enum Next<'f> {
    /// Put the files back to this tree.
    Restore(TreeId),
    SetUp,
    Enter(&'f Step),
    /// Go on with the visit to this step.
    Within(&'f Step, Move),
    /// Begin the attempts of these numbers, or go on with them, all at once.
    Attempt(Vec<(&'f Step, u32)>),
    /// Run the flow's own checks, outside any visit.
    Verify,
    /// Commit what a person changed between visits.
    Adopt,
    /// Hand this flow's result to the step that runs it.
    Return(&'f Flow),
    Stop(Status, String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Move {
    Prepare,
    /// Work out `for_each`.
    List,
    /// Begin the step's flow, for the next item if there is a list.
    Call,
    /// Gather what came of the steps or the flow inside it.
    Join,
    Ask,
    Deliver,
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
    let frame = state.frame();
    let Some(flow) = flow.called_by(frame.caller.as_ref()) else {
        return gone(frame.caller.as_ref().map_or("", |caller| caller.step.as_str()));
    };
    match state.latest(frame).filter(|_| frame.heading.is_none()) {
        None => between_visits(flow, state),
        Some(visit) => (flow.step(&visit.place.step))
            .map_or_else(|| gone(visit.place.step.as_str()), |step| within(step, visit, state)),
    }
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
        (Phase::Prepared | Phase::Working { .. }, StepWork::Parallel(branches)) => {
            together(branches, visit, state).unwrap_or(go(Move::Join))
        }
        (Phase::Prepared | Phase::Working { .. }, StepWork::Flow(call)) => go(in_turn(call, visit)),
        // What leaves the run has passed the checks that its final tree would have to.
        (Phase::Prepared, StepWork::Deliver) => match &state.frame().gate.ruling {
            ruling if *ruling == Ruling::Passed || !visit.delivers() => go(Move::Deliver),
            Ruling::Failed(why) => Next::Stop(
                Status::Blocked,
                format!("the flow's checks failed, so nothing was delivered\n\n{why}"),
            ),
            _ => halt(&state.frame().gate).unwrap_or(Next::Verify),
        },
        (Phase::Prepared, _) if visit.is_skipped() || agent.is_some_and(|work| work.lazy) => {
            go(Move::Judge)
        }
        (Phase::Prepared, _) if visit.merged_cleanly() => go(Move::Judge),
        (Phase::Prepared, _) => Next::Attempt(vec![(step, 1)]),
        // Whoever cannot remember its half-done work must not find it in the files.
        (Phase::Working { from }, _)
            if *from != state.tree && !agent.is_some_and(|work| work.agent.remembers()) =>
        {
            Next::Restore(from.clone())
        }
        (Phase::Working { .. }, _) => Next::Attempt(vec![(step, visit.attempts)]),
        (Phase::Judging, _) => match &visit.gate.ruling {
            Ruling::Passed => go(Move::Conclude),
            Ruling::Failed(why) => after_failure(step, visit, state, why),
            _ => halt(&visit.gate).unwrap_or(go(Move::Judge)),
        },
    }
}

/// What is next for the branches of `group`, unless all have ended.
///
/// They go in rounds, because checks and `prepare` need the workspace to themselves: all that are
/// due an attempt make it at once, and everything else happens in between. Files that changed are
/// put back only when every branch has been judged on them, since any might have seen or made that.
fn together<'f>(branches: &'f [Step], group: &Visit, state: &State) -> Option<Next<'f>> {
    let visits = state.family(&group.place);
    let is_new = |step: &&Step| visits.iter().all(|visit| visit.place.step != step.id);
    if let Some(step) = branches.iter().find(is_new) {
        return Some(Next::Enter(step));
    }
    // In the order of the visits, which is the one in which their questions are answered.
    let pending = visits.iter().filter(|visit| visit.ended_ok().is_none()).filter_map(|visit| {
        Some(within(branches.iter().find(|step| step.id == visit.place.step)?, visit, state))
    });
    let rank = |next: &Next<'_>| match next {
        Next::Stop(..) => 3,
        Next::Attempt(_) => 2,
        Next::Restore(_) => 1,
        _ => 0,
    };
    pending.reduce(|first, second| match (first, second) {
        (Next::Attempt(first), Next::Attempt(second)) => Next::Attempt([first, second].concat()),
        (first, second) => std::cmp::min_by_key(first, second, rank),
    })
}

/// The next move of a visit whose flow is not under way.
fn in_turn(call: &Call, visit: &Visit) -> Move {
    let due = match (&visit.items, &call.for_each) {
        (Some(items), _) => items.len(),
        (None, Some(_)) => return Move::List,
        (None, None) => 1,
    };
    if visit.returns.len() < due { Move::Call } else { Move::Join }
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
        return Next::Attempt(vec![(step, visit.attempts + 1)]);
    }
    let tries = match visit.attempts {
        0 => String::new(),
        attempts => format!(" after {}", text::count(attempts as usize, "attempt")),
    };
    Next::Stop(Status::Blocked, format!("step `{}` failed its checks{tries}\n\n{why}", step.id))
}

fn between_visits<'f>(flow: &'f Flow, state: &State) -> Next<'f> {
    let entry = Target::Step(flow.steps[0].id.clone());
    let frame = state.frame();
    let (target, why) = frame.heading.as_ref().map_or((&entry, ""), |(target, why)| (target, why));
    let uncommitted = state.tree != state.tip_tree;
    match (target, &frame.gate.ruling) {
        (Target::Blocked, _) => Next::Stop(Status::Blocked, why.to_owned()),
        (Target::Step(id), _) if !uncommitted => {
            let Some(step) = flow.step(id) else { return gone(id.as_str()) };
            let visits = state.visits[frame.first.max(frame.forgiven)..]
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
        (_, Ruling::Passed) if frame.caller.is_some() => Next::Return(flow),
        (_, Ruling::Passed) if let Some(delivery) = state.outdated_delivery() => Next::Stop(
            Status::Blocked,
            format!(
                "files changed after the work was {delivery}, and those changes are only on the run's branch"
            ),
        ),
        (_, Ruling::Passed) if flow.all_checks().next().is_none() => {
            Next::Stop(Status::Done, "every step ran; the flow has no checks".to_owned())
        }
        (_, Ruling::Passed) => Next::Stop(Status::Done, "every check passed".to_owned()),
        (_, Ruling::Failed(why)) => {
            let what = if uncommitted { "the changes made by hand" } else { "the final tree" };
            let checks = match frame.caller {
                Some(_) => format!("the checks of flow `{}`", flow.name),
                None => "the flow's checks".to_owned(),
            };
            Next::Stop(Status::Blocked, format!("{checks} failed on {what}\n\n{why}"))
        }
        _ => halt(&frame.gate).unwrap_or(Next::Verify),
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
