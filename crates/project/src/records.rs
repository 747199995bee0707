//! Finding stored runs and reading them.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;
use tackroom_core::{Cost, Diagnostic, Event, EventKind, RunId};
use tackroom_flow::{Report, Standing, State};
use tackroom_host::Lock;
use tackroom_host::git::Repository;
use tackroom_store::{Filter, RunRow, Store};

use crate::cluster::Dispatch;
use crate::{Home, Machine, Result};

/// Every run in the store, and all that can be done with one.
#[derive(Debug)]
pub struct Runs {
    pub(crate) machine: Machine,
    pub(crate) home: Home,
    pub(crate) store: Store,
    pub(crate) dispatch: Dispatch,
}

/// A run at a glance.
#[derive(Debug, Serialize)]
pub struct Listed {
    pub run: RunId,
    pub status: Standing,
    pub reason: String,
    pub flow: String,
    pub title: String,
    pub checkout: PathBuf,
    /// Where its files are, if not here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub machine: Option<String>,
    pub started: Timestamp,
    #[serde(flatten, serialize_with = "Cost::serialize_in_report")]
    pub cost: Cost,
    pub seconds: f64,
}

/// All that is stored of one run.
#[derive(Debug)]
pub struct Record {
    pub trace: Vec<Event>,
    pub state: State,
    pub report: Report,
}

impl Runs {
    pub async fn open(machine: Machine) -> Result<Self> {
        let home = Home::open(&machine.state)?;
        let store = home.store(&machine).await?;
        Ok(Self { machine, home, store, dispatch: Dispatch::default() })
    }

    pub async fn close(self) {
        self.store.close().await;
    }

    /// The newest runs of this repository, or of all if `everywhere` or outside any.
    pub async fn list(&self, everywhere: bool, limit: u32) -> Result<Vec<Listed>> {
        let here = self.machine.repository().await.ok().filter(|_| !everywhere);
        let filter =
            here.as_ref().map_or(Filter::All, |repository| Filter::Checkout(repository.root()));
        Ok(self.store.runs(filter, limit).await?.into_iter().map(|row| self.listed(row)).collect())
    }

    pub(crate) fn listed(&self, row: RunRow) -> Listed {
        let stopped = row.progress.status.map(|status| (status, row.progress.reason));
        let is_held = || row.whereabouts.is_held_afar || self.is_held(&row.id);
        let (status, reason) = Standing::of(stopped, is_held);
        Listed {
            run: row.id,
            status,
            reason,
            flow: row.flow,
            title: row.title,
            checkout: row.checkout,
            machine: row.whereabouts.elsewhere,
            started: row.started,
            cost: row.progress.cost,
            seconds: row.progress.worked_ms as f64 / 1000.0,
        }
    }

    /// The run that a person means by an id, a unique prefix of one, or `last`.
    pub async fn find(&self, name: &str) -> Result<RunId> {
        if name == "last" {
            return self.last().await;
        }
        let found = self.store.runs(Filter::IdPrefix(name), 5).await?;
        let ids = || found.iter().map(|row| row.id.as_str()).collect::<Vec<_>>().join(", ");
        match found.as_slice() {
            [only] if !name.is_empty() => Ok(only.id.clone()),
            [] => Err(Diagnostic::new(format!("there is no run `{name}`"))
                .help("`tackroom runs --all` lists them")
                .into()),
            _ => Err(Diagnostic::new(format!("`{name}` begins more than one run's id"))
                .help(ids())
                .into()),
        }
    }

    /// As [`Self::find`], for what cannot be done with a trial, whose files are gone.
    pub async fn find_run(&self, name: &str) -> Result<RunId> {
        self.keep_to_here(name).await?;
        let run = self.find(name).await?;
        match self.store.is_trial(&run).await? {
            true => Err(Diagnostic::new(format!(
                "{run} is a trial of an eval, and only its trace is kept"
            ))
            .help(format!("`tackroom runs show {run} --trace` shows it"))
            .into()),
            false => Ok(run),
        }
    }

