//! One trial a case against a saved baseline, with reruns that tell a failure from noise.

use tackroom_core::Verdict;
use tackroom_core::text::count;

use super::blind_spot::{self, Sample};
use super::evidence::log_likelihood_ratio;
use super::trials::{Trials, mostly_errs};
use super::{Arm, CaseConclusion, Conclusion, RISK, Ticket};
use crate::{Change, Outcome, Tally};

/// The rate expected of a case of which nothing is known.
const WARY_RATE: f64 = 0.6;
/// No case is given more patience than one that passes half the time.
const LOWEST_RATE: f64 = 0.5;
/// A case that has passed is let go once the evidence against it is below this.
const DOUBT: f64 = 1.5;

/// Room for the longest streak of failures, and for as many passes or errors among them.
pub(super) fn most_trials(cases: usize) -> u32 {
    2 * streak(LOWEST_RATE, cases)
}

/// A saved rate may be luck, and the larger the suite, the luckier its luckiest case. So it is read
/// as if some more trials had passed at the wary rate: 7 in a suite of 20, and 14 in one of 1,000.
fn expected_rate(then: Tally, cases: usize) -> f64 {
    let extra = 2.0 + 1.7 * (cases as f64).ln();
    (f64::from(then.passes) + WARY_RATE * extra) / (f64::from(then.trials) + extra)
}

/// How many failures in a row are too many to be chance, in a suite of cases that pass at `rate`.
fn streak(rate: f64, cases: usize) -> u32 {
    ((RISK / cases as f64).ln() / (1.0 - rate).ln()).ceil() as u32
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Standing {
    Undecided,
    Sound,
    /// It passes, but clearly less often than it did.
    Fallen,
    NeverPasses,
}

pub(super) struct Reruns {
    before: Vec<Option<Tally>>,
    /// The cases of the last batch.
    open: Vec<usize>,
}

impl Reruns {
    pub(super) fn new(before: &[Option<Tally>], cases: usize) -> Self {
        // The baseline is a file that people edit.
        let possible = |tally: Tally| Tally { passes: tally.passes.min(tally.trials), ..tally };
        let before = (0..cases).map(|case| before.get(case)?.map(possible)).collect();
        Self { before, open: (0..cases).collect() }
    }

    pub(super) fn next(&mut self, trials: &Trials) -> Option<Vec<Ticket>> {
        let most = most_trials(self.before.len());
        let ticket = |&case: &usize| {
            let now = trials.candidate()[case];
            let index = now.trials + now.errors;
            let worth_a_rerun = self.standing(case, now) == Standing::Undecided
                && index < most
                && !mostly_errs(now.trials, now.errors);
            (index == 0 || worth_a_rerun).then_some(Ticket { case, arm: Arm::Candidate, index })
        };
        let batch: Vec<_> = self.open.iter().filter_map(ticket).collect();
        self.open = batch.iter().map(|ticket| ticket.case).collect();
        (!batch.is_empty() && !trials.stopped()).then_some(batch)
    }

    fn standing(&self, case: usize, now: Tally) -> Standing {
        if now.passes == now.trials {
            return Standing::Sound;
        }
        let cases = self.before.len();
        let then = self.before[case].unwrap_or_default();
        let rate = expected_rate(then, cases);
        if now.passes == 0 {
            let failed_already = if then.passes == 0 { then.trials } else { 0 };
            let enough = streak(rate.max(LOWEST_RATE), cases).saturating_sub(failed_already).max(2);
            return if now.trials < enough { Standing::Undecided } else { Standing::NeverPasses };
        }
        let evidence = log_likelihood_ratio(now.passes, now.trials, rate / 2.0, rate).exp();
        if then.passes == 0 || evidence < DOUBT {
            Standing::Sound
        } else if evidence >= cases as f64 / RISK {
            Standing::Fallen
        } else {
            Standing::Undecided
        }
    }

    fn conclude_case(&self, case: usize, now: Tally) -> CaseConclusion {
        let before = self.before[case];
        let then = before.unwrap_or_default();
        let used_up = now.trials >= most_trials(self.before.len());
        let (verdict, change) = match self.standing(case, now) {
            Standing::NeverPasses if then.trials == 0 => (Verdict::Fail, None),
            Standing::NeverPasses if then.passes < then.trials - then.passes => {
                (Verdict::Fail, Some(Change::StillFailing))
            }
            Standing::NeverPasses | Standing::Fallen => (Verdict::Fail, Some(Change::Regressed)),
            Standing::Undecided if !used_up => (Verdict::Error, None),
            _ if now.errors > 0 || now.trials == 0 => (Verdict::Error, None),
            _ if now.passes < now.trials => (Verdict::Pass, Some(Change::Flaky)),
            _ if then.trials > 0 && then.passes == 0 => (Verdict::Pass, Some(Change::Improved)),
            _ => (Verdict::Pass, None),
        };
        let change = if before.is_none() { Some(Change::New) } else { change };
        CaseConclusion { verdict, change, tally: now, before }
    }

    pub(super) fn conclude(&self, trials: &Trials) -> Conclusion {
        let tallies = trials.candidate().iter().enumerate();
        let cases: Vec<_> = tallies.map(|(case, &now)| self.conclude_case(case, now)).collect();
        let changed = |change| cases.iter().filter(|case| case.change == Some(change)).count();
        let failed = cases.iter().filter(|case| case.verdict == Verdict::Fail).count();
        let suite = count(cases.len(), "case");
        let (outcome, finding) = match (failed, changed(Change::Regressed), changed(Change::Flaky))
        {
            (0, _, 0) => (Outcome::Pass, format!("{suite} passed")),
            (0, _, flaky) => (Outcome::Pass, format!("{suite} passed, {flaky} only on a rerun")),
            (_, 0, _) => (Outcome::Fail, format!("{failed} of {suite} failed")),
            (_, regressed, _) => (
                Outcome::Fail,
                format!("{failed} of {suite} failed, and {regressed} regressed since the baseline"),
            ),
        };
        let (outcome, reason) = trials.qualify(outcome, finding);
        let could_have_missed =
            (outcome == Outcome::Pass).then(|| self.blind_spot(trials)).flatten();
        Conclusion { outcome, reason, cases, could_have_missed }
    }

    fn blind_spot(&self, trials: &Trials) -> Option<String> {
        let mut compared = Vec::new();
        let (mut passed_then, mut passed_now) = (0.0, 0.0);
        for (case, (&then, &now)) in self.before.iter().zip(trials.candidate()).enumerate() {
            let Some(then) = then.filter(|then| then.trials > 0) else { continue };
            compared.push((then, now));
            passed_then += Sample::new(then.passes, then.trials).rate;
            passed_now += f64::from(trials.passed_first_time(case));
        }
        let size = compared.len() as f64;
        let fewest = compared.iter().map(|(then, _)| then.trials).min()?;
        let then = Sample { rate: passed_then / size, trials: size * f64::from(fewest) };
        blind_spot::describe(&compared, (then, Sample { rate: passed_now / size, trials: size }))
    }
}
