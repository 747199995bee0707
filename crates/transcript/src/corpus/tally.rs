//! Counts that add up: over a day, a conversation, a project or an agent.

use std::fmt;
use std::iter::Sum;
use std::ops::AddAssign;

use serde::{Serialize, Serializer};
use serde_json::json;
use tackroom_core::{Cost, Usage};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Tally {
    pub human_turns: u64,
    pub asides: u64,
    pub commands: u64,
    pub interrupts: u64,
    pub tool_calls: u64,
    /// Tool calls that failed, and turns that a provider's error ended.
    pub failures: u64,
    /// Tool calls that the person said no to.
    pub refusals: u64,
    /// How long the agent worked.
    #[serde(rename = "seconds", serialize_with = "seconds")]
    pub worked_ms: u64,
    #[serde(flatten)]
    pub spending: Spending,
    pub nested: Nested,
}

/// What stands only inside another record: a progress report, or a script's doings.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Nested {
    /// These and their tokens are part of the totals.
    pub requests: u64,
    pub tokens: u64,
    /// These are not.
    pub tool_calls: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Spending {
    pub requests: u64,
    #[serde(flatten)]
    pub usage: Usage,
    #[serde(flatten)]
    pub bill: Bill,
}

/// An estimate at list prices. One unlisted model makes the total unknown, but not the rest.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Bill {
    pub priced_usd: f64,
    pub unpriced_requests: u64,
}

impl Bill {
    pub fn usd(self) -> Option<f64> {
        (self.unpriced_requests == 0).then_some(self.priced_usd)
    }
}

/// With a `+` if some of it has no list price.
impl fmt::Display for Bill {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.usd() {
            Some(usd) if usd > 0.0 && usd < 0.005 => f.write_str("<$0.01"),
            Some(usd) => write!(f, "${usd:.2}"),
            None if self.priced_usd > 0.0 => write!(f, "${:.2}+", self.priced_usd),
            None => f.write_str("unknown"),
        }
    }
}

impl Serialize for Bill {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        json!({
            "cost_usd": self.usd(),
            "cost_is_estimate": true,
            "priced_usd": self.priced_usd,
            "unpriced_requests": self.unpriced_requests,
        })
        .serialize(serializer)
    }
}

impl Spending {
    pub(super) fn of_one(usage: Usage, cost: Cost) -> Self {
        let (priced_usd, unpriced_requests) = cost.usd().map_or((0.0, 1), |usd| (usd, 0));
        Self { requests: 1, usage, bill: Bill { priced_usd, unpriced_requests } }
    }

    pub fn tokens(&self) -> u64 {
        self.usage.input + self.usage.output + self.usage.cache_read + self.usage.cache_write
    }
}

impl AddAssign for Spending {
    fn add_assign(&mut self, other: Self) {
        self.requests += other.requests;
        self.usage += other.usage;
        self.bill.priced_usd += other.bill.priced_usd;
        self.bill.unpriced_requests += other.bill.unpriced_requests;
    }
}

impl AddAssign for Tally {
    fn add_assign(&mut self, other: Self) {
        self.human_turns += other.human_turns;
        self.asides += other.asides;
        self.commands += other.commands;
        self.interrupts += other.interrupts;
        self.tool_calls += other.tool_calls;
        self.failures += other.failures;
        self.refusals += other.refusals;
        self.worked_ms += other.worked_ms;
        self.spending += other.spending;
        self.nested.requests += other.nested.requests;
        self.nested.tokens += other.nested.tokens;
        self.nested.tool_calls += other.nested.tool_calls;
    }
}

impl Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        let mut total = Self::default();
        tallies.for_each(|tally| total += tally);
        total
    }
}

fn seconds<S: Serializer>(ms: &u64, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_f64(*ms as f64 / 1000.0)
}
