//! Whose git folder a worktree uses: the agent's while the run goes on, and the real one after.

use std::path::Path;

use super::{State, Workspace, borrower};
use crate::git::{Result, disk};

impl Workspace {
    /// Points the worktree at a throw-away git folder, which the sandbox lets the agent write.
    pub(super) async fn hold(&self, state: &mut State) -> Result<()> {
        let draft = borrower::draft_for_agent(&self.view, &state.branch, &state.tip.0)?;
        self.write_index(state, &draft.join("index")).await?;
        let git_dir = borrower::give_to_agent(&draft, &self.view.layout)?;
        self.link.point_at(&git_dir)?;
        self.link.bring_back_nested()
    }

    /// Leaves an ordinary linked worktree for a person. If `finished`, the branch is set free.
    pub async fn hand_over(&self, finished: bool) -> Result<()> {
        let mut state = self.settled().await?;
        self.link.point_home()?;
        let State { branch, tip, .. } = &mut *state;
        if finished {
            branch.release(&self.link, &tip.0).await?;
        }
        let draft = self.link.home().join("index.new");
        self.write_index(&mut state, &draft).await?;
        self.view.ledger.durability.flush(self.link.home(), vec!["index.new".into()]).await?;
        disk::rename(&draft, &self.link.home().join("index"))?;
        let files = self.files(&mut state).await?;
        self.link.set_aside_nested(&files.survey().await?.repositories)?;
        self.link.set_aside_nested(&state.submodules.repositories(&self.view).await?)?;
        state.files = Some(files);
        Ok(())
    }

    /// Writes an index that matches the tip.
    async fn write_index(&self, state: &mut State, file: &Path) -> Result<()> {
        let files = self.files(state).await?;
        let copy = self.view.index.copy_to(file, state.tip.0.as_str().len())?;
        let is_right = *files.tree() == state.tip.1;
        state.files = Some(files);
        if is_right {
            return Ok(());
        }
        disk::remove(&file.with_added_extension("lock"))?;
        copy.switch(&state.tip.1).await
    }
}
