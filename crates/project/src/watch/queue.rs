//! Which issue is next: first what an earlier watch left unfinished, then what is ready and free.

use std::collections::{HashMap, HashSet, VecDeque};

use tackroom_core::{RunId, Status};
use tackroom_flow::Way;
use tackroom_host::git::Repository;
use tackroom_store::Progress;
use tackroom_tracker::Ready;

use super::{Handled, WatchOrder};
use crate::backlog::{Docket, Dockets};
use crate::launch::Plan;
use crate::{Attendant, Error, Order, Project, Result, Runs};

#[derive(Debug)]
pub(super) struct Job {
    pub(super) issue: String,
    pub(super) title: String,
    pub(super) order: Order,
}

/// Why an issue is not taken, although it may be listed.
#[derive(Debug, PartialEq)]
enum Hold {
    InHand,
    /// It had its run. It must leave the list before it can have another.
    Ran,
    /// The tracker refused it, until the issue changes.
    Refused,
    /// No run came of it, until the next round.
    Failed,
}

pub(super) struct Queue<'a> {
    runs: &'a Runs,
    repository: Repository,
    order: &'a WatchOrder,
    /// What was checked out at the start. A person may switch branches while we watch.
    base_branch: Option<String>,
    clerk: Attendant,
    next: VecDeque<Job>,
    blocked: Vec<Ready>,
    holds: HashMap<String, Hold>,
    stamps: HashMap<String, String>,
    /// The runs that this watch has driven. One that ends in an error is left for the next.
    driven: HashSet<RunId>,
    /// Runs at rest whose outcome has been told.
    told: HashMap<RunId, Progress>,
    /// Runs whose merge was tried again in this round, since the checkout was last found in use.
    retried: HashSet<RunId>,
    /// What was wrong at the last survey, so that it is said once.
    faults: Vec<String>,
}

impl<'a> Queue<'a> {
    /// Refuses at once what would fail for every issue.
    pub(super) async fn open(
        runs: &'a Runs,
        repository: Repository,
        order: &'a WatchOrder,
        clerk: Attendant,
    ) -> Result<Self> {
        let queue = Self {
            runs,
            base_branch: repository.current_branch().await?,
            repository,
            order,
            clerk,
            next: VecDeque::new(),
            blocked: Vec::new(),
            holds: HashMap::new(),
            stamps: HashMap::new(),
            driven: HashSet::new(),
            told: HashMap::new(),
            retried: HashSet::new(),
            faults: Vec::new(),
        };
        let (project, repository) = (&queue.project()?, &queue.repository);
        let (flow, sample) = (&project.flow(&order.flow)?, queue.job("", "", &order.flow));
        flow.can_start()?;
        runs.tracker(project, repository, &queue.clerk).await?;
        runs.is_equipped(project, flow)?;
        for agent in flow.agents(&project.rig).filter(|_| order.max_cost_usd.is_some()) {
            agent.priced().map_err(|how| {
                let name = &agent.name;
                Error::invalid(format!(
                    "there is a cost limit, but the cost of agent `{name}` is unknown: {how}"
                ))
            })?;
        }
        let plan = Plan { order: &sample.order, project, flow, repository };
        runs.check_venue(&plan).await?;
        plan.starting_point().await?;
        Ok(queue)
    }

    pub(super) fn blocked(&self) -> &[Ready] {
        &self.blocked
    }

    pub(super) fn next(&mut self) -> Option<Job> {
        let job = self.next.pop_front()?;
        self.holds.insert(job.issue.clone(), Hold::InHand);
        Some(job)
    }

    pub(super) fn settle(&mut self, handled: &Handled) {
        let hold = match (&handled.run, handled.status) {
            (Some(_), _) => Hold::Ran,
            (None, None) => Hold::Refused,
            (None, Some(_)) => Hold::Failed,
        };
        if let Some(run) = &handled.run
            && !self.driven.insert(run.clone())
        {
            self.retried.insert(run.clone());
        }
        self.holds.insert(handled.issue.clone(), hold);
    }

    /// A new round begins.
    pub(super) fn forgive(&mut self) {
        self.holds.retain(|_, hold| *hold != Hold::Failed);
        // Only trying shows whether git still finds an untracked file or a lock in the way.
        self.retried.clear();
    }

