//! Which transcripts a command reads.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use tackroom_core::Diagnostic;
use tackroom_transcript::{Agent, Corpus, Detail, Filter, Project};

use crate::{Error, Machine, Result};

#[derive(Clone, Debug)]
pub struct Selection {
    /// Files and folders. With none, the CLIs' usual folders.
    pub paths: Vec<PathBuf>,
    /// A folder, or the name of one.
    pub project: Option<PathBuf>,
    pub agent: Option<Agent>,
    pub since: Option<Day>,
    /// A whole day is included.
    pub until: Option<Day>,
    pub zone: TimeZone,
}

/// A day where the user is, or an exact moment.
#[derive(Clone, Copy, Debug)]
pub enum Day {
    Whole(Date),
    Moment(Timestamp),
}

impl FromStr for Day {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // A date parses from the front of a time as well, which would drop the hours unnoticed.
        let date = text.parse().ok().filter(|_| text.len() == "2026-03-01".len());
        (date.map(Self::Whole).or(text.parse().ok().map(Self::Moment))).ok_or(
            "it must be a date, as in 2026-03-01, or a time with its zone, as in 2026-03-01T14:00Z",
        )
    }
}

impl Day {
    pub fn start(self, zone: &TimeZone) -> Result<Timestamp> {
        match self {
            Self::Whole(date) => zone.to_timestamp(date.into()).map_err(Error::invalid),
            Self::Moment(moment) => Ok(moment),
        }
    }

    fn end(self, zone: &TimeZone) -> Result<Timestamp> {
        match self {
            Self::Whole(date) => Self::Whole(date.tomorrow().map_err(Error::invalid)?).start(zone),
            Self::Moment(moment) => Ok(moment),
        }
    }
}

impl Selection {
    /// All that is in `paths`.
    pub fn of(paths: Vec<PathBuf>, zone: TimeZone) -> Self {
        Self { paths, project: None, agent: None, since: None, until: None, zone }
    }

    pub fn filter(&self, machine: &Machine) -> Result<Filter> {
        let project = self.project.clone().map(|name| {
            let folder = machine.dir.join(&name);
            Project { name, folder: folder.canonicalize().unwrap_or(folder) }
        });
        let since = self.since.map(|day| day.start(&self.zone)).transpose()?;
        let until = self.until.map(|day| day.end(&self.zone)).transpose()?;
        if since.zip(until).is_some_and(|(since, until)| until <= since) {
            return Err(Error::invalid("the period ends before it begins"));
        }
        Ok(Filter { agent: self.agent, project, since, until, zone: self.zone.clone() })
    }

    /// With the whole text of every turn.
    pub fn corpus(&self, machine: &Machine) -> Result<Corpus> {
        self.survey(machine, Detail::Words)
    }

    pub fn survey(&self, machine: &Machine, detail: Detail) -> Result<Corpus> {
        let corpus = Corpus::survey(&self.present(machine), &self.filter(machine)?, detail)?;
        if corpus.files == 0 && corpus.notes.is_empty() {
            let places = self.places(machine);
            let places: Vec<_> = places.iter().take(5).map(|it| it.display().to_string()).collect();
            let none =
                Diagnostic::new(format!("there are no transcripts in {}", places.join(", ")));
            return Err(none.help("name the files or folders that hold them").into());
        }
        Ok(corpus)
    }

    /// Where to look.
    pub(super) fn places(&self, machine: &Machine) -> Vec<PathBuf> {
        match self.paths.is_empty() {
            true => usual_folders(machine, self.agent),
            false => self.paths.iter().map(|path| absolute(machine, path)).collect(),
        }
    }

    /// A usual folder may be missing, but it is a mistake if a path that was given is.
    pub(super) fn present(&self, machine: &Machine) -> Vec<PathBuf> {
        let places = self.places(machine);
        if self.paths.is_empty() { existing(places) } else { places }
    }

    /// For a trend, where `since` is the change: all that is compared, and the change's moment.
    pub fn around_change(self, from: Option<Day>) -> Result<(Self, Timestamp)> {
        let change = self.since.ok_or_else(|| Error::invalid("--since is missing"))?;
        let change = change.start(&self.zone)?;
        let empty = |how: &str, period: &str| {
            let error = format!("{how} --since, which leaves no period {period} the change");
            Err(Error::invalid(error))
        };
        if from.map(|day| day.start(&self.zone)).transpose()?.is_some_and(|from| from >= change) {
            return empty("--from is not before", "before");
        }
        if self.until.map(|day| day.end(&self.zone)).transpose()?.is_some_and(|end| end <= change) {
            return empty("--until is before", "after");
        }
        Ok((Self { since: from, ..self }, change))
    }
}

pub(super) fn absolute(machine: &Machine, path: &Path) -> PathBuf {
    machine.dir.join(path).components().collect()
}

pub(super) fn usual_folders(machine: &Machine, only: Option<Agent>) -> Vec<PathBuf> {
    let variable = |name| machine.host.environment().get(name).map(|it| machine.dir.join(it));
    let homes = |name, usual: &[&str]| match variable(name) {
        Some(home) => vec![home],
        None => usual.iter().filter_map(|folder| Some(variable("HOME")?.join(folder))).collect(),
    };
    let folders = |agent| {
        let (homes, inside): (_, &[&str]) = match agent {
            Agent::Claude => {
                (homes("CLAUDE_CONFIG_DIR", &[".claude", ".config/claude"]), &["projects"])
            }
            Agent::Codex => (homes("CODEX_HOME", &[".codex"]), &["sessions", "archived_sessions"]),
        };
        homes.into_iter().flat_map(move |home| inside.iter().map(move |folder| home.join(folder)))
    };
    let agents = Agent::ALL.into_iter().filter(|agent| only.is_none_or(|only| only == *agent));
    agents.flat_map(folders).collect()
}

pub(super) fn existing(mut folders: Vec<PathBuf>) -> Vec<PathBuf> {
    folders.retain(|folder| folder.is_dir());
    folders
}
