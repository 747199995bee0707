//! `deliver`: leaves the work on its branch, merges it, or proposes it in a pull request.
//!
//! Each way first looks for what an earlier try left, so after a crash it is simply made again.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tackroom_core::{Activity, CommitId, Delivery, Digest, EventKind, Reply, Status, text};
use tackroom_host::git::Landing;
use tackroom_host::{Lock, LockError};
use tackroom_tracker::{Proposal, Repo, Tracker, TrackerError, propose};

use super::driver::Driver;
use super::error::Halt;
use crate::definition::Step;
use crate::{Report, Way, markdown};

const TURN_POLL: Duration = Duration::from_millis(50);
/// GitHub takes 256.
const TITLE_CHARS: usize = 250;

impl<'a> Driver<'a> {
    /// A trial must reach neither the user's repository nor a remote, and half a feature must not land.
    pub(super) fn has_work_to_ship(&self) -> bool {
        let state = self.state();
        !self.is_trial() && state.frame().part.is_none() && state.tip_tree != state.base_tree
    }

    /// What a visit to `deliver` is prepared with. If it delivers, the flow's checks come first.
    pub(super) fn plan_delivery(&mut self, step: &'a Step) -> Value {
        let is_asked = self.has_work_to_ship() && self.rig.shipping.way != Way::Branch;
        json!({ "delivers": is_asked && self.may_deliver(step) })
    }

    pub(super) async fn deliver(&mut self, step: &'a Step) -> Result<(), Halt> {
        let way = if self.visit(step).delivers() { &self.rig.shipping.way } else { &Way::Branch };
        let delivery = match way {
            Way::Branch => None,
            Way::Merge => match self.land(step).await? {
                Some(delivery) => Some(delivery),
                None => return self.end_delivery(step, None, true).await,
            },
            Way::PullRequest { repo, draft } => match self.propose(step, repo, *draft).await? {
                Ok(url) => Some(Delivery::PullRequest { url }),
                Err(TrackerError::Unavailable { reason, retry_after }) => {
                    return self.wait_out(Some(step), reason, retry_after).await;
                }
                Err(error) => return Err(Halt::error(error)),
            },
        };
        self.run.turn = None;
        self.end_delivery(step, delivery, false).await
    }

    async fn end_delivery(
        &mut self,
        step: &'a Step,
        delivery: Option<Delivery>,
        moved: bool,
    ) -> Result<(), Halt> {
        let text = match &delivery {
            Some(delivery) => delivery.to_string(),
            None if moved => {
                "the base branch has moved, so a `sync` step must merge it first".to_owned()
            }
            None => "the work stays on the run's branch".to_owned(),
        };
        let output = Some(json!({ "moved": moved, "delivery": delivery }));
        let reply = Reply { failure: moved.then(|| "nothing was merged".to_owned()), text, output };
        delivery.into_iter().for_each(|it| self.note(Some(step), EventKind::Delivered(it)));
        self.note(Some(step), EventKind::AttemptEnded { tree: self.state().tree.clone(), reply });
        Ok(())
    }

    /// `None` if the base branch has commits that the work has not been checked with.
    async fn land(&mut self, step: &'a Step) -> Result<Option<Delivery>, Halt> {
        self.take_turn(step).await?;
        self.run.journal.flush().await?;
        let (into, tip) = self.destination(step).await?.map_err(undeliverable)?;
        let (repository, state) = (self.run.desk.repository(), self.state());
        if let Some(commit) = repository.arrival(&tip, &state.tip).await? {
            return Ok(Some(Delivery::Merge { into, commit }));
        }
        if !repository.descends(&state.tip, &tip).await? {
            return Ok(None);
        }
        self.confirm_issue(step).await?;
        let mut message =
            self.message(&format!("Merge: {}", state.start.work.title), step.id.as_str());
        if let Some(issue) = &state.start.issue {
            message += &format!("Tackroom-Issue: {}\n", text::headline(&issue.id, TITLE_CHARS));
        }
        // If we are killed, git goes on, and the next turn must wait for it.
        let host =
            self.run.turn.iter().fold(self.run.host.clone(), |host, turn| host.holding(turn));
        let (repository, spared) = (repository.with_host(&host), &self.rig.shipping.spared);
        match repository.land(&into, (&tip, &state.tip), &message, spared).await? {
            Landing::Landed(commit) => Ok(Some(Delivery::Merge { into, commit })),
            Landing::Moved => Ok(None),
            Landing::Occupied(why) => Err(Halt::Stop(
                Status::Paused,
                format!("the merge into `{into}` must wait until its checkout is clean\n\n{why}"),
            )),
        }
    }