    /// In a repository that has no run, `last` may show another's but must not act on it.
    pub(crate) async fn keep_to_here(&self, name: &str) -> Result<()> {
        if name == "last"
            && self.home.run_at(&self.machine.dir).is_none()
            && let Ok(here) = self.machine.repository().await
            && self.store.runs(Filter::Checkout(here.root()), 1).await?.is_empty()
            && let Some(other) = self.store.runs(Filter::Ours, 1).await?.pop()
        {
            let error = Diagnostic::new("this repository has no runs yet");
            let (id, checkout) = (other.id, other.checkout.display());
            return Err(error.help(format!("to mean {id} of {checkout}, give its id")).into());
        }
        Ok(())
    }

    /// The run whose worktree we are in, or the newest of this repository, or of this machine.
    async fn last(&self) -> Result<RunId> {
        if let Some(run) = self.home.run_at(&self.machine.dir) {
            return Ok(run);
        }
        let here = self.machine.repository().await.ok();
        let checkout = here.as_ref().map(|repository| Filter::Checkout(repository.root()));
        for filter in checkout.into_iter().chain([Filter::Ours]) {
            if let Some(newest) = self.store.runs(filter, 1).await?.pop() {
                return Ok(newest.id);
            }
        }
        Err(Diagnostic::new("there are no runs yet")
            .help("start one with `tackroom run FLOW TASK`")
            .into())
    }

    pub async fn record(&self, run: &RunId) -> Result<Record> {
        let whereabouts = self.store.whereabouts(run).await?;
        let trace = self.store.events(run).await?;
        let state = State::of(run, &trace)?;
        let mut report = Report::new(&state, || whereabouts.is_held_afar || self.is_held(run));
        if state.stopped.is_some() && self.is_lent(run) && !self.is_held(run) {
            report.reason += &format!(
                "\n\nA worker left it so. `tackroom resume {run}` brings its work to the branch."
            );
        }
        Ok(Record { trace, state, report })
    }

    /// For whoever watches a run: if it is running, its time is not that of its last event.
    pub async fn record_by_now(&self, run: &RunId) -> Result<Record> {
        let mut record = self.record(run).await?;
        if let (Standing::Running, Some(last)) = (record.report.status, record.trace.last()) {
            record.report.seconds = self.seconds_by_now(last);
        }
        Ok(record)
    }

    /// How long a run that is running has worked, given its `last` event.
    pub(crate) fn seconds_by_now(&self, last: &Event) -> f64 {
        let since = match last.kind {
            EventKind::Waiting { .. } => 0,
            _ => (self.machine.clock)().as_millisecond() - last.at.as_millisecond(),
        };
        last.worked_ms.saturating_add_signed(since.max(0)) as f64 / 1000.0
    }

    /// The repository that the run was started in, with every tree that `state` names.
    pub async fn repository(&self, state: &State) -> Result<Repository> {
        let checkout = self.checkout_of(state).await?;
        self.fetch_lent(&state.start.run, &checkout).await?;
        Ok(checkout)
    }

    pub(crate) async fn checkout_of(&self, state: &State) -> Result<Repository> {
        self.unless_elsewhere(&state.start.run).await?;
        Ok(Repository::discover(&self.machine.host, &state.start.checkout).await?)
    }

    /// Refuses a run whose worktree and lock are on another machine.
    pub(crate) async fn unless_elsewhere(&self, run: &RunId) -> Result<()> {
        let Some(machine) = self.store.whereabouts(run).await?.elsewhere else { return Ok(()) };
        let error = format!("the files of run {run} are in another state folder, on {machine}");
        let help = format!("do this there; `tackroom runs show {run} --trace` works anywhere");
        Err(Diagnostic::new(error).help(help).into())
    }

    /// Whether a process of this machine drives it.
    pub(crate) fn is_held(&self, run: &RunId) -> bool {
        Lock::owner(&self.home.folders(run).run).is_some()
    }
}

impl Record {
    /// All that a trial changed, as a patch. Nothing for any other run, whose trees are in git.
    pub fn trial_diff(&self) -> Option<&str> {
        let diff = self.trace.iter().find_map(|event| match &event.kind {
            EventKind::Changed { diff } => Some(diff.as_str()),
            _ => None,
        });
        self.report.case.as_ref().map(|_| diff.unwrap_or_default())
    }
}
