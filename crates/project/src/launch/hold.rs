//! Takes a stored run into this process's hands.

use tackroom_core::{Diagnostic, Harness, Redactor, RunId, Start};
use tackroom_flow::{Journal, Recorder, Run, State, in_effect};
use tackroom_host::git::Repository;
use tackroom_host::{Host, Lock, LockError};

use super::Attendant;
use crate::harness::Frozen;
use crate::{Error, Project, Result, Runs};

/// A run that this process holds, with the frozen project that it is judged by.
pub(crate) struct Held {
    pub(crate) run: Run,
    pub(crate) project: Project,
    pub(super) _lock: Lock,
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
        let record = self.record(id).await?;
        let root = self.home.frozen(id, &reloaded.unwrap_or(&record.state.harness).hash);
        let Start { agent, checkout, .. } = &record.state.start;
        let mut project = self.project(&root, agent.as_deref())?.guarding_issues(checkout)?;
        project.rig.is_isolated = self.tapes_of(id).exists();
        project.models.continue_after(
            in_effect(&record.trace).into_iter().filter_map(|(_, event)| event.kind.spend()),
        );

        let (host, recorder) = self.equip(&project, &lock, attendant);
        let repository = self.repository(&record.state).await?;
        let taken = self.store.take_over(id).await?;
        let journal = Journal::resume(self.store.clone(), recorder, id, taken)?;
        let run =
            Run::open(journal, host, &repository, self.home.folders(id), project.copy.clone())
                .await?;
        Ok(Held { run, project, _lock: lock })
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

    pub(crate) fn project(&self, root: &std::path::Path, agent: Option<&str>) -> Result<Project> {
        Ok(Project::load(root, self.machine.host.environment(), agent)?)
    }

    pub(crate) fn equip(
        &self,
        project: &Project,
        lock: &Lock,
        attendant: &Attendant,
    ) -> (Host, Recorder) {
        let host =
            self.machine.host.clone().withholding(project.models.key_variables()).holding(lock);
        let recorder = Recorder {
            redactor: Redactor::new(host.secrets()),
            clock: self.machine.clock,
            observer: attendant.observer.clone(),
        };
        (host, recorder)
    }
}
