//! Walks the workspace and stamps each file that counts.
//!
//! Git is not asked. It would obey the agent's ignore files, stop at a nested repository, and
//! compare times only to the second; and a workspace in which nothing changed needs no process.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, thread};

use tackroom_core::CommitId;

use super::ignores::{Ignores, is_cache};
use crate::git::disk::{Stamp, if_present};
use crate::git::error::cannot;
use crate::git::{Result, cli};

/// Fewer folders than this are not worth a thread.
const FOLDERS_PER_THREAD: usize = 16;

/// Which files count.
#[derive(Clone, Debug)]
pub(super) struct Scope {
    pub(super) root: PathBuf,
    pub(super) ignores: Arc<Ignores>,
    /// Files, with their folders, that a tree brought in since the base. No rule hides them.
    pub(super) tracked: HashSet<OsString>,
    pub(super) submodules: BTreeMap<PathBuf, CommitId>,
    pub(super) copied: HashSet<Vec<u8>>,
    /// Whether an untracked folder counts even if it is a repository of its own.
    pub(super) enters_clones: bool,
}

#[derive(Default)]
pub(super) struct Survey {
    pub(super) files: Vec<(PathBuf, Stamp)>,
    /// Each folder that was read.
    pub(super) folders: Vec<PathBuf>,
    /// Each `.git` below the root.
    pub(super) repositories: Vec<PathBuf>,
    /// The top-most ignored paths, but for well-known caches.
    pub(super) ignored: Vec<PathBuf>,
    unread: Vec<Folder>,
}

struct Folder {
    path: PathBuf,
    is_ignored: bool,
}

impl Scope {
    pub(super) fn survey(&self) -> Result<Survey> {
        let mut survey = Survey::default();
        let mut level = vec![Folder { path: PathBuf::new(), is_ignored: false }];
        while !level.is_empty() {
            for part in self.read_level(&level)? {
                survey.files.extend(part.files);
                survey.repositories.extend(part.repositories);
                survey.ignored.extend(part.ignored);
                survey.unread.extend(part.unread);
            }
            survey.folders.extend(level.into_iter().map(|folder| folder.path));
            level = std::mem::take(&mut survey.unread);
        }
        Ok(survey)
    }

    fn read_level(&self, level: &[Folder]) -> Result<Vec<Survey>> {
        let read = |folders: &[Folder]| {
            let mut part = Survey::default();
            folders.iter().try_for_each(|folder| self.read(folder, &mut part)).map(|()| part)
        };
        if level.len() <= FOLDERS_PER_THREAD {
            return Ok(vec![read(level)?]);
        }
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let share = level.len().div_ceil(cores).max(FOLDERS_PER_THREAD);
        thread::scope(|scope| {
            let threads: Vec<_> =
                level.chunks(share).map(|s| scope.spawn(move || read(s))).collect();
            let join = |thread: thread::ScopedJoinHandle<'_, _>| {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            threads.into_iter().map(join).collect()
        })
    }

    fn read(&self, folder: &Folder, survey: &mut Survey) -> Result<()> {
        let full = self.root.join(&folder.path);
        // An agent that is still at work may have removed it, but never the root.
        let entries = match fs::read_dir(&full) {
            entries if folder.path.as_os_str().is_empty() => entries.map(Some),
            entries => if_present(entries),
        };
        for entry in entries.map_err(cannot("list", &full))?.into_iter().flatten() {
            let entry = entry.map_err(cannot("list", &full))?;
            let kind = entry.file_type().map_err(cannot("list", &full))?;
            let name = entry.file_name();
            let path = folder.path.join(&name);
            if name == ".git" {
                survey.repositories.extend((path != name).then_some(path));
                continue;
            }
            let key = path.as_os_str();
            let is_tracked = self.ignores.in_base(key) || self.tracked.contains(key);
            let is_ignored =
                || folder.is_ignored || self.ignores.covers(&self.root, &path, kind.is_dir());
            if kind.is_dir() && self.submodules.contains_key(&path) {
                let repository = path.join(".git");
                let is_there = self.root.join(&repository).symlink_metadata().is_ok();
                survey.repositories.extend(is_there.then_some(repository));
                survey.files.push((path, Stamp::default()));
            } else if !is_tracked && is_ignored() {
                survey.ignored.extend((!is_cache(&self.root, &path)).then_some(path));
            } else if kind.is_dir() {
                let is_ignored = is_tracked && is_ignored();
                if is_tracked || self.enters_clones || !entry.path().join(".git").exists() {
                    survey.unread.push(Folder { path, is_ignored });
                }
            } else if (kind.is_file() || kind.is_symlink())
                && (is_tracked || !self.is_copied(&path))
            {
                let found = if_present(entry.metadata()).map_err(cannot("list", &full))?;
                survey.files.extend(found.map(|metadata| (path, Stamp::new(&metadata))));
            }
        }
        Ok(())
    }

    fn is_copied(&self, path: &Path) -> bool {
        self.copied.contains(cli::bytes(path))
    }
}