    async fn propose(
        &mut self,
        step: &'a Step,
        repo: &Option<Repo>,
        draft: bool,
    ) -> Result<Result<String, TrackerError>, Halt> {
        self.run.journal.flush().await?;
        let (base, _) = self.destination(step).await?.map_err(undeliverable)?;
        self.confirm_issue(step).await?;
        let (repository, state) = (self.run.desk.repository(), self.state());
        let (remote, branch, head) = (&self.rig.shipping.remote, &state.start.branch, &state.tip);
        let repo =
            Repo::given_or_behind(repo.clone(), repository, remote).await.map_err(Halt::error)?;
        self.bounded(Some(step), repository.push(remote, head, branch)).await??;

        let redactor = self.run.journal.redactor();
        let task = redactor.text(&state.start.work.body);
        let title = Some(text::headline(&task, TITLE_CHARS).replace(char::is_control, " "));
        let title =
            &title.filter(|it| !it.is_empty()).unwrap_or_else(|| state.start.work.title.clone());
        let body = &self.pull_request_body(&task).await?;
        let proposal = Proposal { repo, branch, head, base: &base, title, body, draft };
        self.bounded(Some(step), propose(&self.run.host, &proposal)).await
    }

    /// A person may have closed the issue while the run worked, or given it to another run.
    async fn confirm_issue(&self, step: &'a Step) -> Result<(), Halt> {
        let (start, shipping) = (&self.state().start, &self.rig.shipping);
        let (Some(issue), Some(kind)) = (&start.issue, &shipping.tracker) else { return Ok(()) };
        let ask = async {
            let (host, checkout) = (&self.run.host, self.run.desk.repository());
            let tracker = Tracker::open(kind, host, checkout, &shipping.remote, Arc::new(drop));
            tracker.await?.confirm(&issue.id, &start.run, &start.work.body).await
        };
        self.bounded(Some(step), Box::pin(ask)).await?.map_err(|error| match error {
            TrackerError::Refused(why) => undeliverable(why.to_string()),
            other => Halt::error(other),
        })
    }

    /// From the stored trace, since what this process holds has not been redacted.
    async fn pull_request_body(&self, task: &str) -> Result<String, Halt> {
        let mut report = Report::new(&self.run.journal.stored_state().await?, || true);
        report.steps.retain(|visit| visit.ended);
        let closes = report.issue.as_ref().and_then(|issue| issue.closes.as_ref());
        let closes = closes.map(|issue| format!("Closes {issue}\n\n")).unwrap_or_default();
        let task = Some(task).filter(|task| !task.trim().is_empty());
        let task = task.map(|task| format!("### Task\n\n{}\n", markdown::quote(task)));
        Ok([closes, task.unwrap_or_default(), report.evidence()].concat())
    }

    /// The base branch and its tip, or why the work cannot go there.
    pub(super) async fn destination(
        &self,
        step: &'a Step,
    ) -> Result<Result<(String, CommitId), String>, Halt> {
        let (state, repository) = (self.state(), self.run.desk.repository());
        let checked_out = state.start.base_branch.as_deref();
        let asked = self.rig.shipping.destination(repository, checked_out, &state.base);
        Ok(self.bounded(Some(step), asked).await??.map(|(branch, tip)| (branch.to_owned(), tip)))
    }

    /// Waits until no other run of this checkout is merging. The wait counts against no limit.
    pub(super) async fn take_turn(&mut self, step: &'a Step) -> Result<(), Halt> {
        let checkout = Digest::of(self.state().start.checkout.as_os_str().as_encoded_bytes());
        let folder = self.run.folders.state.join("merges").join(&checkout[..20]);
        let mut has_waited = false;
        while self.run.turn.is_none() {
            match Lock::acquire(&folder).await {
                Ok(turn) => self.run.turn = Some(turn),
                Err(LockError::Held { .. }) => {
                    if !std::mem::replace(&mut has_waited, true) {
                        let text = "waiting for another run's merge".to_owned();
                        self.record(Some(step), EventKind::Agent(Activity::Notice { text }))
                            .await?;
                    }
                    let slept =
                        self.interrupt.run_until_cancelled(tokio::time::sleep(TURN_POLL)).await;
                    self.run.journal.discount_wait();
                    slept.ok_or_else(Halt::interrupted)?;
                }
                Err(error) => return Err(Halt::error(error)),
            }
        }
        Ok(())
    }
}

fn undeliverable(why: String) -> Halt {
    Halt::Stop(Status::Blocked, format!("the work cannot be delivered: {why}"))
}
