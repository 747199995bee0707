//! A run on a worker, from wherever it stands until it stops or needs its checkout.

use std::path::Path;

use serde::{Deserialize, Serialize};
use tackroom_core::{Globs, RunId, Status, TreeId};
use tackroom_flow::{Folders, Journal, Post, Run, State};
use tackroom_host::Lock;
use tackroom_host::git::{Depot, Habits};
use tackroom_store::{Ending, Hold, StoreError};
use tokio_util::sync::CancellationToken;

use super::Hand;
use crate::trees::extract;
use crate::yard::Swept;
use crate::{Attendant, Error, Result};

/// What a worker needs beside the run's trace.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Passport {
    pub(super) url: String,
    pub(super) run: RunId,
    /// The run's frozen copy.
    pub(super) harness: TreeId,
    /// With the folder of issues, which only the checkout can find.
    pub(super) protected: Vec<String>,
    pub(super) habits: Habits,
}

impl Hand<'_> {
    /// Nothing if the run is for another worker to go on with.
    pub(super) async fn host_run(
        &self,
        hold: &Hold,
        passport: &Passport,
        stop: &CancellationToken,
    ) -> Result<Option<(Ending, String)>> {
        let (dir, lock) = self.runs.home.yard(&(self.runs.machine.new_id)()).await?;
        let dir = Swept(dir);
        match self.drive(hold, passport, (&dir.0, &lock), stop).await {
            Err(Error::Store(StoreError::LeaseLost(_))) => Ok(None),
            driven => Ok(driven?.map(|said| (Ending::default(), said))),
        }
    }

    async fn drive(
        &self,
        hold: &Hold,
        passport: &Passport,
        (dir, lock): (&Path, &Lock),
        stop: &CancellationToken,
    ) -> Result<Option<String>> {
        let (runs, Passport { url, run: id, harness, .. }) = (self.runs, passport);
        // First the trace, which no other worker can add to from here on, and then its files.
        let taken = runs.store.borrow_run(id, hold).await?;
        let fetch = self.fetch(url, &hold.batch, harness.as_str());
        let Some(mirror) = stop.run_until_cancelled(fetch).await.transpose()? else {
            return Ok(None);
        };
        let repository =
            mirror.borrowed(&dir.join("repo"), harness.as_str(), &passport.habits).await?;
        let root = dir.join("harness");
        extract(&repository, &repository.entries(harness).await?, &root).await?;

        let mut project = runs.project_after(&State::of(id, &taken.1)?, &taken.1, &root)?;
        project.rig.protected = Globs::new(&passport.protected)?;
        let (host, recorder) = runs.equip(&project, lock, &Attendant::absent());
        let journal = Journal::resume(runs.store.clone(), recorder, id, taken)?;
        if let Some((status, _)) = &journal.state().stopped {
            return Ok(Some(format!("run {id} was {status} already")));
        }
        let flow = project.flow(&journal.state().start.flow)?;
        let folders = Folders { state: runs.home.path().to_owned(), run: dir.to_owned() };
        let (depot, shelf) = (Depot::new(&repository, url, &hold.batch), hold.number.to_string());
        let driven = async {
            let outlet = (depot.clone(), shelf.as_str());
            let mut run = Run::arrive(journal, host, &repository, folders, outlet, stop).await?;
            run.notice(format!("on worker {}", self.name));
            Ok::<_, Error>(match run.drive(Post::Worker, &flow, &project.rig, stop).await? {
                Some((Status::Error, _)) if stop.is_cancelled() => None,
                Some((status, reason)) => {
                    run.stop(status, reason).await?;
                    Some(format!("run {id} is {status}"))
                }
                None => Some(format!("run {id} needs its checkout")),
            })
        };
        let driven = Box::pin(driven).await;
        // A push of ours may have come after the run went home and its depot was cleared.
        if driven.is_err() && runs.store.job(&hold.job).await?.is_none() {
            depot.clear().await?;
        }
        driven
    }
}
