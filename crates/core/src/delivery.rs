//! Where a run's task came from, and where its work went.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::CommitId;

/// An issue in the project's tracker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    pub id: String,
    pub url: Option<String>,
    /// How a pull request names it, so that merging closes it.
    pub closes: Option<String>,
}

/// Work that has left the run's own branch.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "by", rename_all = "snake_case")]
pub enum Delivery {
    Merge { into: String, commit: CommitId },
    PullRequest { url: String },
}

impl Delivery {
    pub fn url(&self) -> Option<&str> {
        match self {
            Self::Merge { .. } => None,
            Self::PullRequest { url } => Some(url),
        }
    }
}

impl fmt::Display for Delivery {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Merge { into, commit } => write!(f, "merged into {into} as {}", commit.short()),
            Self::PullRequest { url } => write!(f, "proposed in {url}"),
        }
    }
}
