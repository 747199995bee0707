//! The result of an eval, as people, scripts and the renderers see it.

use std::fmt;

use serde::{Deserialize, Serialize};
use tackroom_core::{Cost, Finding, Harness, RunId, Verdict};

use crate::sample::Measure;
use crate::sampling::{Interval, wilson};
use crate::{Case, Sample, Tapes, Trial};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    pub eval: String,
    pub verdict: Outcome,
    /// The verdict in a sentence.
    pub reason: String,
    /// Trials made, over both arms.
    pub agent_runs: u32,
    /// Model calls of agents and judges.
    pub live_model_calls: u32,
    #[serde(flatten, with = "crate::cost_in_report")]
    pub cost: Cost,
    /// From start to end, by the clock on the wall.
    pub seconds: f64,
    pub harness: Harness,
    /// How the cases that ran live did as a whole. Absent if none did.
    pub sample: Option<Sample>,
    /// The ids of the cases that got worse.
    pub regressed: Vec<String>,
    pub compared: Option<Comparison>,
    pub baseline_saved: bool,
    /// Present if tapes were replayed or recorded.
    pub tapes: Option<Tapes>,
    pub cases: Vec<CaseReport>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Pass,
    Fail,
    /// A trial could not be judged, or the eval was cut short.
    Error,
    /// The most trials allowed left a doubt.
    Inconclusive,
    /// A tape does not fit, so only a live run can tell.
    Stale,
}

impl From<Verdict> for Outcome {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Pass => Self::Pass,
            Verdict::Fail => Self::Fail,
            Verdict::Error => Self::Error,
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Error => "error",
            Self::Inconclusive => "inconclusive",
            Self::Stale => "stale",
        })
    }
}

/// What the results were held against: the saved baseline, or the harness at a git ref.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Comparison {
    /// `baseline`, or the ref.
    pub with: String,
    /// True for a ref: the gate, and not each case's own verdict, decides what is a failure.
    pub gated: bool,
    pub harness: Harness,
    /// What else is not as it was then, a sentence each: the harness, the model, the agent's version.
    pub differences: Vec<String>,
    /// Cases that are not as they were then, and cases that are gone.
    pub edited: Vec<String>,
    pub deleted: Vec<String>,
    /// What a pass does not rule out, in a sentence.
    pub could_have_missed: Option<String>,
    /// The pass rate then and now, of the cases that were judged both times.
    pub rates: Option<[Interval; 2]>,
    /// Now over then, from trials of the same cases.
    pub cost_ratio: Option<Interval>,
    pub time_ratio: Option<Interval>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CaseReport {
    pub id: String,
    /// The file that holds it.
    pub suite: String,
    pub tags: Vec<String>,
    /// Of the case and its files, so that an edit shows.
    pub digest: String,
    pub verdict: Outcome,
    /// Why it did not pass, in a line.
    pub reason: String,
    /// It was judged on a tape's replies. That is no sample, so its `trials` are 0.
    pub replayed: bool,
    /// Why its tape does not fit, whether or not it was then run live.
    pub stale: Option<String>,
    #[serde(flatten)]
    pub tally: Tally,
    /// Its pass rate with a 95% interval, if any trial was judged.
    pub rate: Option<Interval>,
    /// With `--trials N`: the chance that k trials all pass, for k from 1 to N.
    pub pass_k: Vec<f64>,
    /// The trial that explains the verdict, which `tackroom runs show` opens, and its checks.
    pub run: Option<RunId>,
    pub checks: Vec<Finding>,
    /// The mean over its trials.
    #[serde(flatten, with = "crate::cost_in_report")]
    pub cost: Cost,
    pub seconds: f64,
    pub model: Option<String>,
    pub agent_version: Option<String>,
    /// How it did in the comparison, and what has become of that.
    pub before: Option<Tally>,
    pub change: Option<Change>,
}

/// Trials that ended in `error` are counted apart, and are in no rate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tally {
    pub trials: u32,
    pub passes: u32,
    pub errors: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Regressed,
    Improved,
    /// It failed then too.
    StillFailing,
    /// It failed and passed, in a way that chance explains.
    Flaky,
    New,
}

impl Tally {
    /// `2/3`.
    pub fn score(self) -> String {
        format!("{}/{}", self.passes, self.trials)
    }

    pub fn count(&mut self, verdict: Verdict) {
        match verdict {
            Verdict::Error => self.errors += 1,
            judged => {
                self.trials += 1;
                self.passes += u32::from(judged == Verdict::Pass);
            }
        }
    }
}

impl FromIterator<Verdict> for Tally {
    fn from_iter<I: IntoIterator<Item = Verdict>>(verdicts: I) -> Self {
        let mut tally = Self::default();
        verdicts.into_iter().for_each(|verdict| tally.count(verdict));
        tally
    }
}

impl Report {
    /// Whether a gate, and not each case's own verdict, decides what is a failure.
    pub(crate) fn is_gated(&self) -> bool {
        self.compared.as_ref().is_some_and(|compared| compared.gated)
    }
}

impl CaseReport {
    /// All that `trials` say of a case. They are not yet compared with any others, or explained.
    pub(crate) fn of(id: &str, verdict: Outcome, trials: &[&Trial]) -> Self {
        let (tally, measure) = (trials.iter().map(|it| it.verdict).collect(), Measure::of(trials));
        Self {
            id: id.to_owned(),
            suite: String::new(),
            tags: Vec::new(),
            digest: String::new(),
            verdict,
            reason: String::new(),
            replayed: false,
            stale: None,
            tally,
            rate: wilson(tally),
            pass_k: Vec::new(),
            run: None,
            checks: Vec::new(),
            cost: measure.cost,
            seconds: measure.seconds,
            model: measure.model.cloned(),
            agent_version: measure.agent_version.cloned(),
            before: None,
            change: None,
        }
    }

    /// The same for a case whose suite is at hand.
    pub(crate) fn of_case(case: &Case, verdict: Outcome, trials: &[&Trial]) -> Self {
        let (suite, tags) = (case.suite.path.display().to_string(), case.tags.clone());
        Self { suite, tags, digest: case.digest.clone(), ..Self::of(&case.id, verdict, trials) }
    }
}
