//! A new run: where it starts from, and the copy of the harness that it keeps.

use tackroom_core::{CommitId, Diagnostic, Start, Work};
use tackroom_flow::{Flow, Journal, Run, Way};
use tackroom_host::git::Repository;

use super::naming::{branch, branch_prefix, title};
use super::{Attendant, Held, Order};
use crate::backlog::Docket;
use crate::harness::Frozen;
use crate::{Error, Project, Result, Runs};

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

impl Runs {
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
            branch: branch(branch_prefix(repository).await, number.as_deref(), &title, &id),
            work: Work { id: number.unwrap_or_else(|| id.to_string()), title, body },
            worktree: self.home.worktree(&id),
            harness: frozen.harness,
            agent: order.agent.clone(),
            case: None,
            version: env!("CARGO_PKG_VERSION").to_owned(),
        };
        if let Some(cluster) = self.cluster() {
            self.post_to(&id, cluster)?;
        }
        let journal = Journal::begin(self.store.clone(), recorder, start, key).await?;
        let run = Run::open(journal, host, repository, folders, project.copy.clone()).await?;
        Ok(Held { run, project, lock })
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
