//! Starting a run, and taking one up again.

use std::sync::Arc;

use tackroom_core::{
    CommitId, Diagnostic, Digest, Harness, Redactor, RunId, Start, Status, Work, text,
};
use tackroom_flow::{Flow, Journal, Observer, Recorder, Report, Run, State, Way, in_effect};
use tackroom_host::git::Repository;
use tackroom_host::{Host, Lock, LockError};
use tackroom_store::Filter;
use tackroom_tracker::Herald;
use tokio_util::sync::CancellationToken;

use crate::backlog::Docket;
use crate::config::FOLDER;
use crate::harness::Frozen;
use crate::{Error, Project, Result, Runs};

const TITLE_CHARS: usize = 68;
const SLUG_CHARS: usize = 40;
pub(crate) const INTERRUPTED: &str = "interrupted";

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

/// Whoever waits for a run: is shown its events, and may interrupt it.
#[derive(Clone)]
pub struct Attendant {
    pub observer: Observer,
    /// For what is worth knowing and is no event of a run, such as that the tracker is busy.
    pub herald: Herald,
    pub interrupt: CancellationToken,
}

impl Attendant {
    pub(crate) fn absent() -> Self {
        let (observer, herald) = (Arc::new(|_: &_, _: &_| {}), Arc::new(drop));
        Self { observer, herald, interrupt: CancellationToken::new() }
    }

    pub(crate) async fn unless_interrupted<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let done = self.interrupt.run_until_cancelled(Box::pin(work)).await;
        done.ok_or_else(|| Error::Unusable(INTERRUPTED.to_owned()))
    }
}

impl std::fmt::Debug for Attendant {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Attendant").finish_non_exhaustive()
    }
}

/// An order, with what it names.
pub(crate) struct Plan<'a> {
    pub(crate) order: &'a Order,
    pub(crate) project: &'a Project,
    pub(crate) flow: &'a Flow,
    pub(crate) repository: &'a Repository,
}

impl Plan<'_> {
    /// The commit to start from, and the branch that is checked out. Work that could never be
    /// delivered from there is refused now, rather than once it is paid for.
    pub(crate) async fn starting_point(&self) -> Result<(CommitId, Option<String>)> {
        let Self { order, project, flow, repository } = self;
        let shipping = &project.rig.shipping;
        let checked_out = order.base_branch.clone().or(repository.current_branch().await?);
        let commit = match shipping.base_branch(checked_out.as_deref()) {
            // What blocked the issue has landed there, and perhaps only there.
            Some(branch) if order.issue.is_some() => shipping.tip(repository, branch).await?,
            _ => repository.head().await.map_err(Error::invalid)?,
        };
        if shipping.way != Way::Branch && flow.delivers() {
            let refusal = |why| Diagnostic::new(format!("the work could not be delivered: {why}"));
            if order.dirty {
                let error = refusal("it would take your uncommitted changes along".to_owned());
                return Err(error.help("commit them first, and leave out `--dirty`").into());
            }
            let help = "start from a commit of the base branch, or push yours to it first";
            let found = shipping.destination(repository, checked_out.as_deref(), &commit).await?;
            found.map_err(|why| refusal(why).help(help))?;
        }
        Ok((commit, checked_out))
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
        let plan = Plan { order, project: &project, flow: &flow, repository: &repository };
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
        let record = self.record(run).await?;
        if record.state.is_done() {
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

    pub(crate) async fn drive(&self, held: Held, attendant: &Attendant) -> Result<Report> {
        let Start { run, flow, .. } = held.run.state().start.clone();
        match held.project.flow(&flow) {
            Ok(flow) => tokio::select! {
                driven = Box::pin(held.run.drive(&flow, &held.project.rig, &attendant.interrupt)) => driven?,
                never = self.heed_cancel(&run, attendant) => match never {},
            },
            Err(mistakes) => {
                held.run
                    .stop(Status::Error, format!("its frozen flow cannot be read: {mistakes}"))
                    .await?
            }
        }
        // From the store, since what this process holds has not been redacted.
        let record = self.record(&run).await?;
        self.announce(&held.project, &record, attendant).await;
        Ok(record.report)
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

    /// With a docket, it is the run that has claimed that issue.
    pub(crate) async fn begin(
        &self,
        plan: &Plan<'_>,
        key: String,
        docket: Option<&Docket>,
        attendant: &Attendant,
    ) -> Result<Held> {
        let Plan { order, project, flow, repository } = *plan;
        let (head, base_branch) = attendant.unless_interrupted(plan.starting_point()).await??;
        let id = docket.map_or_else(self.machine.new_id, |docket| docket.run.clone());
        let folders = self.home.folders(&id);
        let lock = self.lock(&id).await?;
        let (base, left_out) = match docket {
            Some(_) => (head, 0),
            None => base(repository, head, order.dirty, project, &folders.run).await?,
        };
        let base_tree = repository.tree(&base).await?;
        let frozen = Frozen::read(project, flow, repository, &base_tree).await?;
        let root = self.home.frozen(&id, &frozen.harness.hash);
        frozen.write(&root)?;
        let project =
            self.project(&root, order.agent.as_deref())?.guarding_issues(repository.root())?;

        let (host, recorder) = self.equip(&project, &lock, attendant);
        let body = docket.map_or_else(|| order.task.clone(), |docket| docket.issue.task());
        let title = title(&recorder.redactor.text(&body), &order.flow);
        let issue = docket.map(|docket| docket.issue.ticket.clone());
        let number = issue.as_ref().map(|issue| issue.id.clone());
        let start = Start {
            run: id.clone(),
            flow: order.flow.clone(),
            checkout: repository.root().to_owned(),
            base,
            base_tree,
            issue,
            base_branch,
            left_out,
            branch: branch(number.as_deref(), &title, &id),
            work: Work { id: number.unwrap_or_else(|| id.to_string()), title, body },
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
        let Start { agent, checkout, .. } = &record.state.start;
        let mut project = self.project(&root, agent.as_deref())?.guarding_issues(checkout)?;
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
/// `.tackroom/` never counts, since a run takes that from the checkout anyway, and nor do issues.
async fn base(
    repository: &Repository,
    head: CommitId,
    dirty: bool,
    project: &Project,
    scratch: &std::path::Path,
) -> Result<(CommitId, usize)> {
    let ours = &project.rig.shipping.spared;
    if dirty {
        let except = ours.union(&project.copy)?;
        return Ok((repository.commit_uncommitted(&except, scratch).await?, 0));
    }
    Ok((head, repository.uncommitted().await?.iter().filter(|path| !ours.matches(path)).count()))
}

pub(crate) fn title(task: &str, flow: &str) -> String {
    let title = text::headline(task, TITLE_CHARS).replace(char::is_control, " ");
    if title.is_empty() { format!("Run the {flow} flow") } else { title }
}

fn branch(issue: Option<&str>, title: &str, run: &RunId) -> String {
    format!("tackroom/{}{run}", slug(&format!("{} {title}", issue.unwrap_or_default())))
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
        let name = |task| branch(None, &title(task, "fix"), &RunId::new("id"));
        assert_eq!(name("\n  --Fix \"a/b..c\" 🎉 $(x).lock\nmore"), "tackroom/fix-a-b-c-x-lock-id");
        assert_eq!(name("修复"), "tackroom/id");
        assert_eq!(name(""), "tackroom/run-the-fix-flow-id");
    }
}
