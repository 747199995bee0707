//! How a judge's verdicts stand to the labels, and to one another.

use serde::Serialize;
use tackroom_core::{Finding, Verdict};

use super::Judge;
use crate::Tally;
use crate::sampling::{Interval, kappa, wilson};

#[derive(Debug, Serialize)]
pub struct Score {
    pub file: String,
    pub rubric: String,
    pub examples: usize,
    /// How many of them got a verdict.
    pub judged: usize,
    /// The label of every example, if all have the same.
    pub only_label: Option<Verdict>,
    /// The chance that one call gives the label.
    pub agreement: Option<Interval>,
    pub kappa: Option<f64>,
    /// The share of the examples with several verdicts whose verdicts are all alike.
    pub repeatability: Option<Interval>,
    pub false_passes: Vec<Miss>,
    pub false_fails: Vec<Miss>,
    pub errors: Vec<Miss>,
}

/// An example that went wrong `times` in `of` calls.
#[derive(Debug, Serialize)]
pub struct Miss {
    pub example: String,
    pub times: usize,
    pub of: usize,
    /// What was said the first time.
    pub reason: String,
}

impl Score {
    /// `findings` holds those of each example in turn.
    pub(super) fn new(judge: &Judge, findings: &[Vec<Finding>]) -> Self {
        let examples = || judge.examples.iter().zip(findings);
        let pairs = examples().map(|(example, found)| {
            let read = found.iter().filter(|finding| finding.verdict != Verdict::Error);
            read.map(|finding| (example.label == Verdict::Pass, finding.passed())).collect()
        });
        let pairs: Vec<Vec<_>> = pairs.filter(|pairs: &Vec<_>| !pairs.is_empty()).collect();
        let share = |pairs: &Vec<(bool, bool)>| {
            pairs.iter().filter(|(label, said)| label == said).count() as f64 / pairs.len() as f64
        };
        let repeated = || pairs.iter().filter(|pairs| pairs.len() > 1);
        let steady = repeated().filter(|pairs| pairs.iter().all(|pair| *pair == pairs[0]));
        let misses = |wrong: Verdict| {
            let missed = examples().filter(|(example, _)| example.label != wrong);
            let miss = missed.filter_map(|(example, found)| {
                let mut times = found.iter().filter(|finding| finding.verdict == wrong);
                let reason = times.next()?.log.clone();
                let example = example.name.clone();
                Some(Miss { example, times: 1 + times.count(), of: found.len(), reason })
            });
            miss.collect()
        };
        let only_label = judge.examples.first().map(|example| example.label);
        let only_label =
            only_label.filter(|label| judge.examples.iter().all(|it| it.label == *label));
        Self {
            file: judge.file.clone(),
            rubric: judge.rubric.clone(),
            examples: judge.examples.len(),
            judged: pairs.len(),
            only_label,
            agreement: rate(pairs.iter().map(share).sum(), pairs.len()),
            kappa: kappa(&pairs.concat()).filter(|_| only_label.is_none()),
            repeatability: rate(steady.count() as f64, repeated().count()),
            false_passes: misses(Verdict::Pass),
            false_fails: misses(Verdict::Fail),
            errors: misses(Verdict::Error),
        }
    }
}

/// Repeats of one example are not independent, so the interval counts examples and not calls.
fn rate(right: f64, examples: usize) -> Option<Interval> {
    let at =
        |right: f64| wilson(Tally { trials: examples as u32, passes: right as u32, errors: 0 });
    let (low, high) = (at(right.floor())?.low, at(right.ceil())?.high);
    Some(Interval { estimate: right / examples as f64, low, high })
}
