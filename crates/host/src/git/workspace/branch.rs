//! The run's branch, which we move only for as long as it is ours.

use std::path::PathBuf;

use tackroom_core::CommitId;

use super::Layout;
use super::ledger::{Claim, Ledger};
use super::link::Link;
use crate::git::cli::{self, Git};
use crate::git::{GitError, Repository, Result};

#[derive(Debug)]
pub(super) struct Branch {
    name: String,
    worktree: PathBuf,
    ledger: Ledger,
    claim: Claim,
    /// Where we put it, with the worktree on it.
    placed: Option<CommitId>,
}

/// A branch that exists.
struct Found {
    commit: CommitId,
    checked_out: Option<PathBuf>,
}

impl Branch {
    pub(super) async fn open(
        repository: &Repository,
        layout: &Layout,
        ledger: &Ledger,
    ) -> Result<Self> {
        let claim = ledger.claim()?;
        let is_new = claim.is_none();
        let branch = Self {
            name: layout.branch.clone(),
            worktree: layout.worktree.clone(),
            ledger: ledger.clone(),
            claim: claim.unwrap_or(Claim::Held),
            placed: None,
        };
        if is_new {
            let git = repository.git();
            git.call("check-ref-format --branch").arg(&branch.name).run().await?;
            if branch.find(&git).await?.is_some() {
                return Err(GitError::BranchExists(branch.name));
            }
            ledger.set_claim(&Claim::Held)?;
        }
        Ok(branch)
    }

    pub(super) fn reference(&self) -> String {
        format!("refs/heads/{}", self.name)
    }

    /// Puts the worktree at `tip`. A released branch is left alone: the user may be working on it.
    pub(super) async fn put(&mut self, link: &Link, tip: &CommitId) -> Result<()> {
        match &self.claim {
            Claim::Released(left) if left == tip => detach(link, tip).await,
            _ => self.advance(link, tip).await,
        }
    }

    pub(super) async fn advance(&mut self, link: &Link, commit: &CommitId) -> Result<()> {
        let placed = self.placed.take();
        if placed.is_none() {
            self.take(link.git()).await?;
        }
        if placed.as_ref() != Some(commit) {
            link.move_branch(&self.reference(), placed.as_ref(), commit).await?;
        }
        if placed.is_none() {
            link.git().call("symbolic-ref HEAD").arg(self.reference()).run().await?;
        }
        self.placed = Some(commit.clone());
        Ok(())
    }

    async fn take(&mut self, git: &Git) -> Result<()> {
        if let Some(found) = self.find(git).await? {
            if let Some(dir) = found.checked_out.filter(|dir| *dir != self.worktree) {
                return Err(GitError::BranchInUse { branch: self.name.clone(), dir });
            }
            if matches!(&self.claim, Claim::Released(left) if *left != found.commit) {
                return Err(GitError::BranchMoved(self.name.clone()));
            }
        }
        self.set_claim(Claim::Held)
    }

    pub(super) async fn release(&mut self, link: &Link, tip: &CommitId) -> Result<()> {
        self.placed = None;
        if self.claim == Claim::Held {
            self.set_claim(Claim::Released(tip.clone()))?;
        }
        detach(link, tip).await
    }

    fn set_claim(&mut self, claim: Claim) -> Result<()> {
        if self.claim != claim {
            self.ledger.set_claim(&claim)?;
            self.claim = claim;
        }
        Ok(())
    }

    async fn find(&self, git: &Git) -> Result<Option<Found>> {
        let call = git.call("for-each-ref --format=%(objectname)%00%(worktreepath) --count=1");
        let answer = call.arg(self.reference()).run().await?;
        let mut fields = cli::records(answer.strip_suffix(b"\n").unwrap_or_default());
        let commit = fields.next().map(|id| CommitId::new(cli::text(id)));
        Ok(commit.map(|commit| Found { commit, checked_out: fields.next().map(cli::path) }))
    }
}

async fn detach(link: &Link, tip: &CommitId) -> Result<()> {
    let call = link.git().call("update-ref --no-deref -m tackroom HEAD");
    call.arg(tip.as_str()).run().await.map(drop)
}
