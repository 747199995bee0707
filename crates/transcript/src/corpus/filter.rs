//! Which conversations count, and which days of them.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use jiff::tz::TimeZone;

use crate::Agent;

#[derive(Clone, Debug, PartialEq)]
pub struct Filter {
    pub agent: Option<Agent>,
    pub project: Option<Project>,
    pub since: Option<Timestamp>,
    /// The first moment that is left out.
    pub until: Option<Timestamp>,
    /// Where days begin and end.
    pub zone: TimeZone,
}

/// Selects the conversations that ran in `folder`, or in a folder called `name`, or below either.
#[derive(Clone, Debug, PartialEq)]
pub struct Project {
    pub name: PathBuf,
    pub folder: PathBuf,
}

impl Default for Filter {
    fn default() -> Self {
        Self { agent: None, project: None, since: None, until: None, zone: TimeZone::UTC }
    }
}

impl Filter {
    pub fn covers(&self, at: Timestamp) -> bool {
        self.since.is_none_or(|since| since <= at) && self.until.is_none_or(|until| at < until)
    }

    /// What has no time is inside no dates.
    pub(super) fn admits(&self, at: Option<Timestamp>) -> bool {
        at.map_or(self.since.is_none() && self.until.is_none(), |at| self.covers(at))
    }

    pub(super) fn selects(&self, agent: Agent, cwd: Option<&Path>) -> bool {
        let is_inside = |Project { name, folder }: &Project| {
            let mut above = cwd.into_iter().flat_map(Path::ancestors);
            above.any(|it| it == folder || it.ends_with(name))
        };
        self.agent.is_none_or(|it| it == agent) && self.project.as_ref().is_none_or(is_inside)
    }
}
