//! `run --issue`: reads the issue, claims it and runs it, or goes on with the run that has it.

use std::path::PathBuf;

use tackroom_core::{Diagnostic, Redactor, RunId, Status};
use tackroom_flow::{Report, Standing};
use tackroom_host::git::Repository;
use tackroom_store::{Filter, RunRow};
use tackroom_tracker::{Issue, Tracker, TrackerError};

use super::{Docket, Dockets};
use crate::config::FILE;
use crate::launch::Plan;
use crate::manage::CANCELLED;
use crate::state_file::write_whole;
use crate::{Attendant, Error, Project, Result, Runs};

/// What to do about an issue.
enum Course {
    Begin(Docket),
    GoOn(RunId),
}

impl Runs {
    pub(crate) async fn run_issue(
        &self,
        plan: &Plan<'_>,
        name: &str,
        attendant: &Attendant,
    ) -> Result<Report> {
        let tracker = self.tracker(plan.project, plan.repository, attendant).await?;
        let id = tracker.id(name)?;
        let dockets = Dockets::of(&self.home, plan.repository.root());
        let _lock = dockets.lock(&id).await?;
        dockets.follow_renames(&tracker)?;
        let course = self.course(plan, &id, &tracker, &dockets, attendant);
        let docket = match attendant.unless_interrupted(course).await?? {
            Course::GoOn(run) => return self.resume(&run, false, attendant).await,
            Course::Begin(docket) => docket,
        };

        // An issue that no run could start on is left as it is.
        self.is_equipped(plan.project, plan.flow)?;
        attendant.unless_interrupted(plan.starting_point()).await??;
        if let Some(earlier) = dockets.read(&id)?.filter(|earlier| earlier.run != docket.run) {
            write_whole(&self.successor_file(&earlier.run), docket.run.as_str())?;
        }
        dockets.write(&docket)?;
        let claimed =
            attendant.unless_interrupted(tracker.claim(&docket.issue, &docket.run)).await?;
        if let Err(why) = claimed {
            // The docket stays only if it can be found out later whether the claim arrived.
            if matches!(why, TrackerError::Refused(_)) || !tracker.shows_claims() {
                dockets.close(&docket.run)?;
            }
            return Err(why.into());
        }
        let held = self.begin(plan, docket.run.to_string(), Some(&docket), attendant).await?;
        self.drive_ordered(held, plan.order, attendant).await
    }

    async fn course(
        &self,
        plan: &Plan<'_>,
        id: &str,
        tracker: &Tracker,
        dockets: &Dockets,
        attendant: &Attendant,
    ) -> Result<Course> {
        let read = async || tracker.read(id).await.map(|issue| self.docket(issue, plan));
        let begin = |new: Docket| {
            let receipt = dockets.receipt(&new.issue)?.filter(|_| !plan.order.fresh);
            match receipt {
                Some(it) if tracker.is_marked_anew(&new.issue, &it.mark, &it.run) != Some(true) => {
                    let error = format!("run {} has done issue {id}, with this same text", it.run);
                    let help = "close the issue, or run it with `--fresh` to have it done again";
                    Err(Error::from(Diagnostic::new(error).help(help)))
                }
                _ => Ok(Course::Begin(new)),
            }
        };
        let Some(docket) = dockets.read(id)? else { return begin(read().await?) };
        let (run, task) = (docket.run.clone(), docket.issue.task());
        let Some(RunRow { progress, .. }) = self.row(&run).await? else {
            // No run began. If the claim never arrived either, the docket's text counts for nothing.
            let refusal = match read().await {
                Err(refusal @ TrackerError::Refused(_)) => refusal,
                new => return begin(Docket { run, ..new? }),
            };
            match tracker.confirm(id, &run, &task).await {
                Err(TrackerError::Refused(_)) => {
                    dockets.close(&run)?;
                    return Err(refusal.into());
                }
                confirmed => confirmed?,
            }
            return Ok(Course::Begin(Docket { flow: plan.order.flow.clone(), ..docket }));
        };
        let is_over = plan.order.fresh || progress.reason == CANCELLED;
        let awaits_a_person = matches!(progress.status, Some(Status::Blocked | Status::Paused));
        if is_over || awaits_a_person {
            self.catch_up(&run, attendant).await?;
        }
        if is_over {
            return begin(read().await?);
        }
        let is_done = progress.status == Some(Status::Done);
        if !is_done {
            // To mark it ready again is to ask for a new run.
            match read().await {
                Err(TrackerError::Refused(_)) => {}
                new => {
                    let new = new?;
                    let is_anew = tracker.is_marked_anew(&new.issue, &docket.issue.mark, &run);
                    if is_anew.unwrap_or(awaits_a_person) || new.issue.task() != task {
                        return begin(new);
                    }
                }
            }
        }
        if docket.flow != plan.order.flow {
            let error =
                format!("issue {id} has the unfinished run {run}, of flow `{}`", docket.flow);
            return Err(Diagnostic::new(error)
                .help(format!("`tackroom resume {run}` goes on"))
                .into());
        }
        if !is_done {
            tracker.confirm(id, &run, &task).await?;
        }
        Ok(Course::GoOn(run))
    }

