//! A small seed's files and the agent's git folder, as one trial gets them.
//!
//! Making and deleting folders is most of what a quick trial costs, so a bed that nobody touched
//! goes to the seed's next trial.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::inventory::Inventory;
use super::stencil::Stencil;
use super::{Seed, git_folder};
use crate::git::{Result, disk};

#[derive(Debug)]
pub(super) struct Bed {
    files: Inventory,
    git: Inventory,
}

impl Bed {
    /// Neither `worktree` nor `git_dir` may exist.
    pub(super) async fn make(
        seed: &Seed,
        stencil: &Stencil,
        worktree: &Path,
        git_dir: &Path,
    ) -> Result<Self> {
        [worktree, git_dir].into_iter().try_for_each(disk::make_parent)?;
        let spare = seed.spares().lock().pop();
        if let Some(mut bed) = spare
            && bed.move_if_intact(worktree, git_dir)
        {
            return Ok(bed);
        }
        // A move may have failed half-way.
        disk::remove(worktree)?;
        disk::make_folder(worktree)?;
        git_folder::make_for_agent(git_dir, seed, &stencil.apply(worktree)?).await?;
        git_folder::point_at_agents(worktree)?;
        Ok(Self { files: Inventory::take(worktree)?, git: Inventory::take(git_dir)? })
    }

    pub(super) fn has_its_files(&self) -> bool {
        self.files.is_intact()
    }

    /// A failure, such as a move to another file system, costs only the making of a new bed.
    fn move_if_intact(&mut self, worktree: &Path, git_dir: &Path) -> bool {
        self.files.is_intact()
            && self.git.is_intact()
            && self.files.move_to(worktree).and_then(|()| self.git.move_to(git_dir)).is_ok()
    }
}

/// Beds between two trials, in a folder that no sandbox can write.
#[derive(Debug)]
pub(super) struct Spares {
    dir: PathBuf,
    taken_in: AtomicUsize,
    beds: Mutex<Vec<Bed>>,
}

impl Spares {
    pub(super) fn new(dir: PathBuf) -> Self {
        Self { dir, taken_in: AtomicUsize::new(0), beds: Mutex::default() }
    }

    /// Leaves a bed that was touched where it is.
    pub(super) fn offer(&self, mut bed: Bed) {
        let number = self.taken_in.fetch_add(1, Ordering::Relaxed);
        let [worktree, git_dir] = ["work", "git"].map(|it| self.dir.join(format!("{it}-{number}")));
        if bed.move_if_intact(&worktree, &git_dir) {
            self.lock().push(bed);
        }
    }

    fn lock(&self) -> MutexGuard<'_, Vec<Bed>> {
        self.beds.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
