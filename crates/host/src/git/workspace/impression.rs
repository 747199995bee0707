//! What the file system said of a checkout at its last shot, to tell cheaply that nothing changed.
//!
//! A file that is written gets another stamp, and so does a folder in which one is made or removed.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::mirror::Shot;
use crate::git::disk::{self, Stamp};
use crate::git::{Result, cli};

/// The name holds the format's version. The file is only a cache, so any other is not looked at.
const FILE: &str = "impression.1";

const IN_TREE: u8 = b'f';
const WITNESS: u8 = b'w';

/// How far a file's time can lag the clock: where times have fractions, and where they have none.
const TICK: Duration = Duration::from_millis(20);
const COARSE_TICK: Duration = Duration::from_secs(2);

/// A digest of a stamp.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Mark(u64);

impl Mark {
    /// Matches no stamp.
    pub(super) const UNSURE: Self = Self(0);
    const ABSENT: Self = Self(1);

    pub(super) fn of(stamp: &Stamp) -> Self {
        let mut hasher = DefaultHasher::new();
        stamp.hash(&mut hasher);
        Self(hasher.finish())
    }
}

/// The moment before a checkout is looked at.
pub(super) struct Marker(Duration);

impl Marker {
    pub(super) fn now() -> Self {
        Self(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default())
    }

    /// `files` are those in the shot. `witnesses` are the other paths that it depends on.
    pub(super) fn press(
        &self,
        shot: &Shot,
        root: &Path,
        files: &[(PathBuf, Stamp)],
        witnesses: impl Iterator<Item = PathBuf>,
    ) -> Impression {
        let mut records = Vec::new();
        let mut add = |kind: u8, mark: Mark, path: &Path| {
            let mark = format!("{:016x}", mark.0);
            records.extend([&[kind], mark.as_bytes(), cli::bytes(path), b"\0"].concat());
        };
        files.iter().for_each(|(path, stamp)| add(IN_TREE, self.mark(stamp), path));
        for path in witnesses {
            add(WITNESS, stamp(root, &path).map_or(Mark::ABSENT, |it| self.mark(&it)), &path);
        }
        Impression { shot: shot.clone(), records }
    }

    /// What changed in the marker's own tick could change again, and keep its stamp.
    fn mark(&self, stamp: &Stamp) -> Mark {
        let (seconds, nanoseconds) = stamp.changed;
        let changed = Duration::new(seconds.max(0).cast_unsigned(), nanoseconds as u32);
        let tick = if nanoseconds == 0 { COARSE_TICK } else { TICK };
        if changed + tick < self.0 { Mark::of(stamp) } else { Mark::UNSURE }
    }
}

pub(super) struct Impression {
    pub(super) shot: Shot,
    /// For each path: its kind, its mark in hexadecimal, its name and a NUL.
    records: Vec<u8>,
}

impl Impression {
    /// `None` if there is none, or a crash has cut it short. The shot comes last for that reason.
    pub(super) fn read(dir: &Path) -> Option<Self> {
        let mut records = std::fs::read(dir.join(FILE)).ok()?;
        let shot = records.split_off(records.iter().rposition(|&byte| byte == 0)? + 1);
        Some(Self { shot: serde_json::from_slice(&shot).ok()?, records })
    }

    pub(super) fn write(&self, dir: &Path) -> Result<()> {
        let (folder, shot) = (disk::temporary(dir)?, serde_json::json!(self.shot).to_string());
        let draft = folder.path().join(FILE);
        disk::write(&draft, [&self.records, shot.as_bytes()].concat())?;
        disk::rename(&draft, &dir.join(FILE))
    }

    pub(super) fn still_fits(&self, root: &Path) -> bool {
        self.entries().all(|(_, mark, path)| {
            stamp(root, &path).as_ref().map_or(Mark::ABSENT, Mark::of) == mark
        })
    }

    pub(super) fn files(&self) -> HashMap<PathBuf, Mark> {
        let files = self.entries().filter(|(kind, ..)| *kind == IN_TREE);
        files.map(|(_, mark, path)| (path, mark)).collect()
    }

    pub(super) fn witnesses(&self) -> impl Iterator<Item = PathBuf> {
        self.entries().filter(|(kind, ..)| *kind == WITNESS).map(|(.., path)| path)
    }

    fn entries(&self) -> impl Iterator<Item = (u8, Mark, PathBuf)> {
        cli::records(&self.records).filter_map(|record| {
            let (&kind, rest) = record.split_first()?;
            let (mark, path) = rest.split_at_checked(16)?;
            let mark = u64::from_str_radix(str::from_utf8(mark).ok()?, 16).ok()?;
            Some((kind, Mark(mark), cli::path(path)))
        })
    }
}

fn stamp(root: &Path, path: &Path) -> Option<Stamp> {
    root.join(path).symlink_metadata().ok().as_ref().map(Stamp::exact)
}
