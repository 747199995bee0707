//! Where the files under judgement are: a run's worktree, a trial's plot, or the user's checkout.

use std::path::{Path, PathBuf};

use tackroom_core::TreeId;

use super::{GitError, Plot, Repository, Result, Workspace};

/// Answers what it can without opening a plot, which most trials never need.
#[derive(Debug)]
pub enum Desk {
    Worktree(Box<Workspace>),
    Plot(Box<Plot>),
    /// With the repository of its [`Mirror`](super::Mirror). It cannot be opened.
    Checkout(Box<Repository>),
}

impl From<Workspace> for Desk {
    fn from(workspace: Workspace) -> Self {
        Self::Worktree(Box::new(workspace))
    }
}

impl Desk {
    pub fn dir(&self) -> &Path {
        match self {
            Self::Worktree(workspace) => workspace.dir(),
            Self::Plot(plot) => plot.dir(),
            Self::Checkout(repository) => repository.root(),
        }
    }

    /// Holds every tree that a snapshot has given so far. To write to it, [`open`](Self::open) first.
    pub fn repository(&self) -> &Repository {
        match self {
            Self::Worktree(workspace) => workspace.repository(),
            Self::Plot(plot) => {
                plot.opened().map_or(plot.seed().repository(), Workspace::repository)
            }
            Self::Checkout(repository) => repository,
        }
    }

    pub async fn open(&self) -> Result<&Workspace> {
        match self {
            Self::Worktree(workspace) => Ok(workspace),
            Self::Plot(plot) => plot.workspace().await,
            Self::Checkout(_) => Err(GitError::NotAWorkspace(self.dir().to_owned())),
        }
    }

    /// The files as they are now. A worktree keeps them from `git gc`, unless they are `committed`.
    pub async fn snapshot(&self, committed: &TreeId) -> Result<TreeId> {
        match self {
            Self::Worktree(workspace) => {
                let tree = workspace.snapshot().await?;
                if tree != *committed {
                    workspace.keep(&tree).await?;
                }
                Ok(tree)
            }
            Self::Plot(plot) if plot.opened().is_none() && plot.is_untouched() => {
                Ok(plot.seed().tip_tree().clone())
            }
            _ => self.open().await?.snapshot().await,
        }
    }

    /// Brings in the ignored files that `copy` names. A plot has them from the start.
    pub async fn copy_ignored(&self) -> Result<()> {
        match self {
            Self::Worktree(workspace) => workspace.copy_ignored().await.map(drop),
            Self::Plot(_) | Self::Checkout(_) => Ok(()),
        }
    }

    /// Ignored paths that appear between now and the next snapshot are the project's own.
    pub async fn accept_ignored(&self) -> Result<()> {
        self.open().await?.accept_ignored().await
    }

    /// What `copy` has brought in so far, in order. Nothing, for a plot that is not opened.
    pub fn copied(&self) -> Result<Vec<PathBuf>> {
        self.opened().map_or(Ok(Vec::new()), Workspace::copied)
    }

    fn opened(&self) -> Option<&Workspace> {
        match self {
            Self::Worktree(workspace) => Some(workspace),
            Self::Plot(plot) => plot.opened(),
            Self::Checkout(_) => None,
        }
    }

    /// Leaves a worktree for a person. Nobody comes back to a plot.
    pub async fn hand_over(&self, finished: bool) -> Result<()> {
        match self {
            Self::Worktree(workspace) => workspace.hand_over(finished).await,
            Self::Plot(_) | Self::Checkout(_) => Ok(()),
        }
    }

    pub async fn remove(self) -> Result<()> {
        match self {
            Self::Worktree(workspace) => workspace.remove().await,
            Self::Plot(plot) => plot.remove().await,
            Self::Checkout(_) => Ok(()),
        }
    }
}
