//! Makes commits of a workspace's snapshots, and moves its branch to them.

use tackroom_core::{CommitId, TreeId};

use super::files::Files;
use super::{State, Workspace, filters};
use crate::git::Result;

impl Workspace {
    /// Writes the commit and moves nothing.
    pub async fn commit(
        &self,
        tree: &TreeId,
        parent: &CommitId,
        message: &str,
    ) -> Result<CommitId> {
        Box::pin(filters::require(&self.view, parent, tree)).await?;
        let commit = self.repository().commit(tree, Some(parent), message).await?;
        self.state.lock().await.made = Some((commit.clone(), tree.clone()));
        Ok(commit)
    }

    /// Takes what `merge` holds as tracked, although no commit has it yet. Otherwise a snapshot
    /// would lose the ignored files and the submodules' commits that the merge brought.
    pub async fn track(&self, merge: &TreeId) -> Result<()> {
        let mut state = self.settled().await?;
        state.files = Some(Files::load(&self.view, merge).await?);
        Ok(())
    }

    /// As [`commit`](Self::commit), for a merge of `base`, whose own files need no filter from us.
    pub async fn commit_merge(
        &self,
        tree: &TreeId,
        (tip, base): (&CommitId, &CommitId),
        message: &str,
    ) -> Result<CommitId> {
        Box::pin(filters::require(&self.view, base, tree)).await?;
        self.repository().commit_on(tree, &[tip, base], message).await
    }

    /// Moves the branch, forwards or backwards, and gives the agent a new git folder that is on it.
    pub async fn advance(&self, commit: &CommitId) -> Result<()> {
        let mut state = self.settled().await?;
        let known = state.made.iter().chain([&state.tip]).find(|(known, _)| known == commit);
        let tree = match known {
            Some((_, tree)) => tree.clone(),
            None => self.repository().tree(commit).await?,
        };
        let State { files, tip, .. } = &mut *state;
        if let Some(files) = files {
            files.sift_hidden_edits(&self.view, &tip.1).await?;
        }
        state.branch.advance(&self.link, commit).await?;
        state.tip = (commit.clone(), tree);
        self.hold(&mut state).await
    }
}
