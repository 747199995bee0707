//! What a case means for its eval's verdict.

use crate::{CaseReport, Change, Outcome};

/// The most pressing first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Regressed,
    Failed,
    Unjudged,
    Stale,
    /// It failed under a gate, which did not find that it got worse.
    Tolerated,
    Passed,
}

impl Standing {
    pub fn of(case: &CaseReport, is_gated: bool) -> Self {
        match case.verdict {
            _ if case.change == Some(Change::Regressed) => Self::Regressed,
            Outcome::Pass => Self::Passed,
            Outcome::Error | Outcome::Inconclusive => Self::Unjudged,
            Outcome::Stale => Self::Stale,
            Outcome::Fail if is_gated => Self::Tolerated,
            Outcome::Fail => Self::Failed,
        }
    }
}
