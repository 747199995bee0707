//! Starting a run, and taking one up again.

use tackroom_core::{
    CommitId, Diagnostic, Digest, Globs, Harness, Redactor, RunId, Start, Status, Work, text,
};
use tackroom_flow::{Flow, Journal, Observer, Recorder, Report, Run, State, in_effect};
use tackroom_host::git::Repository;
use tackroom_host::{Host, Lock, LockError};
use tackroom_store::Filter;
use tokio_util::sync::CancellationToken;

use crate::config::FOLDER;
use crate::harness::Frozen;
use crate::{Error, Project, Result, Runs};

const TITLE_CHARS: usize = 68;
const SLUG_CHARS: usize = 40;

/// What `tackroom run` is asked to do.
#[derive(Debug, Default)]
pub struct Order {
    pub flow: String,
    pub task: String,
    /// Takes the place of the project's default agent.
    pub agent: Option<String>,
    /// Take uncommitted work along.
    pub dirty: bool,
    /// Start anew, even if the same order has an unfinished run.
    pub fresh: bool,
    /// Keep a tape of its model calls.
    pub record: bool,
}

/// Whoever waits for a run: is shown its events, and may interrupt it.
#[derive(Clone)]
pub struct Attendant {
    pub observer: Observer,
    pub interrupt: CancellationToken,
}

impl Attendant {
    pub(crate) fn absent() -> Self {
        Self { observer: std::sync::Arc::new(|_, _| {}), interrupt: CancellationToken::new() }
    }
}

impl std::fmt::Debug for Attendant {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Attendant").finish_non_exhaustive()
    }
}

/// A run that this process holds, with the frozen project that it is judged by.
pub(crate) struct Held {
    pub(crate) run: Run,
    pub(crate) project: Project,
    _lock: Lock,
}

impl Runs {
    /// Runs a flow on a task, or goes on with the unfinished run of the same order.
    pub async fn run(&self, order: &Order, attendant: &Attendant) -> Result<Report> {
        let repository = self.repository_here().await?;
        let project = self.project(repository.root(), order.agent.as_deref())?;
        let flow = project.flow(&order.flow)?;
        flow.can_start()?;
        if flow.needs_task && order.task.trim().is_empty() {
            let error = Diagnostic::new(format!("flow `{}` needs a task", flow.name));
            return Err(error.help("give it as an argument, or with `--task-file`").into());
        }
        let key = (Digest::default().part(repository.root().as_os_str().as_encoded_bytes()))
            .part(&order.flow)
            .part(&order.task)
            .part(order.agent.as_deref().unwrap_or_default())
            .part([order.dirty, order.record].map(u8::from))
            .finish();

        let held = match self.unfinished(&key).await?.filter(|_| !order.fresh) {
            Some(state) => self.go_on(&state, &project, &flow, &repository, attendant).await?,
            None => None,
        };
        let held = match held {
            Some(held) => held,
            None => self.begin(order, key, &project, &flow, &repository, attendant).await?,
        };
        if order.record && !held.run.state().has_begun() {
            return self.drive_recorded(held, attendant).await;
        }
        self.drive(held, attendant).await
    }

    /// Goes on with a run. With `reload`, by the flows and settings that the checkout has now.
    pub async fn resume(&self, run: &RunId, reload: bool, attendant: &Attendant) -> Result<Report> {
        let lock = self.lock(run).await?;
        let record = self.record(run).await?;
        if record.state.is_done() {
            return Ok(record.report);
        }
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
        let mut held = self.hold(run, lock, None, attendant).await?;
        held.run.answer(approved, reason).await?;
        self.drive(held, attendant).await
    }

    pub(crate) async fn drive(&self, held: Held, attendant: &Attendant) -> Result<Report> {
        let Start { run, flow, .. } = held.run.state().start.clone();
        match held.project.flow(&flow) {
            Ok(flow) => held.run.drive(&flow, &held.project.rig, &attendant.interrupt).await?,
            Err(mistakes) => {
                held.run
                    .stop(Status::Error, format!("its frozen flow cannot be read: {mistakes}"))
                    .await?
            }
        }
        // From the store, since what this process holds has not been redacted.
        Ok(self.record(&run).await?.report)
    }

