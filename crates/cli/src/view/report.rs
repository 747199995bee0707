//! Runs that have come to rest: what happened, and what to type next.

use tackroom_core::{RunId, Status, text};
use tackroom_flow::{Report, Standing, VisitReport};
use tackroom_project::{Cleaned, Found, Listed};

use super::narrator::left_out;
use super::paint::{Paint, duration, excerpt, finding, indented, moment, standing};
use super::table::table;

const REASON_LINES: usize = 36;
const LOG_LINES: usize = 12;

/// The last lines of a run.
pub(crate) fn ending(report: &Report) -> String {
    let (headline, detail) = report.reason.split_once("\n\n").unwrap_or((&report.reason, ""));
    let used = format!("({}, {})", duration(report.seconds), report.cost).faint();
    let mut parts = vec![format!("\n{}: {} {used}", standing(report.status), headline.plain())];
    parts.extend((!detail.is_empty()).then(|| indented(&excerpt(detail, REASON_LINES), 2)));
    parts.extend(left_out(report.left_out));
    let (situation, commands) = advice(report);
    let commands = commands.into_iter().map(|(command, what)| [command.strong(), what.faint()]);
    parts.push(format!("{}\n{}", situation.plain(), indented(&table(commands), 2)));
    parts.join("\n\n")
}

