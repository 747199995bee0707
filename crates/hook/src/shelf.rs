//! Where turns and their snapshots are kept, and for how long.
//!
//! Each folder is named for the last day on which it is kept, and needs no other. Expiry is then
//! the removal of a folder, which cannot take away what a later snapshot needs.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;

use crate::Turn;
use crate::turn::name;

/// Holds the version of the format. Folders of every version expire.
const SUFFIX: &str = "v1";

#[derive(Clone, Debug)]
pub struct Shelf(PathBuf);

impl Shelf {
    /// `state` is tackroom's state folder.
    pub fn new(state: &Path) -> Self {
        Self(state.join("hooks"))
    }

    /// Makes `turn` its session's current one.
    pub fn begin(&self, turn: &mut Turn, keep_days: u32) -> io::Result<()> {
        let last_day = day(turn.at + SignedDuration::from_hours(24 * i64::from(keep_days)));
        turn.day = self.0.join(format!("{last_day}.{SUFFIX}"));
        self.forget(&turn.session)?;
        self.save(turn)
    }

    /// Leaves a session with no current turn.
    pub fn forget(&self, session: &str) -> io::Result<()> {
        let remove = |day: &PathBuf| absent_is_none(fs::remove_file(current(day, session)));
        self.days().iter().try_for_each(|day| remove(day).map(drop))
    }

    pub fn save(&self, turn: &Turn) -> io::Result<()> {
        store(&current(&turn.day, &turn.session), turn)
    }

    /// Adds the turn to those that [`captured`](Self::captured) finds.
    pub fn file(&self, turn: &Turn) -> io::Result<()> {
        let file = history(&turn.day, &turn.session);
        made(&file)?;
        // The break comes first, so that a line which a crash cut short spoils no other.
        let line = [b"\n", &serde_json::to_vec(turn)?[..]].concat();
        fs::OpenOptions::new().create(true).append(true).open(file)?.write_all(&line)
    }

    pub fn current(&self, session: &str) -> io::Result<Option<Turn>> {
        for day in self.days() {
            if let Some(json) = absent_is_none(fs::read(current(&day, session)))? {
                return Ok(Some(Turn { day, ..serde_json::from_slice(&json)? }));
            }
        }
        Ok(None)
    }

    /// A session's turns whose snapshots are still kept.
    pub fn captured(&self, session: &str) -> Vec<Turn> {
        let mut turns = Vec::new();
        for day in self.days() {
            let lines = fs::read(history(&day, session)).unwrap_or_default();
            let read = |line| Some(Turn { day: day.clone(), ..serde_json::from_slice(line).ok()? });
            turns.extend(lines.split(|&byte| byte == b'\n').filter_map(read));
        }
        turns
    }

    /// Removes what has expired. What cannot be removed now is tried again next time.
    pub fn sweep(&self, now: Timestamp) {
        for folder in self.folders() {
            let last_day = folder.file_stem().and_then(|stem| stem.to_str()?.parse::<Date>().ok());
            if last_day.is_some_and(|last_day| last_day < day(now)) {
                fs::remove_dir_all(folder).ok();
            }
        }
    }

    fn days(&self) -> Vec<PathBuf> {
        self.folders().filter(|day| day.extension().is_some_and(|it| it == SUFFIX)).collect()
    }

    fn folders(&self) -> impl Iterator<Item = PathBuf> {
        fs::read_dir(&self.0).into_iter().flatten().flatten().map(|entry| entry.path())
    }
}

fn day(at: Timestamp) -> Date {
    TimeZone::UTC.to_datetime(at).date()
}

fn current(day: &Path, session: &str) -> PathBuf {
    day.join(format!("sessions/{}.json", name(session)))
}

fn history(day: &Path, session: &str) -> PathBuf {
    current(day, session).with_extension("jsonl")
}

/// In one step, but without waiting for the disk: a person is waiting for us.
pub(crate) fn store(file: &Path, value: &impl Serialize) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(made(file)?)?;
    draft.write_all(&serde_json::to_vec(value)?)?;
    Ok(draft.persist(file).map(drop)?)
}

/// The folder of `file`, which now exists.
fn made(file: &Path) -> io::Result<&Path> {
    let folder = file.parent().unwrap_or(file);
    fs::create_dir_all(folder).map(|()| folder)
}

fn absent_is_none<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
