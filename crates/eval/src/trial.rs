//! What one trial came to.

use serde::{Deserialize, Serialize};
use similar::TextDiff;
use tackroom_core::{Cost, Event, EventKind, Finding, Harness, RunId, Verdict, text};
use tackroom_flow::Report;

use crate::sampling::{Arm, Ticket};

const REASON_CHARS: usize = 200;
const ANSWER_BYTES: usize = 1000;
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
    /// The start of its task, and the two ends of its last agent's answer.
    pub title: String,
    pub answer: String,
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
    /// It is stale at a question to a judge, up to which its tape fits.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lacks_judge: bool,
    /// The calls and the cost of the judges that a replay asked live. `cost` leaves them out.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub judged: Option<(u32, Cost)>,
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
        let answer = agent.as_ref().map(|visit| match &visit.output {
            Some(output) => text::clip(&format!("{output:#}"), ANSWER_BYTES).into_owned(),
            None => text::clip(visit.log.trim_end(), ANSWER_BYTES).into_owned(),
        });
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
            title: report.title,
            answer: answer.unwrap_or_default(),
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
            lacks_judge: false,
            judged: None,
            edits: Vec::new(),
        }
    }

    /// Keeps what the judges in `trace` took, which was paid for, apart from what the tape saved.
    pub fn set_judges_apart(&mut self, trace: &[Event]) {
        let used = |by_judges: bool| {
            let kinds = trace.iter().map(|event| &event.kind);
            let kinds = kinds.filter(|kind| matches!(kind, EventKind::Graded(_)) == by_judges);
            let spends = kinds.filter_map(EventKind::spend);
            spends.fold((0, Cost::ZERO), |(calls, cost), it| (calls + it.calls, cost + it.cost))
        };
        ((self.model_calls, self.cost), self.judged) = (used(false), Some(used(true)));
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
            title: String::new(),
            answer: String::new(),
            cost: Cost::ZERO,
            seconds: 0.0,
            model_calls: 0,
            model: None,
            agent_version: None,
            harness: None,
            met_outage: false,
            replayed: false,
            stale: false,
            lacks_judge: false,
            judged: None,
            edits: Vec::new(),
        }
    }
}

fn one_line(log: &str) -> String {
    let words: Vec<_> = log.split_whitespace().take(REASON_CHARS).collect();
    text::headline(&words.join(" "), REASON_CHARS)
}
