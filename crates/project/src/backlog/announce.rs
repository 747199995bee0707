//! Tells the tracker and the notification command how a run came to rest, once for each outcome.

use tackroom_core::{Delivery, Digest, Status, Ticket};
use tackroom_flow::{Report, Standing, markdown};
use tackroom_tracker::Outcome;

use super::Dockets;
use crate::manage::CANCELLED;
use crate::state_file::write_whole;
use crate::{Attendant, Project, Record, Result, Runs};

impl Runs {
    /// The caller holds the run's lock. A failure here is no failure of the run's, so it is only
    /// said, and the answer is whether all went well.
    pub(crate) async fn announce(
        &self,
        project: &Project,
        record: &Record,
        attendant: &Attendant,
    ) -> bool {
        let report = &record.report;
        let Standing::Stopped(status) = report.status else { return true };
        if status == Status::Error && attendant.interrupt.is_cancelled() {
            return true;
        }
        let mut failures = Vec::new();
        if let Some(ticket) = &report.issue {
            let told = self.tell_tracker(project, record, (ticket, status), attendant);
            let told = attendant.unless_interrupted(told).await.flatten();
            failures
                .extend(told.err().map(|why| format!("issue {} was not told: {why}", ticket.id)));
        }
        if let Some(notify) = project.notify.as_ref().filter(|it| it.wants(status)) {
            let call = notify.call(&self.machine.host, &record.state.start.checkout, report);
            let told = attendant.unless_interrupted(self.once("notify", record, call)).await;
            failures.extend(told.flatten().err().map(|why| format!("`notify` failed: {why}")));
        }
        for failure in &failures {
            (attendant.herald)(format!("{failure}; `tackroom resume {}` tries again", report.run));
        }
        failures.is_empty()
    }

    async fn tell_tracker(
        &self,
        project: &Project,
        record: &Record,
        (ticket, status): (&Ticket, Status),
        attendant: &Attendant,
    ) -> Result<()> {
        let report = &record.report;
        let tell = async {
            let repository = self.repository(&record.state).await?;
            let tracker = self.tracker(project, &repository, attendant).await?;
            Ok(tracker.report(&ticket.id, &outcome(record, status)).await?)
        };
        let dockets = Dockets::of(&self.home, &record.state.start.checkout);
        if status == Status::Done || report.delivery.is_some() {
            dockets.keep_receipt(&ticket.id, &report.run)?;
        }
        self.once("tracker", record, tell).await?;
        if status == Status::Done || report.reason == CANCELLED {
            dockets.close(&report.run)?;
        }
        Ok(())
    }

    /// Leaves a mark in the run's folder when `listener` has been told.
    async fn once(
        &self,
        listener: &str,
        record: &Record,
        tell: impl Future<Output = Result<()>>,
    ) -> Result<()> {
        let mark = self.home.folders(&record.report.run).run.join("told");
        let mark = mark.join(format!("{}.{listener}", key(record)));
        if !mark.exists() {
            tell.await?;
            write_whole(&mark, "")?;
        }
        Ok(())
    }
}

/// A resume that gets no further ends with the same key. Nobody outside can work it out beforehand.
fn key(record: &Record) -> String {
    let Report { run, status, reason, head, steps, .. } = &record.report;
    let began = record.trace.first().map(|event| event.at.as_nanosecond()).unwrap_or_default();
    let attempts: u32 = steps.iter().filter(|it| it.agent_ran).map(|it| it.attempts).sum();
    let (headline, visits, tree) = (headline(reason), steps.len(), &record.state.tree);
    let facts = format!("{run} {began} {status} {head} {tree} {visits} {attempts} {headline}");
    Digest::of(facts)[..20].to_owned()
}

/// What follows it are logs, which stay on this machine.
pub(super) fn headline(reason: &str) -> &str {
    reason.split("\n\n").next().unwrap_or_default()
}

fn outcome(record: &Record, status: Status) -> Outcome {
    let report = &record.report;
    let (run, branch) = (&report.run, markdown::code(&report.branch));
    let why = markdown::quote(headline(&report.reason));
    let news = match (status, &report.delivery) {
        (Status::Done, Some(Delivery::Merge { into, commit })) => {
            format!("Merged into {} as {commit}.\n", markdown::code(into))
        }
        (Status::Done, Some(Delivery::PullRequest { url })) => format!("Proposed in {url}\n"),
        (Status::Done, None) if report.is_unchanged => "Nothing was changed.\n".to_owned(),
        (Status::Done, None) => format!("The work is on the branch {branch}.\n"),
        (Status::Paused, _) if report.awaiting.is_some() => {
            format!(
                "{why}\n`tackroom runs approve {run}` or `tackroom runs reject {run}` answers.\n"
            )
        }
        _ => format!(
            "{why}\n`tackroom runs show {run}` says more, and `tackroom resume {run}` goes on.\n"
        ),
    };
    Outcome {
        run: run.clone(),
        key: key(record),
        status,
        landed: status == Status::Done && matches!(report.delivery, Some(Delivery::Merge { .. })),
        branch: report.branch.clone(),
        pull_request: report.delivery.as_ref().and_then(Delivery::url).map(str::to_owned),
        text: format!("## Run {run}: {status}\n\n{news}\n{}", report.evidence()),
    }
}
