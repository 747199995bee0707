//! E-values: the winnings of bets that the candidate is worse than the reference.
//!
//! If it is no worse, no bet here gains on average, so winnings ever reach `x` with a chance of at
//! most `1/x` (Ville's inequality), whichever case is tried next and whenever the trials stop.

use std::iter::Sum;

/// Pairs in which both trials were judged, by which of the two passed.
#[derive(Clone, Copy, Default)]
pub(super) struct Pairs {
    pub(super) count: u32,
    pub(super) both: u32,
    /// Only the reference passed.
    pub(super) worse: u32,
    /// Only the candidate passed.
    pub(super) better: u32,
}

/// A way in which one case may have got worse, and the share of the stake that is put on it.
struct Fall {
    from: f64,
    to: f64,
    stake: f64,
}

const FALLS: [Fall; 3] = [
    Fall { from: 0.97, to: 0.03, stake: 0.3 },
    Fall { from: 0.7, to: 0.05, stake: 0.3 },
    Fall { from: 0.95, to: 0.45, stake: 0.4 },
];

impl Pairs {
    pub(super) fn add(&mut self, reference_passed: bool, candidate_passed: bool) {
        self.count += 1;
        match (reference_passed, candidate_passed) {
            (true, true) => self.both += 1,
            (true, false) => self.worse += 1,
            (false, true) => self.better += 1,
            (false, false) => {}
        }
    }

    pub(super) fn reference_passes(self) -> u32 {
        self.both + self.worse
    }

    pub(super) fn candidate_passes(self) -> u32 {
        self.both + self.better
    }

    /// Against one case: how much likelier its trials are after a fall than with both arms at the
    /// middle of that fall. At any shared rate the two arms' expected factors sum to 2, so their
    /// product is at most 1. Unlike a count of wins and losses, this can nearly quadruple a pair.
    pub(super) fn against_case(self) -> f64 {
        let winnings = |fall: &Fall| {
            let middle = fall.from.midpoint(fall.to);
            let reference =
                log_likelihood_ratio(self.reference_passes(), self.count, fall.from, middle);
            let candidate =
                log_likelihood_ratio(self.candidate_passes(), self.count, fall.to, middle);
            fall.stake * (reference + candidate).exp()
        };
        FALLS.iter().map(winnings).sum()
    }

    /// Against a suite: a bet on each pair whose trials differ. The stake is lower in a larger
    /// suite, which has the trials to show a smaller drop.
    pub(super) fn against_suite(self, cases: usize) -> f64 {
        let stake = (1.8 / (cases as f64).sqrt()).min(0.4);
        (f64::from(self.worse) * stake.ln_1p() + f64::from(self.better) * (-stake).ln_1p()).exp()
    }
}

impl Sum for Pairs {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, pairs| Self {
            count: sum.count + pairs.count,
            both: sum.both + pairs.both,
            worse: sum.worse + pairs.worse,
            better: sum.better + pairs.better,
        })
    }
}

/// The logarithm of how much likelier `passes` in `trials` is at `rate` than at `other`.
pub(super) fn log_likelihood_ratio(passes: u32, trials: u32, rate: f64, other: f64) -> f64 {
    f64::from(passes) * (rate / other).ln()
        + f64::from(trials - passes) * ((1.0 - rate) / (1.0 - other)).ln()
}
