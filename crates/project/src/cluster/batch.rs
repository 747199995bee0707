//! The sender's side of some jobs: posts each, waits for its outcome, and withdraws it if need be.

use std::convert::Infallible;
use std::time::Duration;

use serde_json::json;
use tackroom_core::Cost;
use tackroom_host::git::{Depot, Repository};
use tackroom_store::JobRow;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::hand::PULSE;
use super::{Cluster, Errand, Failure, Task};
use crate::{Error, Result, Runs};

/// A worker that has missed this many of its pulses is not waited for.
const SILENCE: Duration = PULSE.saturating_mul(3);
/// How often a job that the queue says nothing of is looked up.
const UNTOLD: Duration = Duration::from_secs(15);
const BETWEEN_NOTICES: Duration = Duration::from_secs(60);
/// How long a worker gets to stop an agent and store what that spent.
const STOPPING: Duration = Duration::from_secs(30);
/// Twice the time within which an unfinished eval goes on.
const FORGOTTEN_AFTER: Duration = Duration::from_hours(48);

/// The trials of one eval, or one stretch of a run.
#[derive(Debug)]
pub(crate) struct Batch<'a> {
    runs: &'a Runs,
    cluster: &'a Cluster,
    id: String,
    pub(crate) depot: Depot,
}

impl<'a> Batch<'a> {
    pub(crate) fn new(runs: &'a Runs, cluster: &'a Cluster, id: &str, of: &Repository) -> Self {
        Self { runs, cluster, id: id.to_owned(), depot: Depot::new(of, &cluster.remote, id) }
    }

    pub(crate) fn id(&self) -> &str {
        &self.id
    }

    /// Its files are in the depot by now.
    pub(crate) async fn open(&self, errand: &Errand) -> Result<()> {
        Ok(self.runs.store.open_batch(&self.id, &json!(errand).to_string()).await?)
    }

    /// What is said before anything leaves the machine.
    pub(crate) fn announcement(&self, url: &str) -> String {
        let (queue, folder) = (&self.cluster.queue, self.depot.folder());
        format!("Workers of {queue} get the files from {url}, under {folder}/")
    }

    /// Asks for a job, unless it was asked for before and has ended for good.
    pub(crate) async fn post(&self, job: &str, task: &Task) -> Result<()> {
        Ok(self.runs.store.post_job(&self.id, job, &json!(task).to_string()).await?)
    }

    /// The job as a worker left it, or why none could end it. It has no outcome if it was withdrawn.
    pub(crate) async fn see_through(
        &self,
        job: &str,
        interrupt: &CancellationToken,
    ) -> Result<Result<JobRow, String>> {
        let mut has_waited = false;
        loop {
            let row = self.runs.store.job(job).await?.unwrap_or_default();
            if !row.is_open {
                return Ok(Ok(row));
            }
            // The first wait may have joined a worker that was just leaving an earlier try.
            if std::mem::replace(&mut has_waited, true) {
                sleep(PULSE).await;
            }
            let send = async {
                tokio::select! {
                    sent = self.runs.courier()?.send(self.cluster, job) => Ok(sent),
                    closed = self.closing(job) => closed.map(Ok),
                }
            };
            let Some(sent) = interrupt.run_until_cancelled(send).await else {
                return self.withdraw(job).await.map(Ok);
            };
            let Err(failure) = sent? else { continue };
            self.withdraw(job).await?;
            return match failure {
                Failure::Cluster(why) => Err(Error::Unusable(why)),
                Failure::Job(why) => Ok(Err(why)),
            };
        }
    }

    /// Ends when the store says that the job has, since the queue may be down by then.
    async fn closing(&self, job: &str) -> Result<()> {
        loop {
            sleep(UNTOLD).await;
            if self.runs.store.job(job).await?.is_none_or(|row| !row.is_open) {
                return Ok(());
            }
        }
    }

    /// Tells the job's worker to stop, and waits until it has.
    async fn withdraw(&self, job: &str) -> Result<JobRow> {
        let (store, began) = (&self.runs.store, Instant::now());
        store.withdraw_job(job).await?;
        loop {
            let row = store.job(job).await?.unwrap_or_default();
            if row.silent_for.is_some_and(|silent| silent < SILENCE) && began.elapsed() < STOPPING {
                sleep(PULSE / 8).await;
                continue;
            }
            // Were it left on the queue, a worker would only find that it is withdrawn.
            if let Some(courier) = &self.runs.dispatch.courier {
                timeout(PULSE, courier.drop_job(&self.cluster.queue, job)).await.ok();
            }
            return Ok(row);
        }
    }

    /// Tells what the workers have spent, and says so when none is at work. It never returns.
    pub(crate) async fn vigil(&self, spent: impl Fn(Cost), say: impl Fn(&str)) -> Infallible {
        let mut quiet_until = Instant::now() + SILENCE;
        loop {
            sleep(PULSE / 2).await;
            // Whoever waits for a job meets a failure of the store too.
            let Ok(Some(batch)) = self.runs.store.batch(&self.id).await else { continue };
            spent(batch.spent);
            if batch.silent_for.is_none_or(|silent| silent > SILENCE)
                && Instant::now() > quiet_until
            {
                say(&self.why_idle().await);
                quiet_until = Instant::now() + BETWEEN_NOTICES;
            }
        }
    }

    async fn why_idle(&self) -> String {
        let queue = &self.cluster.queue;
        if let Ok(courier) = self.runs.courier()
            && let Err(why) = courier.reach(queue).await
        {
            return format!("The work waits: {why}");
        }
        format!(
            "No worker is at work on this: waiting for one on {queue}. `tackroom worker` starts one."
        )
    }

    /// Deletes its refs from the remote, or says that they are left.
    pub(crate) async fn clear(&self, say: impl Fn(&str)) {
        if let Err(why) = self.depot.clear().await {
            say(&format!("the refs under {}/ are left on the remote: {why}", self.depot.folder()));
        }
    }
}

impl Runs {
    /// Removes what is left of old evals of the repository at `url`, such as a killed one's refs.
    pub(crate) async fn sweep(&self, cluster: &Cluster, of: &Repository, url: &str) -> Result<()> {
        for (id, errand) in self.store.batches_idle_for(FORGOTTEN_AFTER).await? {
            let errand = serde_json::from_str(&errand);
            if matches!(errand, Ok(Errand::Trials(manifest)) if manifest.url == url) {
                Depot::new(of, &cluster.remote, &id).clear().await?;
                self.store.forget_batch(&id).await?;
            }
        }
        Ok(())
    }
}
