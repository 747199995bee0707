//! Measuring a judge against examples whose right verdicts are known.

mod examples;
mod record;
mod score;

use futures::{StreamExt, stream};
use serde::Serialize;
use tackroom_check::Specimen;
use tackroom_core::{Cost, Finding, Verdict, text};

pub use examples::{Example, FOLDER, Judge};
pub use record::{Entry, FILE, Record, Setting};
pub use score::{Miss, Score};

use crate::Outcome;

#[derive(Debug, Serialize)]
pub struct Calibration {
    pub verdict: Outcome,
    pub reason: String,
    pub model: String,
    pub judges: Vec<Score>,
    /// Whether the record was written.
    pub saved: bool,
    #[serde(flatten, with = "crate::cost_in_report")]
    pub cost: Cost,
}

/// Asks about every example `repeats` times, round by round. `ask` gives nothing once it must stop.
pub async fn examine(
    judge: &Judge,
    repeats: u32,
    jobs: usize,
    ask: impl AsyncFn(Specimen<'_>) -> Option<Finding>,
) -> Score {
    let (ask, mut findings) = (&ask, vec![Vec::new(); judge.examples.len()]);
    let calls = (0..repeats).flat_map(|_| judge.examples.iter().enumerate());
    let calls = calls.map(|(number, example)| async move {
        let Example { task, answer, diff, .. } = example;
        (number, ask(Specimen { rubric: &judge.rubric, task, answer, diff }).await)
    });
    let mut answers = std::pin::pin!(stream::iter(calls).buffered(jobs));
    while let Some((number, finding)) = answers.next().await {
        findings[number].extend(finding);
    }
    Score::new(judge, &findings)
}

/// The verdict on all the judges, and why. `stopped` is why not every call was made.
pub fn conclude(scores: &[Score], least: Option<f64>, stopped: Option<&str>) -> (Outcome, String) {
    let percent = |share: f64| format!("{:.1}%", share * 100.0);
    let lowest = scores.iter().filter_map(|score| score.agreement).map(|it| it.estimate);
    let errors: usize = scores.iter().flat_map(|score| &score.errors).map(|it| it.times).sum();
    let one_sided = scores.iter().find_map(|score| Some((score, score.only_label?)));
    match (stopped, lowest.reduce(f64::min), least, one_sided) {
        (Some(why), ..) => (Outcome::Error, format!("it stopped early because {why}")),
        (_, Some(lowest), Some(least), _) if lowest < least => (
            Outcome::Fail,
            format!("agreement is {}, below the {} asked for", percent(lowest), percent(least)),
        ),
        (_, None, ..) => (Outcome::Error, "no call to the judge gave a verdict".to_owned()),
        _ if errors > 0 => (
            Outcome::Error,
            format!("{} to the judge gave no verdict", text::count(errors, "call")),
        ),
        (.., Some((score, label))) => {
            let other = if label == Verdict::Pass { Verdict::Fail } else { Verdict::Pass };
            let why = format!(
                "every example of a rubric in {} is labelled `{label}`, so a judge that always says \
                 so would agree with all of them: add some labelled `{other}`",
                score.file
            );
            (Outcome::Inconclusive, why)
        }
        (_, Some(lowest), Some(least), None) => (
            Outcome::Pass,
            format!("agreement is {}, and {} was asked for", percent(lowest), percent(least)),
        ),
        (_, Some(_), None, None) => (
            Outcome::Pass,
            format!("measured {}, with no `--min-agreement`", text::count(scores.len(), "rubric")),
        ),
    }
}
