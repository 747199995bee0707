//! The sequential gate: pairs of trials, one in each arm, spent where there is doubt.
//!
//! Only the two bars decide that something regressed, and they hold under any choice of trials.
//! The other constants trade cost against power, and were chosen by simulation.

use tackroom_core::Verdict;
use tackroom_core::text::count;

use super::blind_spot::{self, Sample};
use super::evidence::Pairs;
use super::trials::{Trials, mostly_errs};
use super::{Arm, CaseConclusion, Conclusion, RISK, Ticket, runs};
use crate::{Change, Outcome};

/// Pairs that every case gets.
pub(super) const SCREEN: u32 = 2;
/// Pairs in which the reference must fail before a case is said to have improved.
const PATIENCE: u32 = 5;
/// The evidence that earns a case another pair, and the suite another round.
const FAILING_DOUBT: Doubt = Doubt { at_first: 0.01, growth: 1.15 };
const SLIPPING_DOUBT: Doubt = Doubt { at_first: 0.2, growth: 1.25 };
const SUITE_DOUBT: Doubt = Doubt { at_first: 1.5, growth: 1.2 };
/// The share of a bar that is too much evidence for a pass when the cap is reached.
const UNSETTLED: f64 = 0.125;
const SUITE_BAR: f64 = 1.0 / RISK;

/// A level that rises with each look, so that evidence which stands still stops costing runs.
struct Doubt {
    at_first: f64,
    growth: f64,
}

impl Doubt {
    fn after(&self, looks: u32) -> f64 {
        self.at_first * self.growth.powf(f64::from(looks))
    }
}

/// The cases share one risk, so that the chance of naming any of them wrongly is at most that.
fn case_bar(cases: usize) -> f64 {
    cases as f64 / RISK
}

/// Enough for a small suite to settle a noisy case, and for any suite to name all its cases.
pub(super) fn default_cap(cases: usize) -> u32 {
    let mut broken = Pairs::default();
    while broken.against_case() < case_bar(cases) {
        broken.add(true, false);
    }
    runs(cases, 16).saturating_add(80).max(runs(cases, 2 * (broken.count + 1)))
}

#[derive(Clone, Copy, Default)]
struct Case {
    issued: u32,
    pairs: Pairs,
    regressed: bool,
}

impl Case {
    fn is_open(&self) -> bool {
        !self.regressed && !mostly_errs(self.pairs.count, self.issued - self.pairs.count)
    }

    fn may_have_fallen(&self) -> bool {
        let Pairs { count, worse, better, .. } = self.pairs;
        // Bad luck in the reference arm can hide a real fall for a while, so a case that mostly
        // fails now is followed on less evidence.
        let doubt = if 2 * self.pairs.candidate_passes() <= count {
            FAILING_DOUBT
        } else if worse > better {
            SLIPPING_DOUBT
        } else {
            return false;
        };
        self.pairs.against_case() >= doubt.after(count)
    }

    fn is_suspect(&self) -> bool {
        let may_have_improved = self.pairs.reference_passes() == 0 && self.pairs.count < PATIENCE;
        self.is_open() && (self.may_have_fallen() || may_have_improved)
    }
}

pub(super) struct Gate {
    cases: Vec<Case>,
    cap: u32,
    pairs_left: usize,
    /// The cases of the last batch. No other can have become a suspect.
    last_tried: Vec<usize>,
    /// Rounds in which every open case had a pair.
    rounds: u32,
    last_was_round: bool,
    pooled: Pairs,
    /// The pairs of those rounds alone, which weigh the cases alike.
    balanced: Pairs,
    suite_fell: bool,
}

impl Gate {
    pub(super) fn new(cases: usize, cap: u32) -> Self {
        Self {
            cases: vec![Case::default(); cases],
            cap,
            pairs_left: cap as usize / 2,
            last_tried: Vec::new(),
            rounds: 0,
            last_was_round: false,
            pooled: Pairs::default(),
            balanced: Pairs::default(),
            suite_fell: false,
        }
    }

    pub(super) fn next(&mut self, trials: &Trials) -> Option<Vec<Ticket>> {
        if trials.stopped() {
            return None;
        }
        let mut chosen = self.suspects();
        self.last_was_round = chosen.is_empty();
        let mut each = 1;
        if self.last_was_round {
            chosen = (0..self.cases.len()).filter(|&case| self.cases[case].is_open()).collect();
            if self.rounds == 0 {
                each = SCREEN;
            } else if chosen.len() > self.pairs_left || !self.calls_for_a_round() {
                return None;
            }
            self.rounds += each;
        }
        chosen.truncate(self.pairs_left);
        let batch: Vec<_> =
            (0..each).flat_map(|_| &chosen).flat_map(|&case| self.issue(case)).collect();
        self.last_tried = chosen;
        (!batch.is_empty()).then_some(batch)
    }

    /// Worst first, in case the cap leaves no room for them all.
    fn suspects(&self) -> Vec<usize> {
        let suspects = self.last_tried.iter().filter(|&&case| self.cases[case].is_suspect());
        let mut ranked: Vec<_> =
            suspects.map(|&case| (self.cases[case].pairs.against_case(), case)).collect();
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        ranked.into_iter().map(|(_, case)| case).collect()
    }

