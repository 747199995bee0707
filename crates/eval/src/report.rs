//! The result of an eval, as people, scripts and the renderers see it.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use tackroom_core::{Cost, Finding, Harness, RunId, Verdict, text};

use crate::sampling::Interval;

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub eval: String,
    pub verdict: Outcome,
    /// The verdict in a sentence.
    pub reason: String,
    /// Trials made, over both arms.
    pub agent_runs: u32,
    /// Model calls of agents and judges.
    pub live_model_calls: u32,
    #[serde(flatten, serialize_with = "Cost::serialize_in_report")]
    pub cost: Cost,
    /// From start to end, by the clock on the wall.
    pub seconds: f64,
    pub harness: Harness,
    /// The ids of the cases that got worse.
    pub regressed: Vec<String>,
    pub compared: Option<Comparison>,
    pub baseline_saved: bool,
    /// Present if tapes were replayed or recorded.
    pub tapes: Option<Tapes>,
    pub cases: Vec<CaseReport>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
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

#[derive(Clone, Debug, Default, Serialize)]
pub struct Tapes {
    /// How many cases were judged on their tapes, and how many had none that fits.
    pub replayed: usize,
    pub stale: usize,
    /// What one live trial of each replayed case took when it was recorded.
    pub model_calls_saved: u32,
    pub usd_saved: Option<f64>,
    /// The files that were written.
    pub recorded: Vec<String>,
    /// Why a case got no new tape, by its id.
    pub unrecorded: BTreeMap<String, String>,
    /// Files of the harness that no case shows to a model. Absent unless every case has a tape.
    pub never_loaded: Option<Vec<String>>,
}

impl Tapes {
    /// What a person should know of them, a sentence each.
    pub fn notes(&self) -> Vec<String> {
        let list = |names: &[String]| text::headline(&names.join(", "), 600);
        let mut notes = Vec::new();
        if self.replayed > 0 {
            let money = self.usd_saved.map(|usd| format!(" and {}", Cost::Known(usd)));
            notes.push(format!(
                "Replayed {}, which saved {}{}.",
                text::count(self.replayed, "case"),
                text::count(self.model_calls_saved as usize, "model call"),
                money.unwrap_or_default()
            ));
        }
        if !self.recorded.is_empty() {
            let tapes = text::count(self.recorded.len(), "tape");
            notes.push(format!("Recorded {tapes}, to be committed: {}.", list(&self.recorded)));
        }
        notes.extend(self.unrecorded.iter().map(|(id, why)| format!("No tape of {id}: {why}.")));
        let unloaded = self.never_loaded.iter().filter(|files| !files.is_empty());
        notes.extend(unloaded.map(|files| format!("No case loads {}.", list(files))));
        notes
    }
}

/// What the results were held against: the saved baseline, or the harness at a git ref.
#[derive(Clone, Debug, Serialize)]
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
    /// Now over then, from trials of the same cases.
    pub cost_ratio: Option<Interval>,
    pub time_ratio: Option<Interval>,
}

#[derive(Clone, Debug, Serialize)]
pub struct CaseReport {
    pub id: String,
    /// The file that holds it.
    pub suite: String,
    pub tags: Vec<String>,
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
    #[serde(flatten, serialize_with = "Cost::serialize_in_report")]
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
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