    /// Refuses a run whose issue was given to a later one, or the work could land twice.
    pub(crate) fn unless_superseded(&self, run: &RunId) -> Result<()> {
        let Ok(later) = std::fs::read_to_string(self.successor_file(run)) else { return Ok(()) };
        let error =
            Diagnostic::new(format!("the issue of run {run} was taken anew by run {later}"));
        Err(error.help(format!("`tackroom runs diff {run}` still shows its work")).into())
    }

    fn successor_file(&self, run: &RunId) -> PathBuf {
        self.home.folders(run).run.join("successor")
    }

    fn docket(&self, issue: Issue, plan: &Plan<'_>) -> Docket {
        let host = plan.project.host_on(&self.machine);
        let redactor = Redactor::new(host.secrets());
        let [title, body] = [&issue.title, &issue.body].map(|it| redactor.text(it).into_owned());
        let issue = Issue { title, body, ..issue };
        Docket { issue, run: (self.machine.new_id)(), flow: plan.order.flow.clone() }
    }

    pub(crate) async fn tracker(
        &self,
        project: &Project,
        repository: &Repository,
        attendant: &Attendant,
    ) -> Result<Tracker> {
        let kind = project.tracker.as_ref().ok_or_else(|| {
            Diagnostic::new("this project has no tracker")
                .help(format!("put `tracker: github` or `tracker: {{ folder: issues }}` in {FILE}"))
        })?;
        let (remote, herald) = (&project.rig.shipping.remote, attendant.herald.clone());
        Ok(Tracker::open(kind, &self.machine.host, repository, remote, herald).await?)
    }

    /// On a cluster, it is the workers that need the agents.
    pub(crate) fn is_equipped(&self, project: &Project, flow: &tackroom_flow::Flow) -> Result<()> {
        let mut agents = flow.agents(&project.rig).filter(|_| self.cluster().is_none());
        agents.try_for_each(|agent| agent.available(&self.machine.host)).map_err(Error::Unusable)
    }

    pub(crate) async fn row(&self, run: &RunId) -> Result<Option<RunRow>> {
        Ok(self.store.runs(Filter::IdPrefix(run.as_str()), 1).await?.pop())
    }

    /// Tells of a run at rest what a crash or an outage kept from being told. Says whether all is.
    pub(crate) async fn catch_up(&self, run: &RunId, attendant: &Attendant) -> Result<bool> {
        let lock = self.lock(run).await?;
        let record = self.at_home(run, &lock, attendant).await?;
        if record.report.status == Standing::Stopped(Status::Error) {
            return Ok(true);
        }
        Ok(self.announce(&self.frozen_project(&record.state)?, &record, attendant).await)
    }
}
