//! Takes a stored run into this process's hands.

use std::path::Path;

use tackroom_core::{Diagnostic, Event, Harness, Redactor, RunId};
use tackroom_flow::{Journal, Recorder, Run, State, in_effect};
use tackroom_host::git::Repository;
use tackroom_host::{Host, Lock, LockError};

use super::Attendant;
use crate::harness::Frozen;
use crate::{Error, Project, Record, Result, Runs};

/// A run that this process holds, with the frozen project that it is judged by.
pub(crate) struct Held {
    pub(crate) run: Run,
    pub(crate) project: Project,
    pub(crate) lock: Lock,
}

impl Runs {
    /// Opens a stored run under its own harness, or under `reloaded`.
    pub(crate) async fn hold(
        &self,
        id: &RunId,
        lock: Lock,
        reloaded: Option<&Harness>,
        attendant: &Attendant,
    ) -> Result<Held> {
        let (run, project) = self.open_run(id, &lock, reloaded, attendant).await?;
        Ok(Held { run, project, lock })
    }

    async fn open_run(
        &self,
        id: &RunId,
        lock: &Lock,
        reloaded: Option<&Harness>,
        attendant: &Attendant,
    ) -> Result<(Run, Project)> {
        let Record { state, trace, .. } = self.record(id).await?;
        let root = self.home.frozen(id, &reloaded.unwrap_or(&state.harness).hash);
        let project = self.project_after(&state, &trace, &root)?;
        let mut project = project.guarding_issues(&state.start.checkout)?;
        project.rig.is_isolated = self.tapes_of(id).exists();

        self.end_loan(&state).await?;
        let (host, recorder) = self.equip(&project, lock, attendant);
        let taken = self.store.take_over(id).await?;
        let journal = Journal::resume(self.store.clone(), recorder, id, taken)?;
        let repository = self.repository(journal.state()).await?;
        let (folders, copy) = (self.home.folders(id), project.copy.clone());
        let mut run = Run::open(journal, host, &repository, folders, copy).await?;
        self.take_back(&mut run, &repository, attendant).await?;
        if self.is_moving_here(id) {
            run.forget_setup();
        }
        Ok((run, project))
    }

    /// The record of a run at rest, once the checkout has whatever workers did to it.
    pub(crate) async fn at_home(
        &self,
        id: &RunId,
        lock: &Lock,
        attendant: &Attendant,
    ) -> Result<Record> {
        if self.is_lent(id) {
            Box::pin(self.open_run(id, lock, None, attendant)).await?;
        }
        self.record(id).await
    }

    /// The project at `root`, whose scripted models go on from where `trace` left them.
    pub(crate) fn project_after(
        &self,
        state: &State,
        trace: &[Event],
        root: &Path,
    ) -> Result<Project> {
        let project = self.project(root, state.start.agent.as_deref())?;
        let spends = in_effect(trace).into_iter().filter_map(|(_, event)| event.kind.spend());
        project.models.continue_after(spends);
        Ok(project)
    }

    /// Freezes the checkout's harness anew for a run.
    pub(super) async fn reload(&self, state: &State) -> Result<Harness> {
        let (start, repository) = (&state.start, self.repository(state).await?);
        let project = self.project(repository.root(), start.agent.as_deref())?;
        let frozen =
            Frozen::read(&project, &project.flow(&start.flow)?, &repository, &start.base_tree)
                .await?;
        frozen.write(&self.home.frozen(&start.run, &frozen.harness.hash))?;
        Ok(frozen.harness)
    }

    /// The repository to work on, which must not hold our state.
    pub(crate) async fn repository_here(&self) -> Result<Repository> {
        let (repository, state) = (self.machine.repository().await?, self.home.path());
        if state.starts_with(repository.root()) {
            let error = Diagnostic::new(format!(
                "the state folder {} is inside this repository",
                state.display()
            ));
            return Err(error.help("set TACKROOM_HOME to a folder outside it").into());
        }
        Ok(repository)
    }

    pub(crate) async fn lock(&self, run: &RunId) -> Result<Lock> {
        self.unless_elsewhere(run).await?;
        let folder = self.home.folders(run).run;
        let lock = Lock::acquire(&folder).await;
        // A request to stop was meant for the last owner.
        let lock = lock.inspect(|_| drop(std::fs::remove_file(self.stop_request(run))));
        lock.map_err(|error| match error {
            LockError::Held { pid } => {
                Diagnostic::new(format!("run {run} is being driven by process {pid}"))
                    .help(format!("wait for it, or stop it with `tackroom runs cancel {run}`"))
                    .into()
            }
            other => Error::Unusable(other.to_string()),
        })
    }

    /// The settings that a run is judged by.
    pub(crate) fn frozen_project(&self, state: &State) -> Result<Project> {
        let root = self.home.frozen(&state.start.run, &state.harness.hash);
        self.project(&root, state.start.agent.as_deref())
    }

    pub(crate) fn project(&self, root: &Path, agent: Option<&str>) -> Result<Project> {
        Ok(Project::load(root, self.machine.host.environment(), agent)?)
    }

    pub(crate) fn equip(
        &self,
        project: &Project,
        lock: &Lock,
        attendant: &Attendant,
    ) -> (Host, Recorder) {
        let host = project.host_on(&self.machine).holding(lock);
        let recorder = Recorder {
            redactor: Redactor::new(host.secrets()),
            clock: self.machine.clock,
            observer: attendant.observer.clone(),
        };
        (host, recorder)
    }
}
