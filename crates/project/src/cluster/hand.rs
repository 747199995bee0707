//! The worker's side of a job: takes it, keeps its hold on it, and stores what came of it.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::convert::Infallible;
use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tackroom_core::{Cost, Digest, Redactor};
use tackroom_eval::Meter;
use tackroom_host::git::{Depot, Repository};
use tackroom_store::{Ending, Hold};
use tokio::sync::{Notify, OnceCell};
use tokio_util::sync::CancellationToken;

use super::VERSION;
use super::guest::Passport;
use crate::evals::{Manifest, TrialTask, Unpacked};
use crate::{Error, Result, Runs};

/// How often a worker says that it has a job, and learns whether it still should.
pub(super) const PULSE: Duration = Duration::from_secs(2);

/// How many evals' benches a worker keeps ready.
const BENCHES: usize = 4;

/// What all jobs of a batch have in common.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Errand {
    Trials(Manifest),
    Run(Passport),
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Task {
    Trial(TrialTask),
    Run,
}

/// What the queue tells a worker.
#[derive(Debug)]
pub struct Summons {
    pub job: String,
    /// Of the tackroom that posted it.
    pub version: String,
    /// Greater each time that the job is handed out, so that a worker which hears of it late
    /// cannot take it from the next.
    pub turn: i64,
}

/// Why a worker did not end a job.
#[derive(Debug)]
pub enum Setback {
    /// No other try would.
    Unfit(String),
    /// Another try may go better.
    Trouble(String),
    /// It was told to stop, or another worker has the job by now.
    HandedOn,
}

/// One worker, which does any number of jobs at a time.
#[derive(Debug)]
pub struct Hand<'a> {
    pub(super) runs: &'a Runs,
    pub(super) name: String,
    /// One fetch at a time, or each of the first jobs would download the whole repository.
    fetching: tokio::sync::Mutex<()>,
    /// By eval and parcel, the latest used first.
    benches: RefCell<VecDeque<(String, Rc<OnceCell<Unpacked>>)>>,
}

/// What one job has spent, and the batch's total as far as this worker knows it.
#[derive(Debug)]
struct Tab {
    meter: Meter,
    own: Mutex<Cost>,
    changed: Notify,
}

