//! The same number of trials for every case, all of which must pass.

use tackroom_core::Verdict;
use tackroom_core::text::count;

use super::trials::Trials;
use super::{Arm, CaseConclusion, Conclusion, Ticket};
use crate::{Outcome, Tally};

/// Round by round, so that an eval that is cut short has seen as many cases as it could.
pub(super) fn tickets(cases: usize, each: u32) -> Vec<Ticket> {
    (0..each)
        .flat_map(|index| (0..cases).map(move |case| Ticket { case, arm: Arm::Candidate, index }))
        .collect()
}

pub(super) fn conclude(trials: &Trials, each: u32) -> Conclusion {
    let conclude_case = |&tally: &Tally| {
        let verdict = if tally.passes < tally.trials {
            Verdict::Fail
        } else if tally.passes < each {
            Verdict::Error
        } else {
            Verdict::Pass
        };
        CaseConclusion { verdict, change: None, tally, before: None }
    };
    let cases: Vec<_> = trials.candidate().iter().map(conclude_case).collect();
    let suite = count(cases.len(), "case");
    let (outcome, reason) = match cases.iter().filter(|case| case.verdict == Verdict::Fail).count()
    {
        0 => trials.qualify(Outcome::Pass, format!("{suite} passed")),
        failed => trials.qualify(Outcome::Fail, format!("{failed} of {suite} failed")),
    };
    Conclusion { outcome, reason, cases, could_have_missed: None }
}
