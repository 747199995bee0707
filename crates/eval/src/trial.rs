//! What one trial came to.

use serde::{Deserialize, Serialize};
use similar::TextDiff;
use tackroom_core::{Cost, Event, EventKind, Finding, Harness, RunId, Verdict, text};
use tackroom_flow::Report;

use crate::sampling::{Arm, Ticket};

const REASON_CHARS: usize = 200;
const HUNKS_BYTES: usize = 4000;

/// Stored as it is, so a change to it needs a migration.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trial {
    pub case: String,
    pub arm: Arm,
    pub index: u32,
    /// Absent if it could not begin.
    pub run: Option<RunId>,
    pub verdict: Verdict,
    /// Why it did not pass, in a line.
    pub reason: String,
    pub checks: Vec<Finding>,
    pub cost: Cost,
    pub seconds: f64,
    pub model_calls: u32,
    pub model: Option<String>,
    pub agent_version: Option<String>,
    pub harness: Option<Harness>,
    /// It gave up waiting for its provider.
    pub met_outage: bool,
    /// Its replies came from a tape, so it is no sample of the model, and `cost` was not spent.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub replayed: bool,
    /// It had no tape that fits, for the `reason` given.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stale: bool,
    /// If its tape did not fit: the files that have changed since that was recorded.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<FileEdit>,
}

/// How a file has changed since a tape was recorded.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileEdit {
    pub path: String,
    /// The hunks of a unified diff. Absent if git does not have the file as it was.
    pub hunks: Option<String>,
}

impl FileEdit {
    pub fn new(path: &str, was: Option<&str>, now: &str) -> Self {
        let hunks = was.map(|was| {
            let diff = TextDiff::from_lines(was, now);
            let hunks =
                diff.unified_diff().context_radius(2).missing_newline_hint(false).to_string();
            text::clip(&hunks, HUNKS_BYTES).into_owned()
        });
        Self { path: path.to_owned(), hunks }
    }
}

impl Trial {
    pub fn new(case: &str, ticket: Ticket, mut report: Report, trace: &[Event]) -> Self {
        let verdict = report.status.verdict();
        let unfinished = report.steps.iter_mut().filter(|visit| !visit.ended);
        let checks: Vec<_> = unfinished
            .flat_map(|visit| std::mem::take(&mut visit.checks))
            .chain(report.checks)
            .collect();
        let failed = checks.iter().filter(|check| check.verdict == verdict);
        let reason = match failed
            .map(|check| format!("{}: {}", check.name, one_line(&check.log)))
            .reduce(|a, b| format!("{a}; {b}"))
        {
            _ if verdict == Verdict::Pass => String::new(),
            Some(failures) => failures,
            None => one_line(&report.reason),
        };
        let agent = report.steps.into_iter().rfind(|visit| visit.agent_ran);
        let (model, agent_version) =
            agent.map(|visit| (visit.model, visit.agent_version)).unwrap_or_default();
        let waited = trace.iter().any(|event| matches!(event.kind, EventKind::Waiting { .. }));
        Self {
            case: case.to_owned(),
            arm: ticket.arm,
            index: ticket.index,
            run: Some(report.run),
            verdict,
            reason: text::headline(&reason, 2 * REASON_CHARS),
            checks,
            cost: report.cost,
            seconds: report.seconds,
            model_calls: trace
                .iter()
                .filter_map(|event| event.kind.spend())
                .map(|spend| spend.calls)
                .sum(),
            model,
            agent_version,
            harness: Some(report.harness),
            met_outage: waited && verdict == Verdict::Error,
            replayed: false,
            stale: false,
            edits: Vec::new(),
        }
    }

    pub fn never_begun(case: &str, ticket: Ticket, why: &str) -> Self {
        Self {
            case: case.to_owned(),
            arm: ticket.arm,
            index: ticket.index,
            run: None,
            verdict: Verdict::Error,
            reason: one_line(why),
            checks: Vec::new(),
            cost: Cost::ZERO,
            seconds: 0.0,
            model_calls: 0,
            model: None,
            agent_version: None,
            harness: None,
            met_outage: false,
            replayed: false,
            stale: false,
            edits: Vec::new(),
        }
    }
}

fn one_line(log: &str) -> String {
    let words: Vec<_> = log.split_whitespace().take(REASON_CHARS).collect();
    text::headline(&words.join(" "), REASON_CHARS)
}
