//! Tells the ignored paths that the project made from strays, which a fresh clone would lack.
//!
//! Before the project's own commands run, the strays are written down. Whatever else is there
//! afterwards is accepted. All of it rests on the walk that a snapshot takes anyway.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tackroom_core::{Digest, TreeId};

use super::files::Files;
use super::ledger::{ACCEPTED, ASIDE, COPIED, STRAYS};
use super::{State, Workspace};
use crate::git::{Result, cli, disk};

impl Workspace {
    /// The top-most ignored paths, as of the last snapshot or loan, that are no well-known cache
    /// and came from neither `copy`, a loan nor [`accept_ignored`](Self::accept_ignored).
    pub async fn strays(&self) -> Result<Vec<PathBuf>> {
        Ok(self.strays_in(&mut *self.settled().await?).await?.into_iter().collect())
    }

    /// Ignored paths that appear between now and the next snapshot are no strays.
    pub async fn accept_ignored(&self) -> Result<()> {
        let mut state = self.settled().await?;
        // After a crash, what the command has already made must not be written down as stray.
        if self.view.ledger.is_accepting()? {
            return Ok(());
        }
        self.write_down_strays(&mut state).await?;
        self.view.ledger.start_accepting()
    }

    /// As [`lend`](Self::lend) with the files as they are, but the strays are out of sight.
    pub async fn lend_without_strays(&self, own: &TreeId) -> Result<()> {
        self.lend(own, own).await?;
        let _state = self.state.lock().await;
        for path in self.view.ledger.paths(STRAYS)? {
            disk::rename(&self.dir().join(&path), &self.aside(&path))?;
            disk::prune(self.dir(), &path);
        }
        Ok(())
    }

    async fn strays_in(&self, state: &mut State) -> Result<BTreeSet<PathBuf>> {
        let files = self.files(state).await?;
        let mut strays = state.files.insert(files).ignored.clone();
        if !strays.is_empty() {
            let ledger = &self.view.ledger;
            let (accepted, copied) = (ledger.paths(ACCEPTED)?, ledger.paths(COPIED)?);
            let copied: BTreeSet<_> = copied.iter().flat_map(|path| path.ancestors()).collect();
            strays.retain(|path| !accepted.contains(path) && !copied.contains(path.as_path()));
        }
        Ok(strays)
    }

    pub(super) async fn write_down_strays(&self, state: &mut State) -> Result<()> {
        self.view.ledger.set_paths(STRAYS, &self.strays_in(state).await?)
    }

    pub(super) fn accept_all_but_strays(&self, files: &Files) -> Result<()> {
        if files.ignored.is_empty() {
            return Ok(());
        }
        let ledger = &self.view.ledger;
        let mut accepted = ledger.paths(ACCEPTED)?;
        accepted.extend(files.ignored.difference(&ledger.paths(STRAYS)?).cloned());
        ledger.set_paths(ACCEPTED, &accepted)
    }

    /// What a borrower has made in the place of one goes. Safe to repeat after a crash.
    pub(super) async fn bring_back_strays(&self, files: &mut Files) -> Result<()> {
        let mut returned = Vec::new();
        for path in self.view.ledger.paths(STRAYS)? {
            let aside = self.aside(&path);
            if disk::inspect(&aside)?.is_some() {
                let in_the_way = disk::obstacle(self.dir(), &path).unwrap_or(&path);
                disk::remove(&self.dir().join(in_the_way))?;
                disk::rename(&aside, &self.dir().join(&path))?;
                returned.push(path);
            }
        }
        if returned.is_empty() {
            return Ok(());
        }
        files.ignored.extend(returned.iter().cloned());
        self.view.flush(returned).await
    }

    fn aside(&self, stray: &Path) -> PathBuf {
        self.private().join(ASIDE).join(&Digest::of(cli::bytes(stray))[..32])
    }
}