    /// Whether the cases that are not yet named look worse together, though not clearly.
    fn calls_for_a_round(&self) -> bool {
        let unnamed: Pairs = self.cases.iter().filter(|c| !c.regressed).map(|c| c.pairs).sum();
        let doubt = SUITE_DOUBT.after(self.rounds - SCREEN);
        (doubt..SUITE_BAR).contains(&unnamed.against_suite(self.cases.len()))
    }

    /// The arms take turns to go first, so that a warm cache or a busy machine favours neither.
    fn issue(&mut self, case: usize) -> [Ticket; 2] {
        let index = self.cases[case].issued;
        self.cases[case].issued += 1;
        self.pairs_left -= 1;
        let mut arms = [Arm::Reference, Arm::Candidate];
        arms.rotate_left(index as usize % 2);
        arms.map(|arm| Ticket { case, arm, index })
    }

    pub(super) fn record(&mut self, results: &[(Ticket, Option<Verdict>)]) {
        let passed = |verdict: Option<Verdict>| {
            verdict.filter(|verdict| *verdict != Verdict::Error).map(|v| v == Verdict::Pass)
        };
        let bar = case_bar(self.cases.len());
        for &[(ticket, first), (_, second)] in results.as_chunks().0 {
            let (Some(first), Some(second)) = (passed(first), passed(second)) else { continue };
            let (reference, candidate) = match ticket.arm {
                Arm::Reference => (first, second),
                Arm::Candidate => (second, first),
            };
            let case = &mut self.cases[ticket.case];
            case.pairs.add(reference, candidate);
            case.regressed |= case.pairs.against_case() >= bar;
            self.pooled.add(reference, candidate);
            if self.last_was_round {
                self.balanced.add(reference, candidate);
            }
        }
        self.suite_fell |= self.pooled.against_suite(self.cases.len()) >= SUITE_BAR;
    }

    /// A suspect that the cap, errors or a stop left with too much against it to pass.
    fn is_unsettled(&self, case: &Case) -> bool {
        !case.regressed
            && case.may_have_fallen()
            && (case.pairs.candidate_passes() == 0
                || case.pairs.against_case() >= UNSETTLED * case_bar(self.cases.len()))
    }

    fn conclude_case(&self, number: usize, trials: &Trials) -> CaseConclusion {
        let case = &self.cases[number];
        let (now, then) = (trials.candidate()[number], trials.reference()[number]);
        let cut_short = case.pairs.count < SCREEN || self.is_unsettled(case);
        let (verdict, change) = if case.regressed {
            (Verdict::Fail, Some(Change::Regressed))
        } else if now.passes == 0 && !cut_short {
            (Verdict::Fail, Some(Change::StillFailing))
        } else if cut_short || now.errors + then.errors > 0 {
            (Verdict::Error, None)
        } else if then.passes == 0 && 2 * now.passes > now.trials {
            (Verdict::Pass, Some(Change::Improved))
        } else {
            (Verdict::Pass, (now.passes < now.trials).then_some(Change::Flaky))
        };
        CaseConclusion { verdict, change, tally: now, before: Some(then) }
    }

    fn finding(&self) -> (Outcome, String) {
        let suite = count(self.cases.len(), "case");
        let regressed = self.cases.iter().filter(|case| case.regressed).count();
        let unsettled =
            self.cases.iter().filter(|case| case.is_open() && self.is_unsettled(case)).count();
        let Pairs { worse, better, .. } = self.pooled;
        let pairs = format!(
            "it did worse than the reference in {} of trials and better in {better}",
            count(worse as usize, "pair")
        );
        let capped = format!("the cap of {} runs left", self.cap);
        if regressed > 0 {
            let more = if unsettled > 0 {
                format!(", with {unsettled} more in doubt")
            } else {
                String::new()
            };
            (Outcome::Fail, format!("{regressed} of {suite} regressed{more}"))
        } else if self.suite_fell {
            let fell = "the suite as a whole regressed, though no single case was confirmed";
            (Outcome::Fail, format!("{fell}: {pairs}"))
        } else if unsettled > 0 {
            (Outcome::Inconclusive, format!("{capped} {unsettled} of {suite} in doubt"))
        } else if self.calls_for_a_round()
            && self.pooled.against_suite(self.cases.len()) >= UNSETTLED * SUITE_BAR
        {
            (Outcome::Inconclusive, format!("{capped} the suite in doubt: {pairs}"))
        } else {
            (Outcome::Pass, format!("no regression found in {suite}"))
        }
    }

    pub(super) fn conclude(&self, trials: &Trials) -> Conclusion {
        let cases: Vec<_> =
            (0..self.cases.len()).map(|case| self.conclude_case(case, trials)).collect();
        let (outcome, finding) = self.finding();
        let (outcome, mut reason) = trials.qualify(outcome, finding);
        match cases.iter().filter(|case| case.change == Some(Change::StillFailing)).count() {
            0 => {}
            failing => reason += &format!("; {} failed in both arms", count(failing, "case")),
        }
        let could_have_missed =
            (outcome == Outcome::Pass).then(|| self.blind_spot(trials)).flatten();
        Conclusion { outcome, reason, cases, could_have_missed }
    }

    fn blind_spot(&self, trials: &Trials) -> Option<String> {
        let then = trials.reference().iter().copied();
        let cases: Vec<_> = then.zip(trials.candidate().iter().copied()).collect();
        let sample = |passes| Sample::new(passes, self.balanced.count);
        let suite =
            (sample(self.balanced.reference_passes()), sample(self.balanced.candidate_passes()));
        blind_spot::describe(&cases, suite)
    }
}
