//! `run --issue`: reads the issue, claims it and runs it, or goes on with the run that has it.

use tackroom_core::{Diagnostic, Redactor, RunId, Status};
use tackroom_flow::{Report, Standing};
use tackroom_host::git::Repository;
use tackroom_store::{Filter, RunRow};
use tackroom_tracker::{Issue, Tracker, TrackerError};

use super::{Docket, Dockets};
use crate::config::FILE;
use crate::launch::Plan;
use crate::manage::CANCELLED;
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
        let course = self.course(plan, &id, &tracker, &dockets, attendant);
        let docket = match attendant.unless_interrupted(course).await?? {
            Course::GoOn(run) => return self.resume(&run, false, attendant).await,
            Course::Begin(docket) => docket,
        };

        // An issue that no run could start on is left as it is.
        self.is_equipped(plan.project, plan.flow)?;
        attendant.unless_interrupted(plan.starting_point()).await??;
        dockets.write(&docket)?;
        match attendant.unless_interrupted(tracker.claim(&docket.issue, &docket.run)).await? {
            Err(refusal @ TrackerError::Refused(_)) => {
                dockets.close(&id, &docket.run)?;
                return Err(refusal.into());
            }
            claimed => claimed?,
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
        let begin = |issue| Course::Begin(self.docket(issue, plan));
        let Some(docket) = dockets.read(id)? else { return Ok(begin(tracker.read(id).await?)) };
        let run = docket.run.clone();
        let Some(row) = self.row(&run).await? else {
            return Ok(Course::Begin(Docket { flow: plan.order.flow.clone(), ..docket }));
        };
        let is_over = plan.order.fresh || row.progress.reason == CANCELLED;
        let awaits_a_person = matches!(row.progress.status, Some(Status::Blocked | Status::Paused));
        if is_over || awaits_a_person {
            self.catch_up(&run, attendant).await?;
            // To mark it ready again is to ask for a new run.
            match tracker.read(id).await {
                Err(TrackerError::Refused(_)) if !is_over => {}
                issue => return Ok(begin(issue?)),
            }
        }
        if docket.flow != plan.order.flow {
            let error =
                format!("issue {id} has the unfinished run {run}, of flow `{}`", docket.flow);
            return Err(Diagnostic::new(error)
                .help(format!("`tackroom resume {run}` goes on"))
                .into());
        }
        Ok(Course::GoOn(run))
    }

    fn docket(&self, issue: Issue, plan: &Plan<'_>) -> Docket {
        let host = self.machine.host.clone().withholding(plan.project.models.key_variables());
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

    pub(crate) fn is_equipped(&self, project: &Project, flow: &tackroom_flow::Flow) -> Result<()> {
        let mut agents = flow.agents(&project.rig);
        agents.try_for_each(|agent| agent.available(&self.machine.host)).map_err(Error::Unusable)
    }

    pub(crate) async fn row(&self, run: &RunId) -> Result<Option<RunRow>> {
        Ok(self.store.runs(Filter::IdPrefix(run.as_str()), 1).await?.pop())
    }

    /// Tells of a run at rest what a crash or an outage kept from being told. Says whether all is.
    pub(crate) async fn catch_up(&self, run: &RunId, attendant: &Attendant) -> Result<bool> {
        let _lock = self.lock(run).await?;
        let record = self.record(run).await?;
        if record.report.status == Standing::Stopped(Status::Error) {
            return Ok(true);
        }
        Ok(self.announce(&self.frozen_project(&record.state)?, &record, attendant).await)
    }
}
