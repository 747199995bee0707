//! What every tracker speaks of.

use serde::{Deserialize, Serialize};
use tackroom_core::{Diagnostic, RunId, Status, Ticket};

/// An issue as it was when it was marked ready.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Issue {
    pub ticket: Ticket,
    pub title: String,
    pub body: String,
    /// Tells this marking from an earlier one: GitHub's event, or the run that a file names.
    pub mark: String,
}

impl Issue {
    /// The title, and under it the body.
    pub fn task(&self) -> String {
        task(&self.title, &self.body)
    }
}

pub(crate) fn task(title: &str, body: &str) -> String {
    format!("{}\n\n{}", title.trim(), body.trim_matches(['\n', '\r'])).trim_end().to_owned()
}

#[derive(Debug, Default)]
pub struct Listing {
    /// In the order in which they are to be taken.
    pub ready: Vec<Ready>,
    /// What could not be read, and so is left out.
    pub faults: Vec<Diagnostic>,
}

/// An issue that is marked ready, at a glance.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Ready {
    pub id: String,
    pub title: String,
    /// Only those that are still open.
    pub blocked_by: Vec<String>,
    /// Changes when the issue does.
    #[serde(skip)]
    pub stamp: String,
}

/// How a run on an issue came to rest.
#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    pub run: RunId,
    /// The same whenever this outcome is reported again.
    pub key: String,
    pub status: Status,
    /// The work is on the base branch, so the issue can be closed.
    pub landed: bool,
    pub branch: String,
    pub pull_request: Option<String>,
    /// All of it for people, in Markdown.
    pub text: String,
}

impl Outcome {
    /// Begins the report wherever that is kept as text, so that it can be found again.
    pub(crate) fn marker(&self) -> String {
        format!("{MARKER}{} -->", self.key)
    }

    /// The report, for the end of an issue's own text.
    pub(crate) fn section(&self) -> String {
        let marker = self.marker();
        format!("{marker}\n{}\n\n{}", self.text.trim_end(), end_of(&marker))
    }
}

const MARKER: &str = "<!-- tackroom outcome ";

/// It has the key too, so nothing that the report quotes can pass for it.
fn end_of(marker: &str) -> String {
    marker.replacen("tackroom", "/tackroom", 1)
}

/// What people wrote, before, between and after the sections that runs added.
pub(crate) fn without_reports(mut text: &str) -> String {
    let mut kept = String::new();
    while let Some((before, report)) = text.find(MARKER).map(|at| text.split_at(at)) {
        let marker = report.lines().next().unwrap_or_default().trim_end();
        let Some((_, after)) = report.split_once(&end_of(marker)) else { break };
        kept += before.trim_end();
        text = after;
    }
    kept + text
}
