//! Where an eval's trials are made: here, or by the workers of a cluster.

use std::cell::OnceCell;
use std::convert::Infallible;

use tackroom_core::CommitId;
use tackroom_eval::{Case, Meter, Trial};
use tokio_util::sync::CancellationToken;

use super::bench::Bench;
use super::making::{Made, Request};
use super::parcel::{Shipped, TrialTask};
use super::{Audience, Happening};
use crate::cluster::{Batch, Cluster, Errand, Task};
use crate::{Result, Runs};

pub(super) enum Executor<'a> {
    Here,
    Cluster(Box<Consignor<'a>>),
}

/// Sends the trials of one eval to workers.
pub(super) struct Consignor<'a> {
    runs: &'a Runs,
    cluster: &'a Cluster,
    bench: &'a Bench,
    audience: &'a Audience,
    url: String,
    /// The eval's id, and the commit that holds its files.
    sent: OnceCell<(String, CommitId)>,
}

impl<'a> Executor<'a> {
    /// The one that the command names, if it can make trials of `cases`.
    pub(super) async fn new(
        runs: &'a Runs,
        bench: &'a Bench,
        cases: &[Case],
        audience: &'a Audience,
    ) -> Result<Self> {
        let Some(cluster) = runs.cluster() else { return Ok(Self::Here) };
        let url = Box::pin(bench.clear_for(runs, cluster, cases)).await?;
        let sent = OnceCell::new();
        Ok(Self::Cluster(Consignor { runs, cluster, bench, audience, url, sent }.into()))
    }

    fn consignor(&self) -> Option<&Consignor<'a>> {
        match self {
            Self::Here => None,
            Self::Cluster(consignor) => Some(consignor),
        }
    }

    /// Part of what an unfinished eval is known by, since workers may still be at its trials.
    pub(super) fn name(&self) -> String {
        self.consignor().map(|it| it.cluster.queue.to_string()).unwrap_or_default()
    }

    pub(super) async fn open(&self, eval: &str, cases: &[Case]) -> Result<()> {
        let Some(consignor) = self.consignor() else { return Ok(()) };
        let Consignor { runs, cluster, bench, url, .. } = consignor;
        let batch = Batch::new(runs, cluster, eval, &bench.yard.checkout);
        consignor.say(&batch.announcement(url));
        let (manifest, parcel) = Box::pin(bench.pack(cases, url, &batch.depot)).await?;
        consignor.sent.get_or_init(|| (eval.to_owned(), parcel));
        batch.open(&Errand::Trials(manifest)).await
    }

    /// Keeps `meter` at what the workers have spent. It never returns.
    pub(super) async fn vigil(&self, meter: &Meter) -> Infallible {
        match self.consignor().and_then(|it| Some((it, it.sent()?))) {
            Some((consignor, (batch, _))) => {
                batch.vigil(|total| meter.raise_to(total), |text| consignor.say(text)).await
            }
            None => std::future::pending().await,
        }
    }

    /// Leaves no worker at work and no ref behind. Unless the eval `is_over`, trials that have
    /// ended stay in the store for when it goes on.
    pub(super) async fn close(&self, is_over: bool) -> Result<()> {
        let Some((consignor, (batch, _))) = self.consignor().and_then(|it| Some((it, it.sent()?)))
        else {
            return Ok(());
        };
        let Consignor { runs, cluster, bench, url, .. } = consignor;
        match is_over {
            true => runs.store.forget_batch(batch.id()).await?,
            false => runs.store.withdraw_batch(batch.id()).await?,
        }
        batch.clear(|text| consignor.say(text)).await;
        if let Err(why) = runs.sweep(cluster, &bench.yard.checkout, url).await {
            consignor.say(&format!("what earlier evals left on the remote stays there: {why}"));
        }
        Ok(())
    }
}

impl Consignor<'_> {
    fn sent(&self) -> Option<(Batch<'_>, &CommitId)> {
        let (eval, parcel) = self.sent.get()?;
        Some((Batch::new(self.runs, self.cluster, eval, &self.bench.yard.checkout), parcel))
    }

    fn say(&self, text: &str) {
        (self.audience.observer)(Happening::Note(text));
    }

    /// As [`Bench::make`] does it on a worker. The job is named after the ticket, so that an eval
    /// that goes on finds the trials that were in flight.
    pub(super) async fn make(
        &self,
        Request { case, ticket, playing, meter, .. }: Request<'_>,
        wants_tape: bool,
        interrupt: &CancellationToken,
    ) -> Result<Option<Made>> {
        let Some((batch, parcel)) = self.sent() else { return Ok(None) };
        let job = format!("{}-{}-{:?}-{}", batch.id(), ticket.case, ticket.arm, ticket.index);
        let task =
            TrialTask { parcel: parcel.clone(), ticket, playing, wants_tape, cap_usd: meter.cap() };
        batch.post(&job, &Task::Trial(task)).await?;
        match batch.see_through(&job, interrupt).await? {
            Ok(ended) => {
                meter.raise_to(ended.spent);
                ended.outcome.as_deref().map(Shipped::read).transpose()
            }
            Err(why) => {
                let trial = Trial::never_begun(&case.id, ticket, &why);
                Ok(Some(Made { trial, row: None, tape: None }))
            }
        }
    }
}
