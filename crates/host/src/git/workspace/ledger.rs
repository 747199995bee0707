//! What a workspace must remember across a crash, as small files in its private folder.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tackroom_core::{CommitId, TreeId};

use crate::git::durability::Durability;
use crate::git::error::cannot;
use crate::git::{Result, cli, disk};

const ACCEPTING: &str = "accepting";
const CLAIM: &str = "branch";
const INCOMPLETE: &str = "incomplete";
const LOAN: &str = "loan";
pub(super) const ACCEPTED: &str = "accepted";
/// The folder that holds the strays while they are out of sight.
pub(super) const ASIDE: &str = "ignored-aside";
pub(super) const COPIED: &str = "copied";
pub(super) const LEFTOVERS: &str = "leftovers";
/// The strays that there were when the last loan, or the last time of accepting, began.
pub(super) const STRAYS: &str = "ignored-strays";

/// The files may be anything between `shown` and `own`, and must end as `own`.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Loan {
    pub(super) own: TreeId,
    pub(super) shown: TreeId,
}

/// Whose the run's branch is.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(super) enum Claim {
    Held,
    /// Left to the user at this commit.
    Released(CommitId),
}

#[derive(Clone, Debug)]
pub(super) struct Ledger {
    folder: PathBuf,
    pub(super) durability: Durability,
}

impl Ledger {
    pub(super) fn new(folder: &Path, durability: Durability) -> Self {
        Self { folder: folder.to_owned(), durability }
    }

    /// Whether the worktree was being made or deleted.
    pub(super) fn is_incomplete(&self) -> Result<bool> {
        Ok(disk::inspect(&self.folder.join(INCOMPLETE))?.is_some())
    }

    /// Marks the worktree as incomplete and forgets all about its files.
    pub(super) fn start_afresh(&self) -> Result<()> {
        self.durability.store(&self.folder.join(INCOMPLETE), "")?;
        [LOAN, COPIED, LEFTOVERS, ACCEPTING, ACCEPTED, STRAYS, ASIDE]
            .iter()
            .try_for_each(|name| disk::remove(&self.folder.join(name)))
    }

    pub(super) fn mark_complete(&self) -> Result<()> {
        self.durability.erase(&self.folder.join(INCOMPLETE))
    }

    pub(super) fn loan(&self) -> Result<Option<Loan>> {
        self.read(LOAN)
    }

    pub(super) fn open_loan(&self, loan: &Loan) -> Result<()> {
        self.write(LOAN, loan)
    }

    pub(super) fn close_loan(&self) -> Result<()> {
        self.durability.erase(&self.folder.join(LOAN))
    }

    /// Whether the ignored paths that are new at the next snapshot are the project's.
    pub(super) fn is_accepting(&self) -> Result<bool> {
        Ok(disk::inspect(&self.folder.join(ACCEPTING))?.is_some())
    }

    pub(super) fn start_accepting(&self) -> Result<()> {
        self.durability.store(&self.folder.join(ACCEPTING), "")
    }

    pub(super) fn stop_accepting(&self) -> Result<()> {
        self.durability.erase(&self.folder.join(ACCEPTING))
    }

    pub(super) fn claim(&self) -> Result<Option<Claim>> {
        self.read(CLAIM)
    }

    pub(super) fn set_claim(&self, claim: &Claim) -> Result<()> {
        self.write(CLAIM, claim)
    }

    /// Lists hold file names, which need not be text.
    pub(super) fn list(&self, name: &str) -> Result<HashSet<Vec<u8>>> {
        let content = disk::read(&self.folder.join(name))?.unwrap_or_default();
        Ok(cli::records(&content).map(<[u8]>::to_vec).collect())
    }

    pub(super) fn paths(&self, name: &str) -> Result<BTreeSet<PathBuf>> {
        Ok(self.list(name)?.iter().map(|record| cli::path(record)).collect())
    }

    /// Writes only if the list is another.
    pub(super) fn set_paths(&self, name: &str, paths: &BTreeSet<PathBuf>) -> Result<()> {
        let records = paths.iter().map(|path| cli::bytes(path).to_vec()).collect();
        if self.list(name)? == records { Ok(()) } else { self.set_list(name, &records) }
    }

    pub(super) fn set_list(&self, name: &str, records: &HashSet<Vec<u8>>) -> Result<()> {
        let records: Vec<_> = records.iter().map(Vec::as_slice).collect();
        self.durability.store(&self.folder.join(name), records.join(&0))
    }

    fn read<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let path = self.folder.join(name);
        let value = disk::read(&path)?.map(|content| serde_json::from_slice(&content));
        value.transpose().map_err(|error| cannot("read", &path)(error.into()))
    }

    fn write(&self, name: &str, value: &impl Serialize) -> Result<()> {
        let path = self.folder.join(name);
        let content = serde_json::to_vec(value).map_err(|e| cannot("write", &path)(e.into()))?;
        self.durability.store(&path, content)
    }
}
