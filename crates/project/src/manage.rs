//! What can be done with a run besides driving it: apply, rewind, cancel and clean.

use std::convert::Infallible;
use std::path::PathBuf;
use std::time::Duration;

use serde::Serialize;
use tackroom_core::{Diagnostic, RunId, Status};
use tackroom_flow::{Point, Report, Standing};
use tackroom_host::git::Change;

use crate::{Attendant, Error, Listed, Result, Runs};

pub(crate) const CANCELLED: &str = "cancelled";

/// How long a run gets to stop when it is asked to.
const STOPPING: Duration = Duration::from_secs(30);
/// How often a run looks whether it is.
const HEEDING: Duration = Duration::from_millis(200);

/// What `clean` did with one workspace.
#[derive(Debug, Serialize)]
pub struct Cleaned {
    pub run: RunId,
    pub freed: bool,
    /// Why it was kept.
    pub reason: Option<String>,
}

impl Runs {
    /// Puts a finished run's changes into the checkout's files, and says which it did not have.
    pub async fn apply(&self, run: &RunId) -> Result<Vec<Change>> {
        let record = self.record(run).await?;
        if !record.state.is_done() {
            let error = Diagnostic::new(format!(
                "run {run} is not done but {}, so its changes are not known to be good",
                record.report.status
            ));
            return Err(error.help(format!("`tackroom runs diff {run}` shows them")).into());
        }
        let repository = self.repository(&record.state).await?;
        Ok(repository.apply(&record.state.base_tree, &record.state.tip_tree).await?)
    }

    pub async fn rewind(&self, run: &RunId, to: &Point) -> Result<Report> {
        let held = self.hold(run, self.lock(run).await?, None, &Attendant::absent()).await?;
        held.run.rewind(to).await?;
        Ok(self.record(run).await?.report)
    }

    /// Stops a run, wherever it is being driven. Its work is kept, and only `resume` takes it up again.
    pub async fn cancel(&self, run: &RunId) -> Result<Report> {
        if self.is_held(run) {
            let request = self.stop_request(run);
            std::fs::write(&request, "").map_err(Error::writing(&request))?;
            let stopped = async {
                while self.is_held(run) {
                    tokio::time::sleep(Duration::from_millis(20)).await;
                }
            };
            // If it has not stopped by then, taking the lock says who holds it.
            tokio::time::timeout(STOPPING, stopped).await.ok();
        }
        let lock = self.lock(run).await?;
        self.rejoin(run, true, &Attendant::absent()).await?;
        if self.record(run).await?.state.is_done() {
            return Err(Error::invalid(format!(
                "run {run} is done, so there is nothing to cancel"
            )));
        }
        self.store.forget_command(run).await?;
        let mut held = self.hold(run, lock, None, &Attendant::absent()).await?;
        held.run.resume(None).await?;
        held.run.stop(Status::Blocked, CANCELLED.to_owned()).await?;
        let record = self.record(run).await?;
        self.announce(&held.project, &record, &Attendant::absent()).await;
        Ok(record.report)
    }

    /// A file, since a signal would stop every run that the process drives.
    pub(crate) fn stop_request(&self, run: &RunId) -> PathBuf {
        self.home.folders(run).run.join("stop")
    }

    /// Interrupts the run when `cancel` asks for that. It never returns.
    pub(crate) async fn heed_cancel(&self, run: &RunId, attendant: &Attendant) -> Infallible {
        let request = self.stop_request(run);
        while !request.exists() {
            tokio::time::sleep(HEEDING).await;
        }
        attendant.interrupt.cancel();
        std::future::pending().await
    }

    /// The runs that are done or cancelled, in this repository or `everywhere`.
    pub async fn finished(&self, everywhere: bool) -> Result<Vec<RunId>> {
        let is_finished =
            |run: &Listed| run.status == Standing::Stopped(Status::Done) || run.reason == CANCELLED;
        Ok(self
            .list(everywhere, u32::MAX)
            .await?
            .into_iter()
            .filter(is_finished)
            .map(|run| run.run)
            .collect())
    }

    /// Frees the workspaces of `runs`. Their branches and traces stay, and so does any unsaved work.
    pub async fn clean(&self, runs: Vec<RunId>) -> Vec<Cleaned> {
        let mut cleaned = Vec::new();
        for run in runs.into_iter().filter(|run| self.home.worktree(run).exists()) {
            let reason = self.free(&run).await.err().map(|why| why.to_string());
            cleaned.push(Cleaned { run, freed: reason.is_none(), reason });
        }
        cleaned
    }

    async fn free(&self, run: &RunId) -> Result<()> {
        let held = self.hold(run, self.lock(run).await?, None, &Attendant::absent()).await?;
        Ok(held.run.free().await?)
    }
}
