//! How often to try each case, and what the results allow one to say.

mod baseline;
mod blind_spot;
mod estimate;
mod evidence;
mod fixed;
mod gate;
mod trials;

use serde::{Deserialize, Serialize};
use tackroom_core::Verdict;

pub(crate) use self::estimate::wilson_of;
pub use self::estimate::{Interval, kappa, paired_ratio, pass_k, wilson};
use self::trials::Trials;
use crate::{Change, Outcome, Tally};

/// The chance of a false alarm that each of a plan's two tests may take: 5% in all.
const RISK: f64 = 0.025;

/// The harness under test, or the one that it is held against.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Arm {
    Candidate,
    Reference,
}

/// Trial number `index` (from 0, per case and arm) of case number `case`.
/// The same results always lead to the same tickets: that is how an interrupted eval continues.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Ticket {
    pub case: usize,
    pub arm: Arm,
    pub index: u32,
}

#[derive(Clone, Debug)]
pub enum Plan {
    /// The same number of trials for each case, all of which must pass.
    Fixed { trials: u32 },
    /// One trial each; a failing case is rerun until its failure is unlikely to be noise.
    /// `None` is a case that the baseline lacks.
    Baseline { before: Vec<Option<Tally>> },
    /// Pairs of trials, one in each arm, spent where there is doubt.
    /// The default cap grows with the suite, and is 400 for 20 cases.
    Gate { max_runs: Option<u32> },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Conclusion {
    pub outcome: Outcome,
    /// The outcome in a sentence.
    pub reason: String,
    pub cases: Vec<CaseConclusion>,
    /// After a pass, the size of drop that its trials do not rule out.
    pub could_have_missed: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CaseConclusion {
    /// `Error` also if the case was left untried or in doubt.
    pub verdict: Verdict,
    pub change: Option<Change>,
    pub tally: Tally,
    /// In the baseline, or in the reference arm.
    pub before: Option<Tally>,
}

impl Plan {
    /// The most tickets that `carry_out` can issue.
    pub fn most_runs(&self, cases: usize) -> u32 {
        match self {
            Self::Fixed { trials } => runs(cases, *trials),
            Self::Baseline { .. } => runs(cases, baseline::most_trials(cases)),
            Self::Gate { max_runs } => max_runs.unwrap_or_else(|| gate::default_cap(cases)),
        }
    }

    /// How many trials each case gets in each arm whatever they come to. Later ones are made because
    /// of a failure, so a rate over all trials would be too low.
    pub(crate) fn unconditional_trials(&self) -> u32 {
        match self {
            Self::Fixed { trials } => *trials,
            Self::Baseline { .. } => 1,
            Self::Gate { .. } => gate::SCREEN,
        }
    }

    /// The tickets of the first batch. A gate whose cap is below this issues none, and says so.
    pub fn least_runs(&self, cases: usize) -> u32 {
        match self {
            Self::Fixed { trials } => runs(cases, *trials),
            Self::Baseline { .. } => runs(cases, 1),
            Self::Gate { .. } => runs(cases, 2 * gate::SCREEN),
        }
    }

    /// `try_all` runs a batch in parallel, in about the order given, and returns each ticket's
    /// verdict. `None` for a ticket means that the eval is being stopped.
    pub async fn carry_out(
        &self,
        cases: usize,
        mut try_all: impl AsyncFnMut(Vec<Ticket>) -> Vec<Option<Verdict>>,
    ) -> Conclusion {
        let (least, most) = (self.least_runs(cases), self.most_runs(cases));
        if least == 0 {
            let missing = if cases == 0 { "there are no cases" } else { "0 trials were asked for" };
            return Conclusion::refused(cases, format!("nothing was tested: {missing}"));
        }
        if most < least {
            let reason = format!(
                "a first look at every case takes {least} runs, but the cap is {most}: \
                 raise it, or select fewer cases"
            );
            return Conclusion::refused(cases, reason);
        }
        let mut trials = Trials::new(cases);
        match self {
            Self::Fixed { trials: each } => {
                trials.run(fixed::tickets(cases, *each), &mut try_all).await;
                fixed::conclude(&trials, *each)
            }
            Self::Baseline { before } => {
                let mut reruns = baseline::Reruns::new(before, cases);
                while let Some(batch) = reruns.next(&trials) {
                    trials.run(batch, &mut try_all).await;
                }
                reruns.conclude(&trials)
            }
            Self::Gate { .. } => {
                let mut gate = gate::Gate::new(cases, most);
                while let Some(batch) = gate.next(&trials) {
                    let results = trials.run(batch, &mut try_all).await;
                    gate.record(&results);
                }
                gate.conclude(&trials)
            }
        }
    }
}

impl Conclusion {
    /// Nothing was tried.
    pub fn refused(cases: usize, reason: String) -> Self {
        let untried = CaseConclusion {
            verdict: Verdict::Error,
            change: None,
            tally: Tally::default(),
            before: None,
        };
        Self {
            outcome: Outcome::Error,
            reason,
            cases: vec![untried; cases],
            could_have_missed: None,
        }
    }
}

fn runs(cases: usize, each: u32) -> u32 {
    u32::try_from(cases).unwrap_or(u32::MAX).saturating_mul(each)
}
