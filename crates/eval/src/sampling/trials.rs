//! The trials made so far, and the rule for errors and stops that every plan shares.

use tackroom_core::Verdict;
use tackroom_core::text::count;

use super::{Arm, Ticket};
use crate::{Outcome, Tally};

pub(super) struct Trials {
    candidate: Vec<Tally>,
    reference: Vec<Tally>,
    /// The candidate's first trial of each case: the only ones that no result called for.
    first: Vec<Option<Verdict>>,
    stopped: bool,
}

impl Trials {
    pub(super) fn new(cases: usize) -> Self {
        let untried = vec![Tally::default(); cases];
        let first = vec![None; cases];
        Self { candidate: untried.clone(), reference: untried, first, stopped: false }
    }

    pub(super) async fn run(
        &mut self,
        batch: Vec<Ticket>,
        try_all: &mut impl AsyncFnMut(Vec<Ticket>) -> Vec<Option<Verdict>>,
    ) -> Vec<(Ticket, Option<Verdict>)> {
        let mut verdicts = try_all(batch.clone()).await;
        verdicts.resize(batch.len(), None);
        let results: Vec<_> = batch.into_iter().zip(verdicts).collect();
        for &(ticket, verdict) in &results {
            let tally = match ticket.arm {
                Arm::Candidate => &mut self.candidate[ticket.case],
                Arm::Reference => &mut self.reference[ticket.case],
            };
            match verdict {
                None => self.stopped = true,
                Some(verdict) => tally.count(verdict),
            }
            if (ticket.arm, ticket.index) == (Arm::Candidate, 0) {
                self.first[ticket.case] = verdict;
            }
        }
        results
    }

    pub(super) fn candidate(&self) -> &[Tally] {
        &self.candidate
    }

    pub(super) fn reference(&self) -> &[Tally] {
        &self.reference
    }

    pub(super) fn passed_first_time(&self, case: usize) -> bool {
        self.first[case] == Some(Verdict::Pass)
    }

    pub(super) fn stopped(&self) -> bool {
        self.stopped
    }

    /// A failure stands whatever else went wrong. Any other finding gives way to an error or a stop.
    pub(super) fn qualify(&self, outcome: Outcome, finding: String) -> (Outcome, String) {
        let errors: usize =
            self.candidate.iter().chain(&self.reference).map(|tally| tally.errors as usize).sum();
        let unjudged = format!("{} could not be judged", count(errors, "trial"));
        let trouble = match (errors, self.stopped) {
            (0, false) => return (outcome, finding),
            (0, true) => "the eval was stopped before it finished".to_owned(),
            (_, false) => unjudged,
            (_, true) => format!("{unjudged}, and the eval was stopped before it finished"),
        };
        match outcome {
            Outcome::Fail => (Outcome::Fail, format!("{finding}; {trouble}")),
            _ => (Outcome::Error, trouble),
        }
    }
}

/// Whether a case errs so often that more trials would be wasted on it.
pub(super) fn mostly_errs(judged: u32, errors: u32) -> bool {
    errors >= judged + 2
}
