//! Lends a run to workers, follows it there, and takes its work back into the checkout.
//!
//! The run stays this machine's: its lock, branch, worktree and issue never leave. A file in its
//! folder says that it is lent before anything is sent, so that no crash can lose a worker's work.

use std::cell::Cell;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tackroom_core::{Diagnostic, RunId, TreeId};
use tackroom_flow::{Journal, Run, State};
use tackroom_host::git::Repository;
use tokio_util::sync::CancellationToken;

use super::guest::Passport;
use super::{Batch, Cargo, Cluster, Errand, Task, Venue};
use crate::launch::Held;
use crate::state_file::{read_state, write_state};
use crate::trees::files_under;
use crate::{Attendant, Error, Result, Runs};

/// How often the trace is asked for what is new.
const FOLLOWING: Duration = Duration::from_millis(200);

/// That a run's agents work on a cluster.
#[derive(Debug, Serialize, Deserialize)]
struct Posting {
    cluster: Cluster,
    loan: Option<Loan>,
}

/// That workers may have added to the trace what the worktree and the branch do not have yet.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Loan {
    job: String,
    /// The worktree's files when it began.
    lent: TreeId,
    /// How many events have been shown, as of the last one that cost something.
    seen: usize,
}

impl Runs {
    /// The cluster that `run` goes on in.
    pub(crate) fn cluster_of(&self, run: &RunId) -> Result<Option<Cluster>> {
        Ok(match &self.dispatch.venue {
            Venue::AsBefore => self.posting(run)?.map(|posting| posting.cluster),
            Venue::Here => None,
            Venue::Cluster(cluster) => Some(cluster.clone()),
        })
    }

    /// Whether it was on a cluster, and this command brings it here.
    pub(crate) fn is_moving_here(&self, run: &RunId) -> bool {
        matches!(self.dispatch.venue, Venue::Here) && self.posting_file(run).exists()
    }

    pub(crate) fn forget_cluster(&self, run: &RunId) {
        std::fs::remove_file(self.posting_file(run)).ok();
    }

    pub(crate) fn is_lent(&self, run: &RunId) -> bool {
        matches!(self.loan(run), Ok(Some(_)))
    }

    /// Has workers drive the run as far as they can. Says why not, if that is what it must stop with.
    pub(crate) async fn lend(
        &self,
        held: &mut Held,
        cluster: &Cluster,
        attendant: &Attendant,
    ) -> Result<Option<String>> {
        let id = held.run.state().start.run.clone();
        let repository = self.checkout_of(held.run.state()).await?;
        let seen = self.store.events(&id).await?.len();
        let loan = Loan { job: format!("{id}-{seen}"), lent: held.run.state().tree.clone(), seen };
        self.post(&id, cluster, Some(&loan))?;

        let batch = Batch::new(self, cluster, &loan.job, &repository);
        let sent =
            attendant.unless_interrupted(self.send(held, (cluster, &batch), attendant)).await;
        let followed = match sent.flatten() {
            Ok(()) => {
                self.follow(&id, (cluster, &loan), &batch, attendant, &attendant.interrupt).await
            }
            Err(why) => Err(why),
        };
        self.store.close_job(&loan.job).await?;
        let taken = self.store.take_over(&id).await?;
        let has_moved = taken.1.len() > seen;
        let (_, recorder) = self.equip(&held.project, &held.lock, attendant);
        held.run.catch_up(Journal::resume(self.store.clone(), recorder, &id, taken)?);
        if has_moved {
            batch.depot.fetch().await?;
        }
        self.take_back(&mut held.run, &repository, attendant).await?;
        Ok(followed.err().map(|why| why.to_string()))
    }

