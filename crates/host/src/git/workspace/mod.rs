//! A run's worktree, from its making through its snapshots to its removal.

mod attributes;
pub(super) mod borrower;
mod branch;
mod clock;
mod commits;
mod compare;
mod copy;
mod custody;
mod files;
mod filters;
mod ignores;
mod impression;
mod ledger;
mod link;
mod loans;
mod loose_ref;
mod mirror;
mod strays;
mod submodules;
mod survey;
mod view;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use tackroom_core::{CommitId, Globs, TreeId};
use tokio::sync::Mutex;

use self::branch::Branch;
use self::files::Files;
pub use self::ignores::is_cache;
use self::ledger::{COPIED, Ledger};
use self::link::Link;
pub use self::mirror::{Mirror, Shot};
use self::submodules::{Differences, Submodules};
use self::view::View;
use super::error::cannot;
use super::{Repository, Result, disk};

/// Where a run's workspace lives and what it starts from.
#[derive(Clone, Debug)]
pub struct Layout {
    pub worktree: PathBuf,
    /// Ours alone: the sandbox must not let commands write here.
    pub private: PathBuf,
    /// Writable by the agent, whose own git folder is `git/` in it.
    pub scratch: PathBuf,
    pub branch: String,
    pub base: CommitId,
    /// Ignored files of the checkout that the workspace needs.
    pub copy: Globs,
}

/// The caller holds the run's lock. Any method may be cut short by a crash or by dropping it.
#[derive(Debug)]
pub struct Workspace {
    view: View,
    link: Link,
    fresh: bool,
    rescued: Option<TreeId>,
    state: Mutex<State>,
}

#[derive(Debug)]
struct State {
    /// Taken out while it changes, so that a call that fails or is dropped leaves nothing stale.
    files: Option<Files>,
    submodules: Submodules,
    branch: Branch,
    tip: (CommitId, TreeId),
    /// The commit that was written last, to save asking git for its tree.
    made: Option<(CommitId, TreeId)>,
    kept: HashSet<TreeId>,
}

impl Workspace {
    /// Creates the workspace, or takes it up again after any stop or crash.
    ///
    /// `tip` is the last commit that the trace holds. Files stay as they are, hand edits included,
    /// and the branch is put at `tip`, unless the run has finished and the user has taken it over.
    pub async fn open(repository: &Repository, mut layout: Layout, tip: &CommitId) -> Result<Self> {
        for folder in [&mut layout.worktree, &mut layout.private, &mut layout.scratch] {
            disk::make_folder(folder)?;
            *folder = fs::canonicalize(&folder).map_err(cannot("find", folder))?;
        }
        let ledger = Ledger::new(&layout.private, repository.durability());
        let mut branch = Branch::open(repository, &layout, &ledger).await?;
        let fresh = ledger.is_incomplete()? || is_empty(&layout.worktree)?;
        if fresh {
            ledger.start_afresh()?;
            disk::remove(&layout.worktree)?;
            disk::make_folder(&layout.worktree)?;
        }
        let link = Link::open(repository, &layout, tip).await?;
        branch.put(&link, tip).await?;

        let tree = repository.tree(tip).await?;
        let base = repository.tree(&layout.base).await?;
        let view = View::new(repository, layout, ledger, &base).await?;
        let mut files = None;
        if fresh {
            files = Some(Files::create(&view, &tree).await?);
            view.ledger.mark_complete()?;
        }
        let tip = (tip.clone(), tree);
        let (submodules, kept) = Default::default();
        let state = Mutex::new(State { files, submodules, branch, tip, made: None, kept });
        let mut workspace = Self { view, link, fresh, rescued: None, state };
        workspace.rescued = workspace.rescue().await?;
        let mut state = workspace.settled().await?;
        workspace.hold(&mut state).await?;
        workspace.tend_submodules(&mut state, Differences::Leave).await?;
        drop(state);
        Ok(workspace)
    }

    /// After a crash during a loan, a person's edits cannot be told from the borrower's.
    async fn rescue(&self) -> Result<Option<TreeId>> {
        let Some(loan) = self.view.ledger.loan()? else { return Ok(None) };
        let found = Files::load(&self.view, &loan.shown).await?.snapshot(&self.view).await?;
        self.keep(&found).await?;
        Ok((found != loan.own && found != loan.shown).then_some(found))
    }