    /// Looks for work. Answers with what kept it from seeing all there is, which it has also said.
    pub(super) async fn survey(&mut self) -> Option<String> {
        self.next.clear();
        let mut faults = Vec::new();
        let trouble = self.look(&mut faults).await.err().map(|why| why.to_string());
        faults.extend(trouble.clone());
        let new = faults.iter().filter(|fault| !self.faults.contains(fault));
        new.for_each(|fault| (self.clerk.herald)(fault.clone()));
        self.faults = faults;
        trouble
    }

    async fn look(&mut self, faults: &mut Vec<String>) -> Result<()> {
        let project = self.project()?;
        project.flow(&self.order.flow)?;
        let mut unfinished = HashSet::new();
        let tracker = self.runs.tracker(&project, &self.repository, &self.clerk).await?;
        let dockets = Dockets::of(&self.runs.home, self.repository.root());
        dockets.follow_renames(&tracker)?;
        for docket in dockets.all() {
            match async { self.review(docket?, &project).await }.await {
                Ok(id) => unfinished.extend(id),
                Err(fault) => faults.push(fault.to_string()),
            }
        }

        let listing = tracker.ready().await?;
        faults.extend(listing.faults.iter().map(ToString::to_string));
        let (blocked, free): (Vec<_>, Vec<_>) =
            listing.ready.into_iter().partition(|issue| !issue.blocked_by.is_empty());
        let stamps: HashMap<_, _> =
            free.iter().map(|it| (it.id.clone(), it.stamp.clone())).collect();
        self.holds.retain(|id, hold| match hold {
            Hold::InHand | Hold::Failed => true,
            Hold::Ran => stamps.contains_key(id),
            Hold::Refused => stamps.get(id) == self.stamps.get(id),
        });
        for issue in free {
            if !self.holds.contains_key(&issue.id) && unfinished.insert(issue.id.clone()) {
                self.next.push_back(self.job(&issue.id, &issue.title, &self.order.flow));
            }
        }
        (self.blocked, self.stamps) = (blocked, stamps);
        Ok(())
    }

    /// Queues an issue in hand if its run can go on. Names it if no new run may take it.
    async fn review(&mut self, docket: Docket, project: &Project) -> Result<Option<String>> {
        let (id, run) = (&docket.issue.ticket.id, &docket.run);
        if self.holds.get(id).is_some_and(|hold| *hold != Hold::Ran) || self.runs.is_held(run) {
            return Ok(Some(id.clone()));
        }
        let progress = self.runs.row(run).await?.map(|row| row.progress).unwrap_or_default();
        let (goes_on, is_open) = match progress.status {
            None | Some(Status::Error) => (!self.driven.contains(run), false),
            Some(status) => {
                if self.told.get(run) != Some(&progress)
                    && self.runs.catch_up(run, &self.clerk).await?
                {
                    self.told.insert(run.clone(), progress);
                }
                (status == Status::Paused && self.can_merge(run, project).await?, true)
            }
        };
        if goes_on {
            self.next.push_back(self.job(id, &docket.issue.title, &docket.flow));
        }
        Ok((goes_on || !is_open).then(|| id.clone()))
    }

    /// Whether the run waits only for a checkout that was in use, and is so no longer.
    async fn can_merge(&mut self, run: &RunId, project: &Project) -> Result<bool> {
        let shipping = &project.rig.shipping;
        let branch = shipping.base_branch(self.base_branch.as_deref());
        let Some(branch) = branch.filter(|_| shipping.way == Way::Merge) else { return Ok(false) };
        if self.repository.occupation(branch, &shipping.spared).await?.is_some() {
            self.retried.remove(run);
        } else if !self.retried.contains(run) {
            let record = self.runs.record(run).await?;
            return Ok(record.state.is_delivering() && record.report.awaiting.is_none());
        }
        Ok(false)
    }

    /// As the checkout has it now.
    fn project(&self) -> Result<Project> {
        self.runs.project(self.repository.root(), self.order.agent.as_deref())
    }

    fn job(&self, issue: &str, title: &str, flow: &str) -> Job {
        let order = Order {
            flow: flow.to_owned(),
            issue: Some(issue.to_owned()),
            base_branch: self.base_branch.clone(),
            agent: self.order.agent.clone(),
            ..Order::default()
        };
        Job { issue: issue.to_owned(), title: title.to_owned(), order }
    }
}
