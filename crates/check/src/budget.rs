//! The checks `max_cost_usd`, `max_seconds` and `max_turns`.

use tackroom_core::{Activity, Cost, text};

use crate::ruling::{Objection, Ruling};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Budget {
    CostUsd(f64),
    Seconds(f64),
    Turns(u32),
}

/// Far below any price, and far above what adding prices up can get wrong.
const ROUNDING_USD: f64 = 1e-9;

impl Budget {
    pub(crate) fn rule(self, trace: &[Activity], seconds: f64) -> Ruling {
        let spends = || trace.iter().filter_map(Activity::spend);
        let unreported = || !trace.is_empty() && spends().next().is_none();
        let (over, log, unknown) = match self {
            Self::Seconds(limit) => (seconds > limit, format!("{seconds:.1} s of {limit} s"), None),
            Self::CostUsd(limit) => {
                let priced = spends().map(|spend| spend.cost).filter(|cost| cost.usd().is_some());
                let cost: Cost = priced.sum();
                let unknown = unreported() || spends().any(|spend| spend.cost == Cost::Unknown);
                let why = "The cost is unknown, so `max_cost_usd` cannot be judged. Give the model \
                           a `price`, or a `command` agent a `cost_usd`.";
                let over = cost.usd().is_some_and(|usd| usd > limit + ROUNDING_USD);
                (over, format!("{cost} of {}", Cost::Known(limit)), unknown.then_some(why))
            }
            Self::Turns(limit) => {
                let turns: usize = spends().map(|spend| spend.calls as usize).sum();
                let why = "The agent does not report its model calls, so `max_turns` cannot be \
                           judged. Use `max_seconds`.";
                let log = format!("{} of {limit}", text::count(turns, "turn"));
                (
                    turns > limit as usize,
                    log,
                    (unreported() || crate::trace::is_opaque(trace)).then_some(why),
                )
            }
        };
        match (over, unknown) {
            (true, _) => Err(Objection::Fail(format!("Over budget: {log}."))),
            (false, Some(why)) => Err(Objection::Error(why.to_owned())),
            (false, None) => Ok(log),
        }
    }
}
