//! Which limits apply to a step, and how much of each is left.

use std::time::Duration;

use tackroom_check::{Budget, Check};
use tackroom_core::Status;

use super::driver::Driver;
use super::error::Halt;
use crate::Limits;
use crate::definition::Step;
use crate::state::{Frame, Used};

/// One limit, against what has been used so far.
#[derive(Clone, Debug)]
pub(super) struct Bound {
    budget: Budget,
    used: Used,
    /// Whose limit it is, for messages.
    owner: String,
    /// A check's budget stops the agent, and leaves it to the check to say so.
    pub(super) is_check: bool,
}

impl Bound {
    /// What is left, in the limit's own unit. Below zero once it is passed.
    fn left(&self) -> Option<f64> {
        match self.budget {
            Budget::CostUsd(usd) => Some(usd - self.used.cost.usd()?),
            Budget::Seconds(seconds) => Some(seconds - self.used.seconds()),
            Budget::Turns(turns) => Some(f64::from(turns) - f64::from(self.used.turns)),
        }
    }

    pub(super) fn halt(&self) -> Halt {
        let (owner, used) = (&self.owner, &self.used);
        let advice = "Raise it, and resume with `--reload`.";
        let (limit, so_far) = match self.budget {
            Budget::CostUsd(_) if self.left().is_none() => {
                return Halt::error(format!(
                    "{owner} has a cost limit, but what a model call cost is unknown: \
                     give the model or agent a `price`, or a `command` agent a `cost_usd`"
                ));
            }
            Budget::CostUsd(usd) => (format!("cost limit of ${usd}"), used.cost.to_string()),
            Budget::Seconds(seconds) => {
                (format!("time limit of {seconds} seconds"), format!("{:.1}", used.seconds()))
            }
            Budget::Turns(turns) => (format!("limit of {turns} turns"), used.turns.to_string()),
        };
        Halt::Stop(
            Status::Blocked,
            format!("{owner} reached its {limit}, having used {so_far}. {advice}"),
        )
    }
}

/// All the limits on the work at hand.
#[derive(Debug)]
pub(super) struct Bounds(Vec<Bound>);

impl Bounds {
    /// A limit that has been passed, or that cannot be kept because a cost is unknown.
    pub(super) fn passed(&self, by_agent: bool) -> Option<&Bound> {
        self.on(by_agent).find(|bound| bound.left().is_none_or(|left| left < 0.0))
    }

    /// Whether `check` is a budget that has been passed.
    pub(super) fn has_passed(&self, check: &Check) -> bool {
        let is_it = |bound: &&Bound| bound.is_check && Some(bound.budget) == check.budget();
        self.0.iter().filter(is_it).any(|bound| bound.left().is_none_or(|left| left < 0.0))
    }

    /// A limit that leaves no room to begin anything.
    pub(super) fn used_up(&self, by_agent: bool) -> Option<&Bound> {
        self.on(by_agent).find(|bound| bound.left().is_none_or(|left| left <= 0.0))
    }

    /// Money and turns hold back only an agent.
    fn on(&self, agent: bool) -> impl Iterator<Item = &Bound> {
        self.0.iter().filter(move |bound| agent || matches!(bound.budget, Budget::Seconds(_)))
    }

    /// The cost limit with the least left, and how much that is.
    pub(super) fn money(&self) -> Option<(&Bound, f64)> {
        self.tightest(|bound| matches!(bound.budget, Budget::CostUsd(_)))
    }

    /// The time limit with the least left, and how long that is.
    pub(super) fn time(&self) -> Option<(&Bound, Duration)> {
        let (bound, seconds) = self.tightest(|bound| matches!(bound.budget, Budget::Seconds(_)))?;
        Some((bound, Duration::try_from_secs_f64(seconds).unwrap_or_default()))
    }

    fn tightest(&self, wanted: impl Fn(&&Bound) -> bool) -> Option<(&Bound, f64)> {
        let left = self.0.iter().filter(wanted).filter_map(|bound| Some((bound, bound.left()?)));
        left.min_by(|(_, a), (_, b)| a.total_cmp(b))
    }
}