fn advice(report: &Report) -> (String, Vec<(String, &'static str)>) {
    let runs = |command: &str| format!("tackroom runs {command} {}", report.run);
    let resume = format!("tackroom resume {}", report.run);
    let (diff, trace) =
        ((runs("diff"), "read the changes"), (runs("show") + " --trace", "see all that happened"));
    let kept = format!("The work so far is in {}", report.worktree.display());
    if let Some(case) = &report.case {
        return (format!("This was a trial of case `{case}`."), vec![diff, trace]);
    }
    match report.status {
        Standing::Stopped(Status::Done) if let Some(delivery) = &report.delivery => {
            (format!("The work is {delivery}"), vec![diff, trace])
        }
        Standing::Stopped(Status::Done) if report.is_unchanged => {
            ("Nothing was changed.".to_owned(), vec![trace])
        }
        Standing::Stopped(Status::Done) => (
            format!("The work is on the branch {}", report.branch),
            vec![
                diff,
                (runs("apply"), "put them into your checkout"),
                (format!("git merge {}", report.branch), "or merge the branch"),
            ],
        ),
        Standing::Stopped(Status::Paused) if report.awaiting.is_some() => (
            kept,
            vec![
                diff,
                (runs("approve"), "accept them, and go on"),
                (runs("reject") + " --reason TEXT", "send them back"),
            ],
        ),
        Standing::Stopped(Status::Blocked) => {
            (kept, vec![diff, trace, (resume, "go on; a fix made by hand there is checked first")])
        }
        Standing::Stopped(Status::Paused | Status::Error) => (
            kept,
            vec![
                (resume.clone(), "go on from here"),
                (resume + " --reload", "the same, with .tackroom/ as it is now"),
            ],
        ),
        Standing::Running => (kept, vec![trace, (runs("cancel"), "stop it")]),
    }
}

pub(crate) fn cut_short(run: &RunId) -> String {
    format!(
        "Run {run} is stored up to here. Once the error below is mended: {}",
        format!("tackroom resume {run}").strong()
    )
}

/// A run's steps and checks, and its ending.
pub(crate) fn run(report: &Report) -> String {
    let facts = [
        ("run", report.run.to_string()),
        ("task", report.title.clone()),
        ("flow", format!("{}, harness {}", report.flow, report.harness.hash)),
        ("branch", format!("{}, from {}", report.branch, report.base.short())),
    ];
    let mut parts =
        vec![table(facts.map(|(name, value)| [name.faint(), value.plain()])), String::new()];
    parts.extend(report.steps.iter().map(|it| indented(&visit(it), 2 * it.id.depth())));
    if !report.checks.is_empty() {
        parts.push("the flow's checks".strong());
        parts.extend(report.checks.iter().map(|found| indented(&finding(found, LOG_LINES), 2)));
    }
    parts.push(ending(report));
    parts.join("\n")
}

fn visit(visit: &VisitReport) -> String {
    let outcome = match (visit.ended, visit.ok) {
        (true, true) => "ok".good(),
        (true, false) => "not ok".notable(),
        (false, _) => "unfinished".notable(),
    };
    let doer = visit.agent.as_ref().map(|agent| {
        let model = visit.model.as_ref().map(|model| format!(" on {model}")).unwrap_or_default();
        format!(
            "{} by {agent}{model}, {}",
            text::count(visit.attempts as usize, "attempt"),
            visit.cost
        )
    });
    let commits = visit.commits.iter().map(|commit| format!("committed {}", commit.short()));
    let doer =
        doer.or_else(|| visit.flow.as_ref().map(|flow| format!("flow {flow}, {}", visit.cost)));
    let facts: Vec<_> = doer.into_iter().chain([duration(visit.seconds)]).chain(commits).collect();
    let part = visit.part.iter().filter(|part| part.begins);
    let mut lines: Vec<_> = part
        .map(|part| format!("part {} of {}: {}", part.number, part.of, part.title.plain()))
        .collect();
    lines.push(format!("{} {outcome} {}", visit.id.strong(), facts.join(", ").faint()));
    if !visit.earlier_failures.is_empty() {
        let names: Vec<_> =
            visit.earlier_failures.iter().map(|found| found.name.as_str()).collect();
        lines.push(format!("  failed earlier: {}", names.join(", ")).faint());
    }
    lines.extend(visit.checks.iter().map(|found| indented(&finding(found, LOG_LINES), 2)));
    lines.join("\n")
}

fn list(runs: &[Listed]) -> String {
    let row = |run: &Listed| {
        let cost = run.cost.usd().map_or("unknown".to_owned(), |_| run.cost.to_string());
        let place = run.machine.as_ref().map(|machine| format!(" (on {machine})").plain());
        [
            run.run.plain(),
            standing(run.status),
            run.flow.plain(),
            moment(run.started),
            duration(run.seconds),
            cost,
            run.title.plain() + &place.unwrap_or_default(),
        ]
    };
    let header = ["RUN", "STATUS", "FLOW", "STARTED", "TIME", "COST", "TASK"].map(Paint::faint);
    table([header].into_iter().chain(runs.iter().map(row)))
}

pub(crate) fn found(Found { runs, total, .. }: &Found, is_narrowed: bool) -> String {
    match *total {
        0 if is_narrowed => "No run fits.".to_owned(),
        0 => "No runs here yet. Start one with `tackroom run FLOW TASK`, or see one with `tackroom demo`.".to_owned(),
        total if total == runs.len() as u64 => list(runs),
        total => format!(
            "{}\n{}",
            list(runs),
            format!("{} of {total}; `--limit` shows more", runs.len()).faint()
        ),
    }
}

pub(crate) fn applied(files: &[String]) -> String {
    if files.is_empty() {
        return "No file was changed: your checkout has all that the run did.".to_owned();
    }
    let heading = format!(
        "Applied the changes to {}. Nothing is staged or committed.",
        text::count(files.len(), "file")
    );
    format!("{heading}\n{}", indented(&files.join("\n").plain(), 2))
}

pub(crate) fn cleaned(cleaned: &[Cleaned]) -> String {
    let freed = text::count(cleaned.iter().filter(|run| run.freed).count(), "workspace");
    let kept = cleaned.iter().filter_map(|run| {
        Some(format!("{} {}: {}", "kept".notable(), run.run, run.reason.as_ref()?.plain()))
    });
    kept.chain([format!("Freed {freed}. Branches and traces stay.")]).collect::<Vec<_>>().join("\n")
}
