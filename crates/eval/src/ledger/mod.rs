//! Evals as they are kept, to be read later. A change to what is stored needs a migration.

mod history;
mod sheet;

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tackroom_core::{Cost, Harness, RunId};

pub use history::{History, Point};
pub use sheet::{Group, Row, Sheet};

use crate::Report;
use crate::blame::Blame;
use crate::compare::Lineup;

/// An eval at a glance.
#[derive(Debug)]
pub struct Entry {
    pub id: String,
    pub checkout: PathBuf,
    pub started: Timestamp,
    pub heading: Heading,
    pub course: Course,
}

/// What an eval set out to do.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Heading {
    pub purpose: Purpose,
    pub harness: Harness,
    /// The first line of the message of the harness's commit.
    pub subject: String,
    /// Whether the harness had edits that its commit lacks.
    pub is_edited: bool,
    /// Of the part that is under way, or was last: its replays, or its live trials.
    pub least_trials: u32,
    pub most_trials: u32,
    pub is_replaying: bool,
    /// How many stored trials are no part of that: replays, and errors that are tried again.
    pub other_trials: u64,
    /// The folder whose lock its process holds.
    pub yard: RunId,
}

/// The command that made the trials.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    /// `chosen` names the suites, tags, ids and shard that it kept to.
    Eval {
        chosen: Vec<String>,
        against: Option<String>,
    },
    Compare {
        step: String,
    },
    Blame {
        case: String,
    },
    Split {
        case: String,
    },
}

/// How far an eval has come.
#[derive(Debug)]
pub enum Course {
    Running {
        trials: u64,
    },
    /// Its process ended without a word.
    Interrupted {
        trials: u64,
    },
    /// It has not ended, and only the machine that it began on knows if it still runs.
    Elsewhere {
        trials: u64,
    },
    Ended(Ending),
}

/// What an eval came to.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// Without its cases, which are stored apart.
    Eval(Box<Report>),
    Compare(Lineup),
    Blame(Box<Blame>),
    /// Its trials were the means to a new case.
    Split,
}

impl Purpose {
    /// The git ref whose harness the reference arm has.
    pub fn against(&self) -> Option<&str> {
        match self {
            Self::Eval { against, .. } => against.as_deref(),
            _ => None,
        }
    }
}

impl Entry {
    /// Without its cases.
    pub fn report(&self) -> Option<&Report> {
        match &self.course {
            Course::Ended(Ending::Eval(report)) => Some(report),
            _ => None,
        }
    }

    /// Of all its trials, once it has ended.
    pub fn cost(&self) -> Option<Cost> {
        match &self.course {
            Course::Ended(Ending::Eval(report)) => Some(report.cost),
            Course::Ended(Ending::Compare(lineup)) => Some(lineup.cost),
            Course::Ended(Ending::Blame(blame)) => Some(blame.cost),
            _ => None,
        }
    }

    pub fn is_running(&self) -> bool {
        matches!(self.course, Course::Running { .. })
    }
}
