//! A run whose model calls go through a gateway, to be recorded or replayed.

use std::borrow::Cow;

use tackroom_agent::{NamedAgent, Outcome};
use tackroom_core::{Activity, Reply, Status};
use tackroom_tape::{Caller, Tap};

use super::Rig;
use super::driver::Driver;
use super::error::Halt;
use crate::definition::Step;
use crate::state::Ruling;

/// The reply that a case tests.
#[derive(Clone, Copy)]
pub(super) struct Decided<'a> {
    pub(super) step: &'a Step,
    /// Whether it ended the attempt, so that the step's output schema applies.
    pub(super) is_an_answer: bool,
}

impl Rig {
    /// `agent`, calling through the gateway if there is one.
    pub fn routed<'a>(&self, agent: &'a NamedAgent, caller: Caller) -> Cow<'a, NamedAgent> {
        match &self.tap {
            Some(tap) => Cow::Owned(agent.through(tap.via(caller))),
            None => Cow::Borrowed(agent),
        }
    }
}

impl<'a> Driver<'a> {
    /// Commits differ from run to run, and a tape knows them by their order.
    pub(super) fn name_commits(&self) {
        if let Some(tap) = &self.rig.tap {
            [&self.state().start.base, &self.state().tip].into_iter().for_each(|id| tap.commit(id));
        }
    }

    /// The attempt's reply, if it made the decision that a case tests. The gateway has refused the
    /// agent's next request, which is no failure of the agent's.
    pub(super) fn decision(&mut self, step: &'a Step, outcome: Option<&Outcome>) -> Option<Reply> {
        let text = self.rig.tap.as_ref()?.last_words(&self.visit(step).place)?;
        let (reply, is_an_answer) = match outcome? {
            Outcome::Stopped => return None,
            Outcome::Replied(reply) if reply.failure.is_none() => (reply.clone(), true),
            _ => (Reply { text, ..Reply::default() }, false),
        };
        self.decided = Some(Decided { step, is_an_answer });
        Some(reply)
    }

    /// Ends the run with the case's checks alone.
    pub(super) async fn grade_decision(&mut self) -> Result<(), Halt> {
        self.judge(None).await?;
        Err(match self.state().frame().gate.ruling.clone() {
            Ruling::Passed => Halt::Stop(Status::Done, String::new()),
            Ruling::Failed(reason) => Halt::Stop(Status::Blocked, reason),
            Ruling::Undecided(reason) => Halt::error(reason),
            _ => Halt::error("the case's checks came to no verdict"),
        })
    }

    /// What the agent that decided did, without the turns that were played before that.
    pub(super) fn since_the_tape(&self, decided: Decided<'a>) -> Vec<Activity> {
        let mut trace = self.visit(decided.step).trace.clone();
        let earlier = self.rig.tap.as_ref().map(Tap::earlier_calls);
        let was_played = |activity: &Activity| matches!(activity, Activity::ToolResult(result) if earlier.is_some_and(|ids| ids.contains(&result.id)));
        let end = trace.iter().rposition(was_played).map_or(0, |last| last + 1);
        let opening = trace.drain(..end).filter(|it| matches!(it, Activity::Session { .. }));
        Vec::from_iter(opening).into_iter().chain(trace).collect()
    }
}
