//! One step as it was recorded, beside variants of it.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tackroom_core::{Cost, RunId, StepId, Verdict};
use tackroom_flow::VisitReport;

use crate::Tally;
use crate::sampling::{Interval, wilson};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Lineup {
    pub run: RunId,
    pub step: StepId,
    pub visit: u32,
    /// The step as recorded, and then each variant.
    pub columns: Vec<Column>,
    pub agent_runs: usize,
    /// Why it ended before every trial was made.
    pub cut_short: Option<String>,
    #[serde(flatten, with = "crate::cost_in_report")]
    pub cost: Cost,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    #[serde(flatten)]
    pub tally: Tally,
    pub rate: Option<Interval>,
    /// This and `seconds` are means over the takes that were judged.
    #[serde(flatten, with = "crate::cost_in_report")]
    pub cost: Cost,
    pub seconds: Option<f64>,
    pub takes: Vec<Take>,
}

/// One go at the step.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Take {
    pub run: Option<RunId>,
    pub verdict: Verdict,
    pub reason: String,
    pub attempts: u32,
    /// The step's own answer, if it ended.
    pub ok: Option<bool>,
    pub answer: String,
    pub output: Option<Value>,
    #[serde(flatten, with = "crate::cost_in_report")]
    pub cost: Cost,
    pub seconds: f64,
}

impl Lineup {
    /// Whether any trial of any variant was judged.
    pub fn has_a_verdict(&self) -> bool {
        self.columns.iter().skip(1).any(|column| column.tally.trials > 0)
    }
}

impl Take {
    /// Cost and time are the visit's own, so that `setup` weighs on no column.
    pub fn new(
        run: Option<RunId>,
        verdict: Verdict,
        reason: String,
        visit: Option<&VisitReport>,
    ) -> Self {
        Self {
            run,
            verdict,
            reason,
            attempts: visit.map_or(0, |visit| visit.attempts),
            ok: visit.filter(|visit| visit.ended).map(|visit| visit.ok),
            answer: visit.map(|visit| visit.log.clone()).unwrap_or_default(),
            output: visit.and_then(|visit| visit.output.clone()),
            cost: visit.map_or(Cost::ZERO, |visit| visit.cost),
            seconds: visit.map_or(0.0, |visit| visit.seconds),
        }
    }
}

impl Column {
    pub fn new(name: String, takes: Vec<Take>) -> Self {
        let judged: Vec<_> = takes.iter().filter(|take| take.verdict != Verdict::Error).collect();
        let tally: Tally = takes.iter().map(|take| take.verdict).collect();
        let cost = Cost::mean(judged.iter().map(|take| take.cost));
        let seconds: f64 = judged.iter().map(|take| take.seconds).sum();
        let seconds = (tally.trials > 0).then(|| seconds / f64::from(tally.trials));
        Self { name, tally, rate: wilson(tally), cost, seconds, takes }
    }

    /// The take that stands for it: the first that was judged.
    pub fn shown(&self) -> Option<&Take> {
        self.takes.iter().find(|take| take.verdict != Verdict::Error).or(self.takes.first())
    }
}
