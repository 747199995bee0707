//! Starting a run, and taking one up again.

mod attendant;
mod begin;
mod hold;
mod naming;

use tackroom_core::{Diagnostic, Digest, RunId, Start, Status};
use tackroom_flow::{Flow, Post, Report, State};
use tackroom_host::git::Repository;
use tackroom_store::{Filter, RunRow};

pub use self::attendant::Attendant;
pub(crate) use self::begin::Plan;
pub(crate) use self::hold::Held;
pub(crate) use self::naming::{slug, title};
use crate::cluster::Cargo;
use crate::config::FOLDER;
use crate::harness::{Frozen, own_files};
use crate::{Error, Project, Result, Runs};

/// What `tackroom run` is asked to do.
#[derive(Debug, Default)]
pub struct Order {
    pub flow: String,
    pub task: String,
    /// Take the task from this issue of the project's tracker.
    pub issue: Option<String>,
    /// Stands in for the branch that is checked out.
    pub base_branch: Option<String>,
    /// Takes the place of the project's default agent.
    pub agent: Option<String>,
    /// Take uncommitted work along.
    pub dirty: bool,
    /// Start anew, even if the same order has an unfinished run.
    pub fresh: bool,
    /// Keep a tape of its model calls.
    pub record: bool,
}

impl Runs {
    /// Runs a flow on a task, or goes on with the unfinished run of the same order.
    pub async fn run(&self, order: &Order, attendant: &Attendant) -> Result<Report> {
        let repository = self.repository_here().await?;
        let project = self.project(repository.root(), order.agent.as_deref())?;
        let flow = project.flow(&order.flow)?;
        flow.can_start()?;
        let plan = Plan { order, project: &project, flow: &flow, repository: &repository };
        self.check_venue(&plan).await?;
        if let Some(issue) = &order.issue {
            return Box::pin(self.run_issue(&plan, issue, attendant)).await;
        }
        if flow.needs_task && order.task.trim().is_empty() {
            let error = Diagnostic::new(format!("flow `{}` needs a task", flow.name));
            return Err(error
                .help("give it as an argument, with `--task-file` or with `--issue`")
                .into());
        }
        let key = (Digest::default().part(repository.root().as_os_str().as_encoded_bytes()))
            .part(&order.flow)
            .part(&order.task)
            .part(order.agent.as_deref().unwrap_or_default())
            .part([order.dirty, order.record].map(u8::from))
            .finish();

        let held = match self.unfinished(&key).await?.filter(|_| !order.fresh) {
            Some(State { start, .. }) if self.is_lent(&start.run) => {
                let run = &start.run;
                (attendant.herald)(format!(
                    "this command has run {run} with the cluster, and follows it; `--fresh` starts a new one"
                ));
                return Box::pin(self.resume(run, false, attendant)).await;
            }
            Some(state) => self.go_on(&state, &project, &flow, &repository, attendant).await?,
            None => None,
        };
        let held = match held {
            Some(held) => held,
            None => self.begin(&plan, key, None, attendant).await?,
        };
        self.drive_ordered(held, order, attendant).await
    }

    pub(crate) async fn drive_ordered(
        &self,
        held: Held,
        order: &Order,
        attendant: &Attendant,
    ) -> Result<Report> {
        if order.record && !held.run.state().has_begun() {
            return self.drive_recorded(held, attendant).await;
        }
        self.drive(held, attendant).await
    }

    /// Goes on with a run. With `reload`, by the flows and settings that the checkout has now.
    pub async fn resume(&self, run: &RunId, reload: bool, attendant: &Attendant) -> Result<Report> {
        let lock = self.lock(run).await?;
        let was_lent = Box::pin(self.rejoin(run, reload, attendant)).await?;
        let record = self.at_home(run, &lock, attendant).await?;
        // Nobody has been told yet how it came to rest on a worker.
        let is_news =
            was_lent && record.state.stopped.is_some() && !reload && !self.is_moving_here(run);
        if record.state.is_done() || is_news {
            if let Ok(project) = self.frozen_project(&record.state) {
                self.announce(&project, &record, attendant).await;
            }
            return Ok(record.report);
        }
        self.unless_superseded(run)?;
        let reloaded = if reload { Some(self.reload(&record.state).await?) } else { None };
        let mut held = self.hold(run, lock, reloaded.as_ref(), attendant).await?;
        held.run.resume(reloaded).await?;
        self.drive(held, attendant).await
    }

    /// Approves or rejects what a paused run asks about, and goes on with it.
    pub async fn answer(
        &self,
        run: &RunId,
        approved: bool,
        reason: String,
        attendant: &Attendant,
    ) -> Result<Report> {
        let lock = self.lock(run).await?;
        if self.record(run).await?.report.awaiting.is_none() {
            return Err(Error::invalid(format!("run {run} is not waiting for an approval")));
        }
        self.unless_superseded(run)?;
        let mut held = self.hold(run, lock, None, attendant).await?;
        held.run.answer(approved, reason).await?;
        self.drive(held, attendant).await
    }

