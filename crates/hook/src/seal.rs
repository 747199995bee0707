//! The protected files by their bytes on disk.
//!
//! A snapshot has git's view of them. That lacks what is ignored, too large or behind a link, and
//! it is the same for two files that `.gitattributes` makes alike.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tackroom_core::{Digest, Finding, Verdict};
use tackroom_host::git::{Mirror, is_cache};

use crate::guard::{LOCAL_SETTINGS, stem};
use crate::shelf::store;
use crate::turn::name;
use crate::{Guard, Turn};

/// Past these, a file is known by its times and not read: for one file, and for all of a seal's.
const MAX_FILE_BYTES: u64 = 16 << 20;
const MAX_BYTES: u64 = 256 << 20;

/// A file that changed so lately could change again and keep its times.
const TICK_SECONDS: i64 = 2;

/// The Finder writes one into each folder that it shows.
const FINDER_FILE: &str = ".DS_Store";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Seal(BTreeMap<String, Print>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Print {
    stamp: String,
    /// Whether the same stamp will mean the same content.
    is_settled: bool,
    /// A digest of a file and of whether it is executable, or where a link points.
    content: Option<String>,
}

impl Print {
    fn differs(&self, other: &Self) -> bool {
        match self.content.as_ref().zip(other.content.as_ref()) {
            Some((one, other)) => one != other,
            None => self.stamp != other.stamp,
        }
    }
}

impl Seal {
    /// The turn's checkout now. Only the files that were touched since `last` are read.
    pub fn take(turn: &Turn, guard: &Guard, last: &Self) -> Self {
        let is_deep = |pattern: &str| pattern.contains("**");
        let patterns = Vec::from_iter(guard.protected().patterns());
        let surveyed =
            patterns.iter().copied().any(is_deep).then(|| Mirror::surveyed(&turn.mirror()));
        let mut reaches = BTreeMap::<PathBuf, Reach>::new();
        for pattern in patterns {
            let reach = reaches.entry(stem(pattern)).or_default();
            match is_deep(pattern) {
                true => reach.is_deep = true,
                false => reach.depth = reach.depth.max(pattern.split('/').count()),
            }
        }
        let mut walk = Walk {
            root: &turn.root,
            guard,
            last,
            surveyed: surveyed.unwrap_or_default(),
            now: Timestamp::now().as_second(),
            budget: MAX_BYTES,
            seal: Self::default(),
        };
        reaches.iter().for_each(|(start, reach)| walk.walk(start, *reach));
        walk.seal
    }

    /// The one that was kept for a turn.
    pub fn read(turn: &Turn) -> io::Result<Self> {
        Ok(serde_json::from_slice(&fs::read(file(turn))?)?)
    }

    pub fn write(&self, turn: &Turn) -> io::Result<()> {
        store(&file(turn), self)
    }

    /// Each name that differs in `now`, with what became of it.
    pub fn changes<'a>(&'a self, now: &'a Self) -> Vec<(&'a str, &'static str)> {
        let change = |name: &'a String| match (self.0.get(name), now.0.get(name)) {
            (Some(old), Some(new)) => old.differs(new).then_some((name.as_str(), "changed")),
            (None, _) => Some((name.as_str(), "added")),
            (_, None) => Some((name.as_str(), "deleted")),
        };
        let names = BTreeSet::from_iter(self.0.keys().chain(now.0.keys()));
        names.into_iter().filter_map(change).collect()
    }

    /// A failure if `now` differs in any file but those that are `reported` already.
    pub fn breach(&self, now: &Self, reported: &[PathBuf]) -> Option<Finding> {
        let reported: HashSet<_> = reported.iter().map(PathBuf::as_path).collect();
        let changes = self.changes(now).into_iter();
        let lines = changes.filter(|(name, _)| !reported.contains(Path::new(name)));
        let lines = String::from_iter(lines.map(|(name, what)| format!("\n- {name} was {what}")));
        let log = format!(
            "Protected files may not change, even where git does not show it. Undo this:{lines}\n\
             A person can put files that tools generate in `hooks.unprotect`."
        );
        (!lines.is_empty()).then(|| Finding::new("protected", Verdict::Fail, log))
    }

    /// Takes for its own what changed from `before` to `after`, in files that were still intact.
    pub fn excuse(&mut self, before: &Self, after: &Self) {
        let broken: HashSet<_> = self.changes(before).iter().map(|it| it.0.to_owned()).collect();
        for (name, _) in before.changes(after).into_iter().filter(|it| !broken.contains(it.0)) {
            match after.0.get(name) {
                Some(print) => self.0.insert(name.to_owned(), print.clone()),
                None => self.0.remove(name),
            };
        }
    }
}

