//! What came of a watch, issue by issue.

use std::collections::HashMap;

use serde::Serialize;
use tackroom_core::{Cost, Delivery, RunId, Status};
use tackroom_flow::{INTERRUPTED, Report, Standing};
use tackroom_tracker::Ready;

use crate::{Error, Result};

/// Why a watch ended.
#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    /// No issue could be started.
    Drained,
    Spent {
        limit: f64,
    },
    Trouble(String),
    Interrupted,
}

#[derive(Debug, Serialize)]
pub struct Tally {
    /// The worst of how it ended and how each issue's last run did.
    pub status: Status,
    pub reason: String,
    #[serde(skip)]
    pub ending: Ending,
    #[serde(flatten, serialize_with = "Cost::serialize_in_report")]
    pub cost: Cost,
    /// In the order in which they ended.
    pub issues: Vec<Handled>,
    /// Ready, but blocked by another.
    pub waiting: Vec<Ready>,
}

/// One go at one issue.
#[derive(Debug, Serialize)]
pub struct Handled {
    pub issue: String,
    pub title: String,
    /// Absent if the issue was passed over.
    pub status: Option<Status>,
    pub reason: String,
    pub run: Option<RunId>,
    pub branch: Option<String>,
    pub delivery: Option<Delivery>,
    /// Of its whole run, earlier watches included.
    #[serde(flatten, serialize_with = "Cost::serialize_in_report")]
    pub cost: Cost,
}

impl Handled {
    pub(super) fn new(issue: String, title: String, ran: Result<Report>) -> Self {
        let (status, reason) = match &ran {
            Ok(Report { status: Standing::Stopped(status), reason, .. }) => {
                (Some(*status), reason.clone())
            }
            Ok(report) => (Some(Status::Error), report.reason.clone()),
            Err(refusal @ Error::Invalid(_)) => (None, refusal.to_string()),
            Err(error) => (Some(Status::Error), error.to_string()),
        };
        let report = ran.as_ref().ok();
        Self {
            issue,
            title: report.map_or(title, |report| report.title.clone()),
            status,
            reason,
            run: report.map(|report| report.run.clone()),
            branch: report.map(|report| report.branch.clone()),
            delivery: report.and_then(|report| report.delivery.clone()),
            cost: report.map_or(Cost::ZERO, |report| report.cost),
        }
    }

    /// Its merge was tried again, and is held up just as at the last of `earlier`.
    pub(super) fn still_waits(&self, earlier: &[Self]) -> bool {
        let last = earlier.iter().rfind(|it| it.run == self.run);
        self.status == Some(Status::Paused) && last.is_some_and(|last| last.reason == self.reason)
    }

    /// It was stopped from outside, which says nothing of the machine.
    fn was_interrupted(&self) -> bool {
        self.reason == INTERRUPTED
    }
}

pub(super) fn errors_in_a_row(issues: &[Handled]) -> usize {
    let judged = issues.iter().rev().filter(|it| !it.was_interrupted());
    judged.filter_map(|it| it.status).take_while(|status| *status == Status::Error).count()
}

impl Tally {
    pub(super) fn new(issues: Vec<Handled>, ending: Ending, cost: Cost, waiting: &[Ready]) -> Self {
        let last: HashMap<_, _> = issues.iter().map(|it| (&it.issue, it.status)).collect();
        let last: Vec<_> = last.into_values().collect();
        let worst = [Status::Error, Status::Blocked, Status::Paused];
        let worst = worst.into_iter().find(|status| last.contains(&Some(*status)));
        let (status, reason) = match &ending {
            Ending::Drained => {
                (worst.unwrap_or(Status::Done), "no more issues can be started".into())
            }
            Ending::Spent { limit } => {
                let advice = "raise `--max-cost`, or start the sum anew with `--fresh`";
                (Status::Blocked, format!("the watch reached its cost limit of ${limit}; {advice}"))
            }
            Ending::Trouble(why) => (Status::Error, why.clone()),
            Ending::Interrupted => (Status::Error, INTERRUPTED.to_owned()),
        };
        Self { status, reason, ending, cost, issues, waiting: waiting.to_vec() }
    }
}
