//! The money and time that a run or a step may use.

use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

const DEFAULT_SECONDS: f64 = 2.0 * 3600.0;
const DEFAULT_IDLE_SECONDS: f64 = 900.0;
const DEFAULT_CHECK_SECONDS: f64 = 1800.0;
const DEFAULT_OUTAGE_SECONDS: f64 = 6.0 * 3600.0;

/// In `tackroom.yaml` they bound a run. On a step they bound each visit, within the run's bounds.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Limits {
    /// US dollars. No limit by default.
    pub(crate) cost_usd: Option<Amount>,
    /// Working time. A run gets 7200 by default.
    pub(crate) seconds: Option<Amount>,
    /// How long an agent or a `run` step may be silent. 900 by default.
    idle_seconds: Option<Amount>,
    /// How long one check, `prepare` or `setup` may take. 1800 by default.
    check_seconds: Option<Amount>,
    /// How long to wait out one outage of a provider. 21600 by default.
    outage_seconds: Option<Amount>,
}

impl Limits {
    /// These, with the run's default for working time.
    pub(crate) fn of_run(self) -> Self {
        Self { seconds: self.seconds.or(Some(Amount(DEFAULT_SECONDS))), ..self }
    }

    /// A step's limits, with the run's clocks where it sets none of its own.
    pub(crate) fn within(self, run: Self) -> Self {
        Self {
            idle_seconds: self.idle_seconds.or(run.idle_seconds),
            check_seconds: self.check_seconds.or(run.check_seconds),
            outage_seconds: self.outage_seconds.or(run.outage_seconds),
            ..self
        }
    }

    pub(crate) fn idle(self) -> Duration {
        duration(self.idle_seconds, DEFAULT_IDLE_SECONDS)
    }

    pub(crate) fn check(self) -> Duration {
        duration(self.check_seconds, DEFAULT_CHECK_SECONDS)
    }

    pub(crate) fn outage(self) -> Duration {
        duration(self.outage_seconds, DEFAULT_OUTAGE_SECONDS)
    }
}

fn duration(given: Option<Amount>, default: f64) -> Duration {
    Duration::from_secs_f64(given.map_or(default, |amount| amount.0))
}

/// A number above zero.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(inline)]
pub(crate) struct Amount(pub(crate) f64);

impl TryFrom<f64> for Amount {
    type Error = &'static str;

    fn try_from(amount: f64) -> Result<Self, Self::Error> {
        let sound = amount > 0.0 && amount <= 1e9;
        sound.then_some(Self(amount)).ok_or("a limit must be above 0, and at most 1000000000")
    }
}