impl<'a> Driver<'a> {
    /// `step` and the steps that it is inside, from the outermost. With none, those that the
    /// innermost flow is inside.
    fn lineage(&self, step: Option<&Step>) -> Vec<&'a Step> {
        let caller = self.state().frame().caller.as_ref().map(|caller| &caller.step);
        step.map(|step| &step.id).or(caller).map(|id| self.flow.path_to(id)).unwrap_or_default()
    }

    pub(super) fn limits(&self, step: Option<&Step>) -> Limits {
        self.lineage(step).iter().fold(self.rig.limits, |outer, step| step.limits.within(outer))
    }

    /// Those of the run, and of every step and flow from there down to `step`.
    pub(super) fn bounds(&self, step: Option<&Step>) -> Bounds {
        let (state, unrecorded) = (self.state(), self.run.journal.unrecorded());
        let mut bounds = Vec::new();
        let mut add = |owner: &str, mut used: Used, budgets: Vec<Budget>, is_check| {
            used.worked_ms += unrecorded.as_millis() as u64;
            let bound = |budget| Bound { budget, used, owner: owner.to_owned(), is_check };
            bounds.extend(budgets.into_iter().map(bound));
        };
        add("the run", state.used, of_limits(self.rig.limits.of_run()), false);
        add("the run", state.used, of_checks(&self.flow.checks), true);
        add("the run", state.used, of_checks(&self.flow.grading.checks), true);
        for holder in self.lineage(step) {
            let owner = format!("step `{}`", holder.id);
            let visit =
                state.visits_to(&holder.id).next_back().filter(|it| it.ended_ok().is_none());
            let used = visit.map(|visit| visit.used).unwrap_or_default();
            let is_at_hand = step.is_some_and(|step| step.id == holder.id);
            add(&owner, used, of_limits(holder.limits), false);
            // The checks of a step further out do not run until all inside it has ended.
            add(&owner, used, of_checks(&holder.checks), is_at_hand);
            if let Some(call) = holder.call().filter(|_| !is_at_hand) {
                let is_its =
                    |frame: &&Frame| frame.caller.as_ref().is_some_and(|it| it.step == holder.id);
                let used = state.frames.iter().find(is_its).map(|frame| frame.used);
                let owner = format!("flow `{}`", call.flow.name);
                add(&owner, used.unwrap_or_default(), of_checks(&call.flow.checks), true);
            }
        }
        Bounds(bounds)
    }

    /// Under a cost limit, an agent whose cost cannot be known must not start.
    pub(super) fn check_price(&self, step: &Step) -> Result<(), Halt> {
        let limited = self.bounds(Some(step)).money().is_some();
        let Some(work) = step.agent_work().filter(|_| limited) else { return Ok(()) };
        let unknown = |how| {
            Halt::error(format!(
                "step `{}` has a cost limit, but the cost of agent `{}` is unknown: {how}",
                step.id, work.agent.name
            ))
        };
        work.agent.priced().map_err(unknown)
    }

    /// Waits for work that is not an attempt, unless time runs out or a person interrupts.
    /// Once time has run out it no longer applies, so that a fix by hand can still be judged.
    pub(super) async fn bounded<T>(
        &self,
        step: Option<&'a Step>,
        work: impl Future<Output = T>,
    ) -> Result<T, Halt> {
        let left = self.bounds(step).time().map(|(_, left)| left).filter(|left| !left.is_zero());
        let timed = tokio::time::timeout(left.unwrap_or(Duration::MAX), work);
        match self.interrupt.run_until_cancelled(timed).await {
            Some(Ok(done)) => Ok(done),
            Some(Err(_)) => Err(self
                .bounds(step)
                .time()
                .map_or_else(Halt::interrupted, |(bound, _)| bound.halt())),
            None => Err(Halt::interrupted()),
        }
    }
}

fn of_limits(limits: Limits) -> Vec<Budget> {
    let cost = limits.cost_usd.map(|usd| Budget::CostUsd(usd.0));
    cost.into_iter().chain(limits.seconds.map(|seconds| Budget::Seconds(seconds.0))).collect()
}

fn of_checks(checks: &[Check]) -> Vec<Budget> {
    checks.iter().filter_map(Check::budget).collect()
}
