//! The issues that this machine has in hand. A docket is written before its issue is claimed, and
//! removed once a final outcome is reported, so no crash loses either. A receipt then stays, since
//! the tracker may forget: git can put an issue's file back as it was.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tackroom_core::{Digest, RunId};
use tackroom_host::{Lock, LockError};
use tackroom_tracker::{Issue, Tracker};

use crate::state_file::{read_state, remove_state, write_state};
use crate::{Error, Home, Result};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Docket {
    pub(crate) issue: Issue,
    /// It may not have begun yet.
    pub(crate) run: RunId,
    pub(crate) flow: String,
}

/// That a run did an issue with this text.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Receipt {
    pub(super) run: RunId,
    pub(super) mark: String,
}

/// Those of one checkout.
#[derive(Debug)]
pub(crate) struct Dockets(PathBuf);

impl Dockets {
    pub(crate) fn of(home: &Home, checkout: &Path) -> Self {
        Self(home.path().join("backlog").join(short(checkout.as_os_str().as_encoded_bytes())))
    }

    /// For what the checkout's one `watch` keeps.
    pub(crate) fn watch_folder(&self) -> PathBuf {
        self.0.join("watch")
    }

    /// Keeps other processes on this machine away from an issue.
    pub(super) async fn lock(&self, id: &str) -> Result<Lock> {
        Lock::acquire(&self.0.join("locks").join(short(id))).await.map_err(|error| match error {
            LockError::Held { pid } => {
                Error::invalid(format!("process {pid} is at work on issue {id}"))
            }
            other => Error::Unusable(other.to_string()),
        })
    }

    pub(crate) fn read(&self, id: &str) -> Result<Option<Docket>> {
        read_state(&self.file(id))
    }

    /// The oldest first. One that cannot be read hides none of the others.
    pub(crate) fn all(&self) -> Vec<Result<Docket>> {
        let entries = std::fs::read_dir(self.0.join("dockets")).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries.map(|entry| entry.path()).collect();
        files.retain(|file| file.extension().is_some_and(|end| end == "json"));
        files.sort_by_cached_key(|file| file.metadata().and_then(|it| it.modified()).ok());
        files.iter().filter_map(|file| read_state(file).transpose()).collect()
    }

    pub(super) fn write(&self, docket: &Docket) -> Result<()> {
        write_state(&self.file(&docket.issue.ticket.id), docket)
    }

    /// Unless a later run has the issue by now.
    pub(super) fn close(&self, run: &RunId) -> Result<()> {
        self.of_run(run).map_or(Ok(()), |docket| self.remove(&docket.issue.ticket.id))
    }

    /// Files each docket under the id that its issue has now.
    pub(crate) fn follow_renames(&self, tracker: &Tracker) -> Result<()> {
        for mut docket in self.all().into_iter().flatten() {
            let id = &mut docket.issue.ticket.id;
            if let Some(now) = tracker.renamed(id, &docket.run) {
                let old = std::mem::replace(id, now);
                self.write(&docket)?;
                self.remove(&old)?;
            }
        }
        Ok(())
    }

    /// Under the id by which `run` took the issue, and under the one that it has now.
    pub(super) fn keep_receipt(&self, taken_as: &str, run: &RunId) -> Result<()> {
        let Some(Docket { issue, run, .. }) = self.of_run(run) else { return Ok(()) };
        let receipt = Receipt { run, mark: issue.mark.clone() };
        let mut ids = BTreeSet::from([taken_as, &issue.ticket.id]).into_iter();
        ids.try_for_each(|id| write_state(&self.receipt_file(id, &issue), &receipt))
    }

    pub(super) fn receipt(&self, issue: &Issue) -> Result<Option<Receipt>> {
        read_state(&self.receipt_file(&issue.ticket.id, issue))
    }

    fn receipt_file(&self, id: &str, issue: &Issue) -> PathBuf {
        self.0.join("receipts").join(format!("{}-{}.json", short(id), short(issue.task())))
    }

    fn of_run(&self, run: &RunId) -> Option<Docket> {
        self.all().into_iter().flatten().find(|docket| docket.run == *run)
    }

    fn remove(&self, id: &str) -> Result<()> {
        remove_state(&self.file(id))
    }

    fn file(&self, id: &str) -> PathBuf {
        self.0.join("dockets").join(format!("{}.json", short(id)))
    }
}

fn short(name: impl AsRef<[u8]>) -> String {
    Digest::of(name)[..20].to_owned()
}