fn file(turn: &Turn) -> PathBuf {
    turn.mirror().join(format!("{}.seal", name(&turn.session)))
}

/// How far below one folder the globs that begin with it can match.
#[derive(Clone, Copy, Default)]
struct Reach {
    depth: usize,
    is_deep: bool,
}

struct Walk<'a> {
    root: &'a Path,
    guard: &'a Guard,
    last: &'a Seal,
    /// The folders that git does not ignore.
    surveyed: HashSet<PathBuf>,
    now: i64,
    budget: u64,
    seal: Seal,
}

impl Walk<'_> {
    fn walk(&mut self, start: &Path, reach: Reach) {
        let (mut unread, mut followed) = (vec![start.to_owned()], HashSet::new());
        while let Some(name) = unread.pop() {
            let path = self.root.join(&name);
            let Ok(mut found) = path.symlink_metadata() else { continue };
            let counts = self.guard.forbids(&name) && name != Path::new(LOCAL_SETTINGS);
            if found.is_symlink() {
                // One that leads out of the checkout could lead anywhere, unless a glob names it.
                let is_near = |to: &PathBuf| name == start || to.starts_with(self.root);
                let target = path.canonicalize().ok().filter(is_near);
                let is_new = |to: &PathBuf| !to.is_dir() || followed.insert(to.clone());
                found = target.filter(is_new).and_then(|it| it.metadata().ok()).unwrap_or(found);
            }
            if !found.is_dir() {
                if counts {
                    self.note(&name, &path, &found);
                }
                continue;
            }
            let mut entries = Vec::from_iter(fs::read_dir(&path).into_iter().flatten().flatten());
            entries.sort_by_cached_key(fs::DirEntry::file_name);
            for entry in entries {
                let inner = name.join(entry.file_name());
                let is_file = entry.file_type().is_ok_and(|kind| kind.is_file());
                let matters = self.guard.protected().matches(&inner)
                    || !is_file && self.leads_on(&inner, start, reach);
                if matters && !self.is_foreign(&inner, is_file) {
                    unread.push(inner);
                }
            }
        }
    }

    /// `**` does not go into ignored folders, where builds keep files of every name.
    fn leads_on(&self, folder: &Path, start: &Path, reach: Reach) -> bool {
        folder.components().count() < reach.depth
            || reach.is_deep && (self.surveyed.contains(folder) || !self.surveyed.contains(start))
    }

    fn is_foreign(&self, name: &Path, is_file: bool) -> bool {
        name.ends_with(".git")
            || name.ends_with(FINDER_FILE)
            || is_cache(self.root, name)
            || !is_file && self.root.join(name).join(".git").exists()
    }

    fn note(&mut self, name: &Path, path: &Path, found: &Metadata) {
        let name = name.to_string_lossy().into_owned();
        let stamp =
            format!("{} {} {}.{}", found.ino(), found.size(), found.ctime(), found.ctime_nsec());
        let known = self.last.0.get(&name).filter(|it| it.is_settled && it.stamp == stamp);
        let content = match known {
            Some(known) => known.content.clone(),
            None if found.is_symlink() => path.read_link().ok().map(|to| to.display().to_string()),
            None if !found.is_file() => return,
            None if found.size() > MAX_FILE_BYTES.min(self.budget) => None,
            None => {
                self.budget -= found.size();
                let is_executable = [u8::from(found.mode() & 0o100 != 0)];
                fs::read(path)
                    .ok()
                    .map(|it| Digest::default().part(is_executable).part(it).finish())
            }
        };
        let is_settled = found.ctime() + TICK_SECONDS < self.now;
        self.seal.0.insert(name, Print { stamp, is_settled, content });
    }
}
