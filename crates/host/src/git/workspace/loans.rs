//! Lends the files to work that is not the agent's, and takes them back.

use tackroom_core::TreeId;
use tokio::sync::MutexGuard;

use super::ledger::Loan;
use super::submodules::{Differences, Submodules};
use super::{State, Workspace};
use crate::git::Result;

impl Workspace {
    /// Makes the files `tree`, keeping a snapshot of them first. Ignored files and leftovers stay.
    pub async fn restore(&self, tree: &TreeId) -> Result<()> {
        let mut state = self.settled().await?;
        let shown = self.snapshot_in(&mut state).await?;
        if shown != *tree {
            // As the end of a loan, this is completed by `open` if it is cut short.
            self.record(&mut state, &Loan { own: tree.clone(), shown }).await?;
            self.end_loan(&mut state).await?;
        }
        Ok(())
    }

    /// Opens the files to work that is not the agent's. `own` is the snapshot now; the files
    /// become `shown` until [`take_back`](Self::take_back).
    pub async fn lend(&self, own: &TreeId, shown: &TreeId) -> Result<()> {
        let mut state = self.settled().await?;
        let now = self.snapshot_in(&mut state).await?;
        if now != *own {
            // Somebody has written since, and the loan is about to undo it.
            self.keep_in(&mut state, &now).await?;
        }
        self.record(&mut state, &Loan { own: own.clone(), shown: shown.clone() }).await?;
        let mut files = self.files(&mut state).await?;
        // A check must not pass on bytes that no checkout of the branch would have.
        if files.doubt_hidden_edits(&self.view, &state.tip.1).await? || files.tree() != shown {
            files.turn_into(&self.view, shown).await?;
        }
        state.files = Some(files);
        Ok(())
    }

    async fn record(&self, state: &mut State, loan: &Loan) -> Result<()> {
        if loan.own != loan.shown {
            self.keep_in(state, &loan.own).await?;
            self.keep_in(state, &loan.shown).await?;
        }
        self.write_down_strays(state).await?;
        state.submodules.hide_strays(&self.view)?;
        self.view.ledger.open_loan(loan)
    }

    /// Makes tracked files the agent's own again, and notes new untracked files as leftovers.
    pub async fn take_back(&self) -> Result<()> {
        self.settled().await.map(drop)
    }

    /// The state, with no loan open.
    pub(super) async fn settled(&self) -> Result<MutexGuard<'_, State>> {
        let mut state = self.state.lock().await;
        self.end_loan(&mut state).await?;
        Ok(state)
    }

    async fn end_loan(&self, state: &mut State) -> Result<()> {
        let Some(loan) = self.view.ledger.loan()? else { return Ok(()) };
        let mut files = self.files(state).await?;
        files.turn_into(&self.view, &loan.own).await?;
        self.accept_all_but_strays(&files)?;
        self.bring_back_strays(&mut files).await?;
        state.files = Some(files);
        self.tend_submodules(state, Differences::Undo).await?;
        self.view.ledger.close_loan()?;
        Submodules::show_strays(&self.view)
    }
}
