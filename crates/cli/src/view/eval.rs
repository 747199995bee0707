//! An eval's report: a line for each case that calls for one, and the verdict.

use indexmap::IndexMap;
use tackroom_core::{Cost, text};
use tackroom_eval::render::percent;
use tackroom_eval::sampling::Interval;
use tackroom_eval::{CaseReport, Change, Comparison, Outcome, Report};

use super::paint::{Paint, duration};
use super::table::table;

pub(crate) fn eval(report: &Report) -> String {
    let notable =
        report.cases.iter().filter(|case| case.verdict != Outcome::Pass || case.change.is_some());
    let parts = [
        table(notable.map(line)),
        rates(report),
        report.compared.as_ref().map(comparison).unwrap_or_default(),
        tapes(report),
        eval_verdict(report),
    ];
    paragraphs(parts)
}

/// Those that hold anything.
pub(super) fn paragraphs(parts: impl IntoIterator<Item = String>) -> String {
    Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty())).join("\n\n")
}

pub(super) fn outcome(outcome: Outcome) -> String {
    match outcome {
        Outcome::Pass => outcome.good(),
        Outcome::Fail => outcome.bad(),
        Outcome::Error | Outcome::Inconclusive | Outcome::Stale => outcome.notable(),
    }
}

/// A share with its interval.
pub(super) fn rate(rate: Interval) -> String {
    format!("{} ({} to {})", percent(rate.estimate), percent(rate.low), percent(rate.high))
}

pub(super) fn used(agent_runs: usize, cost: Cost) -> String {
    format!("({}, {cost})", text::count(agent_runs, "agent run")).faint()
}

fn line(case: &CaseReport) -> [String; 4] {
    let mark = match (case.change, case.verdict) {
        (Some(Change::Regressed), _) => "regressed".bad(),
        (Some(Change::StillFailing), _) => "still fails".bad(),
        (_, Outcome::Fail) => "fail".bad(),
        (_, Outcome::Error | Outcome::Inconclusive | Outcome::Stale) => case.verdict.notable(),
        (Some(Change::Improved), _) => "improved".good(),
        (Some(Change::Flaky), _) => "flaky".notable(),
        (Some(Change::New) | None, Outcome::Pass) => "new".good(),
    };
    let was = case.before.map(|before| format!(", was {}", before.score())).unwrap_or_default();
    let open = case
        .run
        .as_ref()
        .filter(|_| case.verdict != Outcome::Pass)
        .map(|run| format!("  tackroom runs show {run} --trace").faint());
    [
        mark,
        case.id.strong(),
        match case.verdict {
            _ if case.replayed => "replayed".to_owned(),
            Outcome::Stale => String::new(),
            _ => format!("{}{was}", case.tally.score()),
        },
        case.reason.plain() + &open.unwrap_or_default(),
    ]
}

/// With several trials of each case: its pass rate, and the chance that it passes k times running.
fn rates(report: &Report) -> String {
    let k = report.cases.iter().map(|case| case.pass_k.len()).max().unwrap_or_default();
    if k < 2 {
        return String::new();
    }
    let row = |case: &CaseReport| {
        let all =
            |k: usize| case.pass_k.get(k - 1).map(|&chance| percent(chance)).unwrap_or_default();
        [
            case.id.plain(),
            case.tally.score(),
            case.rate.map(rate).unwrap_or_default(),
            all(2),
            if k > 2 { all(k) } else { String::new() },
            duration(case.seconds),
            case.cost.to_string(),
        ]
    };
    let last = if k > 2 { format!("PASS^{k}") } else { String::new() };
    let header = ["CASE", "PASSED", "RATE (95% INTERVAL)", "PASS^2", &last, "TIME", "COST"]
        .map(Paint::faint);
    table([header].into_iter().chain(report.cases.iter().filter(|case| !case.replayed).map(row)))
}

/// Why cases ran live, and what the tapes saved.
fn tapes(report: &Report) -> String {
    let mut causes = IndexMap::<_, Vec<_>>::new();
    for case in report.cases.iter().filter(|case| case.verdict != Outcome::Stale) {
        case.stale.iter().for_each(|cause| causes.entry(cause).or_default().push(case.id.as_str()));
    }
    let why = |(cause, ids): (&String, Vec<&str>)| {
        format!("Ran {} live: {cause}.", text::headline(&ids.join(", "), 200))
    };
    let notes = report.tapes.iter().flat_map(|tapes| tapes.notes());
    Vec::from_iter(causes.into_iter().map(why).chain(notes)).join("\n").plain()
}

fn comparison(compared: &Comparison) -> String {
    let with = if compared.gated { compared.with.clone() } else { "the baseline".to_owned() };
    let mut lines = compared.differences.clone();
    if lines.is_empty() {
        lines.push("The harness, the model and the agent's version are the same.".to_owned());
    }
    for (what, ids) in [("edited", &compared.edited), ("deleted", &compared.deleted)] {
        lines.extend(
            (!ids.is_empty())
                .then(|| format!("Cases {what} since: {}.", text::headline(&ids.join(", "), 600))),
        );
    }
    let ratio = |what: &str, ratio: Interval| {
        format!(
            "{what} is {:.2} times what it was ({:.2} to {:.2}).",
            ratio.estimate, ratio.low, ratio.high
        )
    };
    lines.extend(compared.cost_ratio.map(|cost| ratio("Cost", cost)));
    lines.extend(compared.time_ratio.map(|time| ratio("Time", time)));
    lines.extend(
        compared.could_have_missed.as_ref().map(|missed| format!("Not ruled out: {missed}.")),
    );
    format!("{}\n  {}", format!("Against {with}").strong(), lines.join("\n  ").plain())
}

pub(crate) fn eval_verdict(report: &Report) -> String {
    let verdict = outcome(report.verdict);
    let used = format!(
        "({}, {}, {})",
        text::count(report.agent_runs as usize, "agent run"),
        duration(report.seconds),
        report.cost
    );
    let saved = if report.baseline_saved {
        "\nSaved these results as .tackroom/baseline.json: commit it."
    } else {
        ""
    };
    format!("{verdict}: {} {}{saved}", report.reason.plain(), used.faint())
}