    async fn send(
        &self,
        held: &mut Held,
        (cluster, batch): (&Cluster, &Batch<'_>),
        attendant: &Attendant,
    ) -> Result<()> {
        let (project, state) = (&held.project, held.run.state());
        let (run, checkout) = (state.start.run.clone(), &self.checkout_of(state).await?);
        let files = files_under(&project.root)?;
        let cargo = Cargo::of_run(checkout, project, files.clone(), &state.base_tree);
        let url = self.clear_for(cluster, cargo).await?;
        (attendant.herald)(batch.announcement(&url));

        let scratch = self.home.folders(&run).run;
        let harness = checkout.store_files(&project.root, files, &scratch).await?;
        held.run.pack((batch.depot.clone(), "0"), &harness).await?;
        let protected = project.rig.protected.patterns().map(str::to_owned).collect();
        let passport = Passport { url, run, harness, protected, habits: checkout.habits()? };
        batch.open(&Errand::Run(passport)).await?;
        batch.post(batch.id(), &Task::Run).await
    }

    /// Shows the run's events until its job has ended, or `recall` has had it withdrawn.
    async fn follow(
        &self,
        run: &RunId,
        (cluster, loan): (&Cluster, &Loan),
        batch: &Batch<'_>,
        attendant: &Attendant,
        recall: &CancellationToken,
    ) -> Result<()> {
        let seen = Cell::new(loan.seen);
        let show = async || {
            let events = self.store.events_from(run, seen.get()).await?;
            seen.set(seen.get() + events.len());
            events.iter().for_each(|event| (attendant.observer)(run, event));
            if events.iter().any(|event| event.kind.spend().is_some()) {
                self.post(run, cluster, Some(&Loan { seen: seen.get(), ..loan.clone() }))?;
            }
            Ok::<_, Error>(())
        };
        let keep_showing = async {
            loop {
                tokio::time::sleep(FOLLOWING).await;
                if let Err(why) = show().await {
                    return why;
                }
            }
        };
        let ended = tokio::select! {
            ended = batch.see_through(&loan.job, recall) => ended,
            why = keep_showing => Err(why),
            never = batch.vigil(drop, |text| (attendant.herald)(text.to_owned())) => match never {},
        };
        show().await?;
        ended?.map(drop).map_err(Error::Unusable)
    }

    /// Follows a run that an earlier process lent, until no worker has it. With `recall`, that is
    /// as soon as its worker can stop. Says whether it was lent. The caller holds the run's lock.
    pub(crate) async fn rejoin(
        &self,
        run: &RunId,
        recall: bool,
        attendant: &Attendant,
    ) -> Result<bool> {
        let Some((cluster, loan)) = self.loan(run)? else { return Ok(false) };
        let checkout = self.checkout_of(&self.record(run).await?.state).await?;
        let (batch, stop) =
            (Batch::new(self, &cluster, &loan.job, &checkout), attendant.interrupt.child_token());
        if recall || self.is_moving_here(run) {
            stop.cancel();
        }
        tokio::select! {
            followed = self.follow(run, (&cluster, &loan), &batch, attendant, &stop) => followed?,
            never = self.heed_cancel(run, attendant) => match never {},
        }
        Ok(true)
    }

    /// Shuts a lent run's workers out, unless one may still be at work on it.
    pub(crate) async fn end_loan(&self, state: &State) -> Result<()> {
        let run = &state.start.run;
        let Some((_, Loan { job, .. })) = self.loan(run)? else { return Ok(()) };
        if state.stopped.is_none() && self.store.job(&job).await?.is_some_and(|job| job.is_open) {
            let help = format!(
                "`tackroom resume {run}` follows it, and `tackroom runs cancel {run}` stops it"
            );
            return Err(Diagnostic::new(format!("run {run} is with the cluster"))
                .help(help)
                .into());
        }
        Ok(self.store.close_job(&job).await?)
    }

    /// Gives `checkout` the trees and commits that workers have added to a lent run's trace.
    pub(crate) async fn fetch_lent(&self, run: &RunId, checkout: &Repository) -> Result<()> {
        if let Some((cluster, loan)) = self.loan(run)? {
            Batch::new(self, &cluster, &loan.job, checkout).depot.fetch().await?;
        }
        Ok(())
    }

    /// Puts what workers did into the worktree and on the branch, and ends the loan, if there is one.
    pub(crate) async fn take_back(
        &self,
        run: &mut Run,
        checkout: &Repository,
        attendant: &Attendant,
    ) -> Result<()> {
        let id = run.state().start.run.clone();
        let Some((cluster, loan)) = self.loan(&id)? else { return Ok(()) };
        if let Some(tree) = run.unpack(&loan.lent).await? {
            (attendant.herald)(format!(
                "the worktree was edited while a worker had the run; those files are kept in the tree {tree}"
            ));
        }
        self.store.forget_batch(&loan.job).await?;
        let batch = Batch::new(self, &cluster, &loan.job, checkout);
        batch.clear(|text| (attendant.herald)(text.to_owned())).await;
        self.post(&id, &cluster, None)
    }

    fn loan(&self, run: &RunId) -> Result<Option<(Cluster, Loan)>> {
        Ok(self.posting(run)?.and_then(|posting| Some((posting.cluster, posting.loan?))))
    }

    fn posting(&self, run: &RunId) -> Result<Option<Posting>> {
        read_state(&self.posting_file(run))
    }

    /// From now on, the run's agents work in `cluster`.
    pub(crate) fn post_to(&self, run: &RunId, cluster: &Cluster) -> Result<()> {
        self.post(run, cluster, None)
    }

    fn post(&self, run: &RunId, cluster: &Cluster, loan: Option<&Loan>) -> Result<()> {
        let posting = Posting { cluster: cluster.clone(), loan: loan.cloned() };
        write_state(&self.posting_file(run), &posting)
    }

    fn posting_file(&self, run: &RunId) -> PathBuf {
        self.home.folders(run).run.join("cluster.json")
    }
}