impl Tab {
    fn own(&self) -> Cost {
        *self.own.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn add(&self, cost: Cost) {
        *self.own.lock().unwrap_or_else(PoisonError::into_inner) += cost;
        self.meter.add(cost);
        self.changed.notify_one();
    }
}

impl<'a> Hand<'a> {
    /// `name` is what traces and errors call it.
    pub fn new(runs: &'a Runs, name: String) -> Result<Self> {
        runs.require_shared_store()?;
        Ok(Self { runs, name, fetching: Default::default(), benches: Default::default() })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Does a job, until `leave` is cancelled. Says what came of it.
    pub async fn work(
        &self,
        summons: &Summons,
        leave: &CancellationToken,
    ) -> Result<String, Setback> {
        let Summons { job, version, turn } = summons;
        let unfit = |why: String| Setback::Unfit(format!("worker {} {why}", self.name));
        if version != VERSION {
            return Err(unfit(format!(
                "is tackroom {VERSION}, but the job is from {version}: give each version a `--queue` of its own"
            )));
        }
        let (store, trouble) = (&self.runs.store, |why: Error| self.trouble(&why));
        let taken =
            store.take_job(job, &self.name, *turn).await.map_err(|why| trouble(why.into()))?;
        let Some((hold, task, spent)) = taken else {
            return match store.job(job).await.map_err(|why| trouble(why.into()))? {
                Some(row) if row.is_open => Err(Setback::HandedOn),
                Some(_) => Ok("it had ended or was withdrawn".to_owned()),
                None => Err(unfit(format!(
                    "has no job {job} in its store: TACKROOM_DB must name the same database everywhere"
                ))),
            };
        };
        let worked = self.hold(&hold, (&task, spent), leave).await;
        if !matches!(worked, Ok(Some(_))) {
            store.release_job(&hold).await.ok();
        }
        match worked.map_err(trouble)? {
            Some(said) => Ok(said),
            None => match store.job(job).await {
                Ok(Some(row)) if row.is_open => Err(Setback::HandedOn),
                _ => Ok("it was withdrawn".to_owned()),
            },
        }
    }

    /// This goes into the queue's history.
    fn trouble(&self, why: &Error) -> Setback {
        let said = Redactor::new(self.runs.machine.host.secrets()).outbound(&why.to_string());
        let setback =
            if matches!(why, Error::Invalid(_)) { Setback::Unfit } else { Setback::Trouble };
        setback(format!("on worker {}: {said}", self.name))
    }

    /// Nothing if the job is left unfinished.
    async fn hold(
        &self,
        hold: &Hold,
        (task, spent): (&str, Cost),
        leave: &CancellationToken,
    ) -> Result<Option<String>> {
        let (task, stop) = (read::<Task>(task)?, leave.child_token());
        let meter = Meter::new(match &task {
            Task::Trial(trial) => trial.cap_usd,
            Task::Run => None,
        });
        meter.add(spent);
        let tab = Arc::new(Tab { meter, own: Mutex::default(), changed: Notify::new() });
        let work = async {
            match &task {
                Task::Trial(trial) => self.trial(hold, trial, &tab, &stop).await,
                Task::Run => match self.errand(hold).await? {
                    Errand::Run(passport) => self.host_run(hold, &passport, &stop).await,
                    Errand::Trials(_) => Err(Error::invalid("the job is not of its batch's kind")),
                },
            }
        };
        let worked = tokio::select! {
            worked = Box::pin(work) => worked,
            never = self.pulse(hold, &tab, &stop) => match never {},
        };
        let store = &self.runs.store;
        store.pulse_job(hold, tab.own()).await?;
        let Some((ending, said)) = worked? else { return Ok(None) };
        Ok(store.end_job(hold, &ending).await?.then_some(said))
    }

    /// Shares what the job spends as it does, and stops it once it is withdrawn or another's.
    async fn pulse(&self, hold: &Hold, tab: &Tab, stop: &CancellationToken) -> Infallible {
        loop {
            tokio::time::timeout(PULSE, tab.changed.notified()).await.ok();
            match self.runs.store.pulse_job(hold, tab.own()).await {
                Ok(Some(total)) => tab.meter.raise_to(total),
                Ok(None) | Err(_) => stop.cancel(),
            }
        }
    }

    async fn errand(&self, hold: &Hold) -> Result<Errand> {
        read(&self.runs.store.errand(&hold.batch).await?.unwrap_or_default())
    }

    async fn trial(
        &self,
        hold: &Hold,
        task: &TrialTask,
        tab: &Arc<Tab>,
        stop: &CancellationToken,
    ) -> Result<Option<(Ending, String)>> {
        let bench = self.bench(format!("{} {}", hold.batch, task.parcel));
        let unpack = async || match self.errand(hold).await? {
            Errand::Trials(manifest) => {
                let mirror = self.fetch(&manifest.url, &hold.batch, task.parcel.as_str()).await?;
                Unpacked::new(self.runs, mirror, manifest).await
            }
            Errand::Run(_) => Err(Error::invalid("the job is not of its batch's kind")),
        };
        let Some(bench) = stop.run_until_cancelled(bench.get_or_try_init(unpack)).await else {
            return Ok(None);
        };
        let paid = tab.clone();
        let pay = move |cost| paid.add(cost);
        let ended = bench?.make(task, &self.name, (&tab.meter, pay), stop).await?;
        // What the cost cap stopped has ended. What `stop` did is for another worker.
        Ok(Some(ended).filter(|(ending, _)| ending.is_final || !stop.is_cancelled()))
    }

    fn bench(&self, key: String) -> Rc<OnceCell<Unpacked>> {
        let mut benches = self.benches.borrow_mut();
        let known = benches.iter().position(|(known, _)| *known == key);
        let entry = known.and_then(|at| benches.remove(at)).unwrap_or((key, Rc::default()));
        benches.push_front(entry.clone());
        benches.truncate(BENCHES);
        entry.1
    }

    /// This worker's copy of the repository at `url`, with what the batch's depot holds.
    pub(super) async fn fetch(&self, url: &str, batch: &str, like: &str) -> Result<Repository> {
        let _turn = self.fetching.lock().await;
        let dir = self.runs.home.path().join("mirrors").join(&Digest::of(url)[..20]);
        let mirror = Repository::without_files(&self.runs.machine.host, &dir, like).await?;
        if let Some(commit) = Depot::new(&mirror, url, batch).fetch().await?.last() {
            // Another worker may share the state folder, and be doing the same.
            mirror.remember(commit).await.ok();
        }
        Ok(mirror)
    }
}

fn read<T: DeserializeOwned>(json: &str) -> Result<T> {
    let unreadable =
        |why| format!("the job cannot be read ({why}): another build of tackroom posted it");
    serde_json::from_str(json).map_err(|why| Error::Unusable(unreadable(why)))
}