    /// The latest run of the order with this key, unless it is done, in other hands or unreadable.
    async fn unfinished(&self, key: &str) -> Result<Option<State>> {
        let latest = self.store.runs(Filter::CommandKey(key), 1).await?.pop();
        match latest
            .filter(|row| row.progress.status != Some(Status::Done) && !self.is_held(&row.id))
        {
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
        let (run, now) = (
            &state.start.run,
            Frozen::read(project, flow, repository, &state.start.base_tree).await?.harness,
        );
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

    async fn begin(
        &self,
        order: &Order,
        key: String,
        project: &Project,
        flow: &Flow,
        repository: &Repository,
        attendant: &Attendant,
    ) -> Result<Held> {
        let head = repository.head().await.map_err(Error::invalid)?;
        let id = (self.machine.new_id)();
        let folders = self.home.folders(&id);
        let lock = self.lock(&id).await?;
        let (base, left_out) = base(repository, head, order.dirty, project, &folders.run).await?;
        let base_tree = repository.tree(&base).await?;
        let frozen = Frozen::read(project, flow, repository, &base_tree).await?;
        let root = self.home.frozen(&id, &frozen.harness.hash);
        frozen.write(&root)?;
        let project = self.project(&root, order.agent.as_deref())?;

        let (host, recorder) = self.equip(&project, &lock, attendant);
        let title = title(&recorder.redactor.text(&order.task), &order.flow);
        let start = Start {
            run: id.clone(),
            flow: order.flow.clone(),
            checkout: repository.root().to_owned(),
            base,
            base_tree,
            issue: None,
            base_branch: repository.current_branch().await?,
            left_out,
            branch: branch(&title, &id),
            work: Work { id: id.to_string(), title, body: order.task.clone() },
            worktree: self.home.worktree(&id),
            harness: frozen.harness,
            agent: order.agent.clone(),
            case: None,
            version: env!("CARGO_PKG_VERSION").to_owned(),
        };
        let journal = Journal::begin(self.store.clone(), recorder, start, key).await?;
        let run = Run::open(journal, host, repository, folders, project.copy.clone()).await?;
        Ok(Held { run, project, _lock: lock })
    }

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
        let mut project = self.project(&root, record.state.start.agent.as_deref())?;
        project.rig.is_isolated = self.tapes_of(id).exists();
        project.models.continue_after(
            in_effect(&record.trace).into_iter().filter_map(|(_, event)| event.kind.spend()),
        );

        let (host, recorder) = self.equip(&project, &lock, attendant);
        let repository = self.repository(&record.state).await?;
        let journal = Journal::take_over(self.store.clone(), recorder, id).await?;
        let run =
            Run::open(journal, host, &repository, self.home.folders(id), project.copy.clone())
                .await?;
        Ok(Held { run, project, _lock: lock })
    }

    /// Freezes the checkout's harness anew for a run.
    async fn reload(&self, state: &State) -> Result<Harness> {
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
        let folder = self.home.folders(run).run;
        Lock::acquire(&folder).await.map_err(|error| match error {
            LockError::Held { pid } => {
                Diagnostic::new(format!("run {run} is being driven by process {pid}"))
                    .help(format!("wait for it, or stop it with `tackroom runs cancel {run}`"))
                    .into()
            }
            other => Error::Unusable(other.to_string()),
        })
    }

    fn project(&self, root: &std::path::Path, agent: Option<&str>) -> Result<Project> {
        Ok(Project::load(root, self.machine.host.environment(), agent)?)
    }

    fn equip(&self, project: &Project, lock: &Lock, attendant: &Attendant) -> (Host, Recorder) {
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

/// The commit that a run starts from, and how many uncommitted changes that leaves out.
/// `.tackroom/` never counts, since a run takes that from the checkout anyway.
async fn base(
    repository: &Repository,
    head: CommitId,
    dirty: bool,
    project: &Project,
    scratch: &std::path::Path,
) -> Result<(CommitId, usize)> {
    if dirty {
        let except = Globs::new([FOLDER])?.union(&project.copy)?;
        return Ok((repository.commit_uncommitted(&except, scratch).await?, 0));
    }
    Ok((
        head,
        repository.uncommitted().await?.iter().filter(|path| !path.starts_with(FOLDER)).count(),
    ))
}

pub(crate) fn title(task: &str, flow: &str) -> String {
    let title = text::headline(task, TITLE_CHARS).replace(char::is_control, " ");
    if title.is_empty() { format!("Run the {flow} flow") } else { title }
}

fn branch(title: &str, run: &RunId) -> String {
    format!("tackroom/{}{run}", slug(title))
}

/// Words that each end in `-`, made only of what every git, shell and file system takes as it is.
pub(crate) fn slug(title: &str) -> String {
    let title = title.to_ascii_lowercase();
    let mut slug = String::new();
    for word in title.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()) {
        if slug.len() + word.len() > SLUG_CHARS {
            break;
        }
        slug.extend([word, "-"]);
    }
    slug
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_task_gives_a_plain_branch_name() {
        let name = |task| branch(&title(task, "fix"), &RunId::new("id"));
        assert_eq!(name("\n  --Fix \"a/b..c\" 🎉 $(x).lock\nmore"), "tackroom/fix-a-b-c-x-lock-id");
        assert_eq!(name("修复"), "tackroom/id");
        assert_eq!(name(""), "tackroom/run-the-fix-flow-id");
    }
}
