//! A report as text: JUnit XML, Markdown for a pull request, and the figures that views share.

mod inert;
mod junit;
mod markdown;
mod share;

pub use junit::junit;
pub use markdown::markdown;
pub use share::percent;

use crate::{CaseReport, Outcome, Tally};

/// `passed 1 of 6, before 5 of 6`.
fn score(case: &CaseReport) -> String {
    let tally = |Tally { trials, passes, errors }| match errors {
        0 => format!("{passes} of {trials}"),
        _ => format!("{passes} of {trials} with {errors} more not judged"),
    };
    if case.replayed {
        return "replayed from its tape".to_owned();
    } else if case.verdict == Outcome::Stale {
        return "not run".to_owned();
    }
    let before = case.before.map(|before| format!(", before {}", tally(before)));
    format!("passed {}{}", tally(case.tally), before.unwrap_or_default())
}

fn trace_command(case: &CaseReport) -> Option<String> {
    case.run.as_ref().map(|run| format!("tackroom runs show {run}"))
}