    pub fn repository(&self) -> &Repository {
        &self.view.repository
    }

    pub fn dir(&self) -> &Path {
        &self.view.layout.worktree
    }

    pub fn private(&self) -> &Path {
        &self.view.layout.private
    }

    /// Whether `open` had to make the folder, so that `copy` and `setup` are needed.
    pub fn is_fresh(&self) -> bool {
        self.fresh
    }

    /// What `open` found, and kept, in a folder that had been written to during an unfinished loan.
    pub fn rescued(&self) -> Option<&TreeId> {
        self.rescued.as_ref()
    }

    /// Brings in the checkout's ignored files that `layout.copy` names. No snapshot holds them.
    pub async fn copy_ignored(&self) -> Result<Vec<PathBuf>> {
        let mut state = self.settled().await?;
        let mut paths = copy::find(self.repository().checkout(), &self.view.layout.copy).await?;
        let mut files = self.files(&mut state).await?;
        paths.retain(|path| !files.holds(path) && disk::obstacle(self.dir(), path).is_none());
        files.exclude(&self.view, &paths)?;
        state.files = Some(files);
        copy::bring(self.repository().root(), &self.view.layout, paths.clone()).await?;
        self.view.flush(paths.clone()).await?;
        Ok(paths)
    }

    /// What [`copy_ignored`](Self::copy_ignored) has brought in so far, in order.
    pub fn copied(&self) -> Result<Vec<PathBuf>> {
        Ok(self.view.ledger.paths(COPIED)?.into_iter().collect())
    }

    /// The files as they are now. An open loan is taken back first.
    ///
    /// No tree can hold an edit inside a submodule, so one is undone and reported as an error.
    pub async fn snapshot(&self) -> Result<TreeId> {
        self.snapshot_in(&mut *self.settled().await?).await
    }

    async fn snapshot_in(&self, state: &mut State) -> Result<TreeId> {
        let mut files = self.files(state).await?;
        let tree = files.snapshot(&self.view).await?;
        if self.view.ledger.is_accepting()? {
            self.accept_all_but_strays(&files)?;
            self.view.ledger.stop_accepting()?;
        }
        state.files = Some(files);
        self.tend_submodules(state, Differences::Refuse).await?;
        Ok(tree)
    }

    async fn tend_submodules(&self, state: &mut State, differences: Differences) -> Result<()> {
        let files = self.files(state).await?;
        let files = state.files.insert(files);
        Box::pin(state.submodules.tend(&self.view, files, differences)).await
    }

    /// Keeps `tree` from `git gc` until [`remove`](Self::remove).
    pub async fn keep(&self, tree: &TreeId) -> Result<()> {
        self.keep_in(&mut *self.state.lock().await, tree).await
    }

    async fn keep_in(&self, state: &mut State, tree: &TreeId) -> Result<()> {
        if !state.kept.contains(tree) {
            self.link.keep(tree).await?;
            state.kept.insert(tree.clone());
        }
        Ok(())
    }

    async fn files(&self, state: &mut State) -> Result<Files> {
        if let Some(files) = state.files.take() {
            return Ok(files);
        }
        let shown = self.view.ledger.loan()?.map(|loan| loan.shown);
        Files::load(&self.view, shown.as_ref().unwrap_or(&state.tip.1)).await
    }

    /// Deletes the worktree and the kept snapshots, but never the branch.
    pub async fn remove(self) -> Result<()> {
        // A half-deleted folder must not pass for the agent's work.
        self.view.ledger.start_afresh()?;
        let State { mut branch, tip, .. } = self.state.into_inner();
        branch.release(&self.link, &tip.0).await?;
        let layout = self.view.layout;
        let folders = [layout.worktree, layout.scratch.join("git"), layout.private.join("repo")];
        disk::blocking(move || folders.iter().try_for_each(|folder| disk::remove(folder))).await?;
        self.link.remove().await
    }
}

fn is_empty(folder: &Path) -> Result<bool> {
    Ok(fs::read_dir(folder).map_err(cannot("list", folder))?.next().is_none())
}
