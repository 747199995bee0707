//! A trial's own repository and folder, made only as far as the trial needs them.

mod bed;
pub(super) mod git_folder;
mod index_file;
mod inventory;
mod nursery;
mod seed;
mod stencil;

use std::path::{Path, PathBuf};

use tackroom_core::Globs;
use tokio::sync::OnceCell;

use self::bed::Bed;
pub use self::nursery::Nursery;
pub use self::seed::Seed;
use super::{Layout, Result, Workspace, disk};
use crate::Host;

const BRANCH: &str = "main";

/// It keeps to `work`, `scratch`, `git` and `repo` in its folder, until [`remove`](Self::remove)
/// takes the whole.
#[derive(Debug)]
pub struct Plot {
    seed: Seed,
    host: Host,
    root: PathBuf,
    layout: Layout,
    /// Set once the folder is ours. Without a bed, it is the workspace that fills it.
    bed: OnceCell<Option<Bed>>,
    workspace: OnceCell<Workspace>,
}

impl Plot {
    /// Touches no file. `copy` names ignored files to bring from the user's checkout.
    pub fn new(seed: &Seed, host: &Host, dir: &Path, copy: Globs) -> Self {
        let layout = Layout {
            worktree: dir.join("work"),
            private: dir.join("git"),
            scratch: dir.join("scratch"),
            branch: BRANCH.into(),
            base: seed.base().clone(),
            copy,
        };
        let (bed, workspace) = Default::default();
        Self { seed: seed.clone(), host: host.clone(), root: dir.into(), layout, bed, workspace }
    }

    pub fn seed(&self) -> &Seed {
        &self.seed
    }

    /// Where the trial's files are, or will be.
    pub fn dir(&self) -> &Path {
        &self.layout.worktree
    }

    /// The sandbox's other writable folder.
    pub fn scratch(&self) -> &Path {
        &self.layout.scratch
    }

    /// The user's own working tree.
    pub fn checkout(&self) -> &Path {
        self.seed.checkout().root()
    }

    /// Writes the seed's files, those that `copy` names, and a git folder for the agent, once.
    pub async fn lay_out(&self) -> Result<()> {
        if self.break_ground().await?.is_none() {
            self.workspace().await?;
        }
        Ok(())
    }

    /// Clears what an interrupted eval left, and makes a bed if the seed is small enough.
    async fn break_ground(&self) -> Result<Option<&Bed>> {
        let work = async || {
            let Layout { worktree, private, copy, .. } = &self.layout;
            let folders = [worktree, private, &self.agents_git(), &self.repository()];
            folders.into_iter().try_for_each(|folder| disk::remove(folder))?;
            let stencil = if copy.is_empty() { self.seed.stencil().await? } else { None };
            let Some(stencil) = stencil else { return Ok(None) };
            Bed::make(&self.seed, stencil, worktree, &self.agents_git()).await.map(Some)
        };
        Ok(self.bed.get_or_try_init(work).await?.as_ref())
    }

    /// If true, a snapshot would be the seed's tip. If false, only a snapshot can tell.
    pub fn is_untouched(&self) -> bool {
        self.bed.get().is_none_or(|bed| bed.as_ref().is_some_and(Bed::has_its_files))
    }

    /// The whole workspace, with the files and the agent's git folder as they are.
    pub async fn workspace(&self) -> Result<&Workspace> {
        self.workspace.get_or_try_init(|| Box::pin(self.open())).await
    }

    async fn open(&self) -> Result<Workspace> {
        let is_laid_out = self.break_ground().await?.is_some();
        let dir = git_folder::make_for_trial(&self.repository(), &self.seed).await?;
        let repository = self.seed.checkout().disposable(&dir).with_host(&self.host);

        // Opening replaces the agent's git folder, in which a check may yet look for its commits.
        let (agents_git, aside) = (self.agents_git(), self.layout.private.join("aside"));
        let has_own_git = is_laid_out && disk::is_folder(&agents_git);
        if has_own_git {
            disk::rename(&agents_git, &aside)?;
        }
        if is_laid_out {
            // A folder that the agent emptied must not pass for one that was never filled.
            disk::remove(&self.dir().join(".git"))?;
            git_folder::point_at_agents(self.dir())?;
        }
        let workspace = Workspace::open(&repository, self.layout.clone(), self.seed.tip()).await?;
        if has_own_git {
            disk::remove(&agents_git)?;
            disk::rename(&aside, &agents_git)?;
        }
        workspace.copy_ignored().await?;
        Ok(workspace)
    }

    /// The workspace, if anything has needed it yet.
    pub fn opened(&self) -> Option<&Workspace> {
        self.workspace.get()
    }

    /// Deletes the plot's folder and all that is in it, read-only or not. The trial's processes must
    /// be gone: see [`Shell::settled`](crate::Shell::settled).
    pub async fn remove(self) -> Result<()> {
        if let Some(bed) = self.bed.into_inner().flatten() {
            self.seed.spares().offer(bed);
        }
        if disk::inspect(&self.layout.worktree)?.is_none() {
            // A few empty folders, as a rule, which is less work than handing them to a thread.
            return disk::remove(&self.root);
        }
        disk::blocking(move || disk::remove(&self.root)).await
    }

    fn agents_git(&self) -> PathBuf {
        self.layout.scratch.join("git")
    }

    fn repository(&self) -> PathBuf {
        self.root.join("repo")
    }
}