    pub(crate) async fn drive(&self, mut held: Held, attendant: &Attendant) -> Result<Report> {
        let run = held.run.state().start.run.clone();
        let stop = tokio::select! {
            stop = Box::pin(self.advance(&mut held, attendant)) => stop?,
            never = self.heed_cancel(&run, attendant) => match never {},
        };
        if let Some((status, reason)) = stop {
            held.run.stop(status, reason).await?;
        }
        // From the store, since what this process holds has not been redacted.
        let record = self.record(&run).await?;
        self.announce(&held.project, &record, attendant).await;
        Ok(record.report)
    }

    /// Drives a run, here and on workers by turns if it has a cluster. Says what to stop it with,
    /// unless a worker has stopped it.
    async fn advance(
        &self,
        held: &mut Held,
        attendant: &Attendant,
    ) -> Result<Option<(Status, String)>> {
        let Start { run, flow, .. } = held.run.state().start.clone();
        let flow = match held.project.flow(&flow) {
            Ok(flow) => flow,
            Err(why) => {
                return Ok(Some((Status::Error, format!("its frozen flow cannot be read: {why}"))));
            }
        };
        let interrupt = &attendant.interrupt;
        let Some(cluster) = self.cluster_of(&run)? else {
            let stop = held.run.drive(Post::Alone, &flow, &held.project.rig, interrupt).await?;
            self.forget_cluster(&run);
            return Ok(stop);
        };
        loop {
            let stop = held.run.drive(Post::Checkout, &flow, &held.project.rig, interrupt).await?;
            if stop.is_some() {
                return Ok(stop);
            }
            let failure = Box::pin(self.lend(held, &cluster, attendant)).await?;
            if held.run.state().stopped.is_some() {
                return Ok(None);
            }
            if let Some(why) = failure {
                return Ok(Some((Status::Error, why)));
            }
        }
    }

    /// Refuses at once an order that the command's cluster could not carry out.
    pub(crate) async fn check_venue(&self, plan: &Plan<'_>) -> Result<()> {
        let Some(cluster) = self.cluster() else { return Ok(()) };
        let Plan { order, project, repository: checkout, .. } = *plan;
        let head = checkout.tree(&checkout.head().await.map_err(Error::invalid)?).await?;
        let mut files = if order.dirty { checkout.uncommitted().await? } else { Vec::new() };
        files.retain(|path| !checkout.root().join(path).is_symlink());
        files.extend(own_files(&project.root)?);
        let cargo = Cargo::of_run(checkout, project, files, &head);
        Box::pin(self.clear_for(cluster, cargo)).await.map(drop)
    }

    /// The latest run of the order with this key, unless it is done, in other hands or unreadable.
    async fn unfinished(&self, key: &str) -> Result<Option<State>> {
        let latest = self.store.runs(Filter::CommandKey(key), 1).await?.pop();
        let is_over =
            |row: &RunRow| row.progress.status == Some(Status::Done) && !self.is_lent(&row.id);
        match latest.filter(|row| !is_over(row) && !self.is_held(&row.id)) {
            Some(row) => Ok(self.record(&row.id).await.ok().map(|record| record.state)),
            None => Ok(None),
        }
    }

    /// Takes the run up, unless starting afresh from today's files would lose nothing.
    async fn go_on(
        &self,
        state: &State,
        project: &Project,
        flow: &Flow,
        repository: &Repository,
        attendant: &Attendant,
    ) -> Result<Option<Held>> {
        // Another clone may have taken the place of the one that had its commits.
        if repository.tree(&state.tip).await.is_err() {
            return Ok(None);
        }
        let run = &state.start.run;
        let now = Frozen::read(project, flow, repository, &state.start.base_tree).await?.harness;
        if !state.has_begun() && (now != state.harness || state.start.base != now.commit) {
            return Ok(None);
        }
        let Ok(lock) = self.lock(run).await else { return Ok(None) };
        if self.record(run).await?.state.is_done() {
            return Ok(None);
        }
        let mut held = self.hold(run, lock, None, attendant).await?;
        held.run.resume(None).await?;
        held.run.notice(
            "this command had an unfinished run, which goes on; `--fresh` starts a new one"
                .to_owned(),
        );
        if now.hash != state.harness.hash {
            held.run.notice(format!(
                "{FOLDER} has changed since, and the run keeps its own copy; `tackroom resume {run} --reload` takes the new one"
            ));
        }
        Ok(Some(held))
    }
}
