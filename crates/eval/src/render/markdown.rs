//! Markdown for a pull request: the verdict, then what to look at, within the size of a comment.

use tackroom_core::text::count;

use super::inert::{code, prose};
use super::{score, trace_command};
use crate::sampling::Interval;
use crate::{CaseReport, Change, Comparison, Outcome, Report, Standing};

/// GitHub takes 65,536 characters. No way of counting them gives more than bytes do.
const MAX_BYTES: usize = 65_000;
/// Kept for each list, so that a long one before it cannot crowd it out.
const LIST_BYTES: usize = 3000;
/// Enough for a list's heading and its note of what was left out.
const FRAME_BYTES: usize = 200;
const MOST_NOTES: usize = 6;
const NAME_CHARS: usize = 120;
const REASON_CHARS: usize = 300;
const SENTENCE_CHARS: usize = 600;

type List = (&'static str, Vec<String>);

pub fn markdown(report: &Report) -> String {
    let mut page = summary(report);
    let lists = lists(report);
    for (index, (title, items)) in lists.iter().enumerate() {
        let end = MAX_BYTES - (lists.len() - index - 1) * LIST_BYTES - FRAME_BYTES;
        page += &format!("\n### {title} ({})\n\n", items.len());
        for (shown, item) in items.iter().enumerate() {
            if page.len() + item.len() > end {
                let rest = items.len() - shown;
                page += &format!("- {rest} more left out for length; `--json` has them all.\n");
                break;
            }
            page += &format!("- {item}\n");
        }
    }
    page
}

fn summary(report: &Report) -> String {
    let passed =
        report.cases.iter().filter(|it| Standing::of(it, report.is_gated()) == Standing::Passed);
    let mut paragraphs = vec![
        format!("## tackroom eval: {}", report.verdict),
        prose(&report.reason, SENTENCE_CHARS),
        format!(
            "{} of {} passed · {} · {} · {:.0} s · harness at {}",
            passed.count(),
            count(report.cases.len(), "case"),
            count(report.agent_runs as usize, "agent run"),
            code(&report.cost.to_string(), NAME_CHARS),
            report.seconds,
            code(report.harness.commit.short(), NAME_CHARS),
        ),
    ];
    if let Some(compared) = &report.compared {
        paragraphs.push(comparison(compared));
        paragraphs.extend(compared.could_have_missed.iter().map(|missed| {
            format!("**What it could have missed:** {}", prose(missed, SENTENCE_CHARS))
        }));
    }
    let notes = report.tapes.iter().flat_map(|tapes| tapes.notes()).take(MOST_NOTES);
    paragraphs.extend(notes.map(|note| prose(&note, SENTENCE_CHARS)));
    paragraphs.join("\n\n") + "\n"
}

fn comparison(compared: &Comparison) -> String {
    let ratio = |what: &str, ratio: Option<Interval>| {
        ratio.map_or_else(String::new, |Interval { estimate, low, high }| {
            format!(" {what} ×{estimate:.2} (95% interval {low:.2} to {high:.2}).")
        })
    };
    format!(
        "Compared with {}, at {}.{}{}",
        code(&compared.with, NAME_CHARS),
        code(compared.harness.commit.short(), NAME_CHARS),
        ratio("Cost", compared.cost_ratio),
        ratio("Time", compared.time_ratio),
    )
}

/// Those that hold anything, the most pressing first.
fn lists(report: &Report) -> Vec<List> {
    let standing = |wanted| {
        report.cases.iter().filter(move |it| Standing::of(it, report.is_gated()) == wanted)
    };
    let explained = |wanted| standing(wanted).map(explain).collect();
    let changed = |change| {
        standing(Standing::Passed).filter(|it| it.change == Some(change)).map(name).collect()
    };
    let mut lists: Vec<List> = vec![
        ("Regressed", explained(Standing::Regressed)),
        ("Failed", explained(Standing::Failed)),
        ("Could not be judged", explained(Standing::Unjudged)),
        ("Stale: these need a live run", explained(Standing::Stale)),
    ];
    if let Some(Comparison { differences, edited, deleted, .. }) = &report.compared {
        let ids = |ids: &[String]| ids.iter().map(|id| code(id, NAME_CHARS)).collect();
        lists.extend([
            ("What differs", differences.iter().map(|it| prose(it, REASON_CHARS)).collect()),
            ("Edited cases", ids(edited)),
            ("Deleted cases", ids(deleted)),
        ]);
    }
    let rerun = report.cases.iter().filter(|case| case.verdict != Outcome::Stale);
    let why = |case: &CaseReport| {
        Some(format!(
            "{}: {}",
            code(&case.id, NAME_CHARS),
            code(case.stale.as_ref()?, REASON_CHARS)
        ))
    };
    lists.extend([
        ("Run live, since their tapes were stale", rerun.filter_map(why).collect()),
        ("Failed, with no regression shown", explained(Standing::Tolerated)),
        ("Flaky", changed(Change::Flaky)),
        ("Improved", changed(Change::Improved)),
        ("New", changed(Change::New)),
    ]);
    lists.retain(|(_, items)| !items.is_empty());
    lists
}

fn name(case: &CaseReport) -> String {
    format!("{}: {}", code(&case.id, NAME_CHARS), score(case))
}

fn explain(case: &CaseReport) -> String {
    let reason = Some(case.reason.clone()).filter(|reason| !reason.is_empty());
    let details = reason.into_iter().chain(trace_command(case));
    details.fold(name(case), |item, detail| item + "\n  - " + &code(&detail, REASON_CHARS))
}
