//! Carries an eval's plan out on a bench, and stores each trial as it ends.

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use jiff::SignedDuration;
use tackroom_core::{RunId, Verdict};
use tackroom_eval::ledger::Purpose;
use tackroom_eval::sampling::{Plan, Ticket};
use tackroom_eval::{Campaign, Case, Findings, Meter, Trial};
use tackroom_host::Lock;
use tackroom_store::TrialRow;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::bench::{Bench, Blend};
use super::executor::Executor;
use super::making::{Made, Playing, Request};
use super::shelf::Shelf;
use super::{Audience, Happening};
use crate::yard::Swept;
use crate::{Result, Runs};

/// After this long, the agents and models behind an unfinished eval may no longer be the same.
const CONTINUES_WITHIN: SignedDuration = SignedDuration::from_hours(24);

/// How long a finished trial may wait for others, to share one write to disk with them.
const GATHERING: Duration = Duration::from_millis(20);
const BATCH: usize = 256;

pub(super) struct Conductor<'a> {
    pub(super) runs: &'a Runs,
    pub(super) bench: &'a Bench,
    pub(super) cases: &'a [Case],
    pub(super) meter: &'a Meter,
    pub(super) audience: &'a Audience,
    pub(super) replies: Replies<'a>,
    pub(super) executor: &'a Executor<'a>,
}

/// Where trials get the model's replies.
#[derive(Clone, Copy)]
pub(super) enum Replies<'a> {
    Live,
    Recorded(&'a Shelf),
    Replayed,
    /// Replayed, but for the judges. The tape may be kept with their new answers.
    Rejudged(Option<&'a Shelf>),
}

impl<'a> Conductor<'a> {
    /// One that makes live trials on this machine.
    pub(super) fn here(
        runs: &'a Runs,
        bench: &'a Bench,
        cases: &'a [Case],
        meter: &'a Meter,
        audience: &'a Audience,
    ) -> Self {
        Self {
            runs,
            bench,
            cases,
            meter,
            audience,
            replies: Replies::Live,
            executor: &Executor::Here,
        }
    }

    /// The eval's id, which is that of an unfinished one with the same cases, harness and plan
    /// unless `fresh`, and what it found.
    pub(super) async fn conduct(
        &self,
        purpose: Purpose,
        plan: Plan,
        jobs: usize,
        fresh: bool,
    ) -> Result<(String, Findings)> {
        let (store, now) = (&self.runs.store, (self.runs.machine.clock)());
        let replies = std::mem::discriminant(&self.replies);
        let key = self
            .bench
            .digest(self.cases)
            .part(format!("{plan:?} {replies:?}"))
            .part(self.executor.name())
            .finish();
        // Whoever conducts an eval locks a yard of this name, so that no two share its trials.
        let (home, podium) =
            (&self.runs.home, |eval: &str| RunId::new(format!("{eval}-conducted")));
        let is_free = |eval: &String| Lock::owner(&home.yard_of(&podium(eval))).is_none();
        let unfinished = store.unfinished_eval(&key, now - CONTINUES_WITHIN).await?;
        let unfinished = unfinished.filter(|eval| !fresh && is_free(eval));
        let trials = match &unfinished {
            Some(eval) => self.judged_so_far(eval).await?,
            None => BTreeMap::new(),
        };
        let cases = self.cases.len();
        let (least, most) = (plan.least_runs(cases), plan.most_runs(cases));
        let resumed = unfinished.map(|eval| (eval, trials.len()));
        let eval = self.enter(purpose, least..=most, &key, resumed).await?;
        let _podium = home.yard(&podium(&eval)).await.map(|(dir, lock)| (Swept(dir), lock))?;
        // An eval's replays and its live trials have the same tickets, so each has its own batch.
        let (happening, batch) = match self.replies {
            Replies::Replayed => (Happening::Replaying { cases }, format!("{eval}-replay")),
            _ => (Happening::Planned { cases, least, most, earlier: trials.len() }, eval.clone()),
        };
        (self.audience.observer)(happening);
        self.executor.open(&batch, self.cases).await?;

        let interrupt = self.audience.interrupt.child_token();
        let campaign = Campaign {
            plan,
            cases,
            jobs,
            meter: self.meter.clone(),
            interrupt: interrupt.clone(),
            trials,
        };
        let (ended, to_store) = mpsc::channel(BATCH);
        let failure = OnceCell::new();
        let (stop, failed) = (&interrupt, &failure);
        let run = async move {
            let execute = async |ticket| {
                let made = self.trial(ticket, None, stop).await.map_err(|why| failed.set(why));
                let (trial, row) = made.inspect_err(|_| stop.cancel()).ok()??;
                ended.send((trial.clone(), row)).await.ok()?;
                Some(trial)
            };
            tokio::select! {
                findings = campaign.run(execute) => findings,
                never = self.executor.vigil(self.meter) => match never {},
            }
        };
        let store = async {
            let _stop_if_this_fails = interrupt.drop_guard_ref();
            self.store(&eval, to_store).await
        };
        let (findings, stored) = tokio::join!(run, store);
        failure.into_inner().map_or(stored, Err).map(|()| (eval, findings))
    }

    /// Begins an eval whose trials follow no plan, for [`Self::one`] to make.
    pub(super) async fn improvise(&self, purpose: Purpose, most: u32) -> Result<String> {
        let eval = self.enter(purpose, 1..=most, "", None).await?;
        let cases = self.cases.len();
        (self.audience.observer)(Happening::Planned { cases, least: 1, most, earlier: 0 });
        Ok(eval)
    }

    /// Makes and stores one trial, or says why the eval may make no more.
    pub(super) async fn one(
        &self,
        eval: &str,
        ticket: Ticket,
        blend: Option<&Blend>,
    ) -> Result<Result<Trial, String>> {
        let interrupt = &self.audience.interrupt;
        let may_start = self.meter.left() > 0.0 && !interrupt.is_cancelled();
        let made = if may_start { self.trial(ticket, blend, interrupt).await? } else { None };
        let Some((trial, row)) = made else {
            let why =
                if interrupt.is_cancelled() { "was interrupted" } else { "reached its cost cap" };
            return Ok(Err(format!("it {why}")));
        };
        self.runs.store.add_trials(eval, row.as_slice()).await?;
        (self.audience.observer)(Happening::Ended { trial: &trial, spent: self.meter.total() });
        Ok(Ok(trial))
    }

    /// Trials in error are made again: what kept them from being judged may have been mended.
    async fn judged_so_far(&self, eval: &str) -> Result<BTreeMap<Ticket, Trial>> {
        let numbers: HashMap<_, _> =
            self.cases.iter().enumerate().map(|(number, case)| (&case.id, number)).collect();
        let results = self.runs.store.trial_results(eval).await?;
        let trials = results.iter().filter_map(|json| serde_json::from_str::<Trial>(json).ok());
        let ticket = |trial: &Trial| {
            Some(Ticket { case: *numbers.get(&trial.case)?, arm: trial.arm, index: trial.index })
        };
        Ok(trials
            .filter(|trial| trial.verdict != Verdict::Error && !trial.replayed)
            .filter_map(|trial| Some((ticket(&trial)?, trial)))
            .collect())
    }

    /// Nothing if the eval stopped it half way.
    async fn trial(
        &self,
        ticket: Ticket,
        blend: Option<&Blend>,
        interrupt: &CancellationToken,
    ) -> Result<Option<(Trial, Option<TrialRow>)>> {
        let case = &self.cases[ticket.case];
        let (playing, shelf) = match self.replies {
            Replies::Live => (Playing::Live, None),
            Replies::Recorded(shelf) => (Playing::Recorded, Some(shelf)),
            Replies::Replayed => (Playing::Replayed, None),
            Replies::Rejudged(shelf) => (Playing::Rejudged, shelf),
        };
        let wants_tape = |verdict| shelf.is_some_and(|it| it.wants(case, ticket.arm, verdict));
        let request = Request { case, ticket, blend, playing, meter: self.meter };
        let made = match self.executor {
            Executor::Here => {
                let meter = self.meter.clone();
                self.bench.make(request, move |cost| meter.add(cost), wants_tape, interrupt).await
            }
            Executor::Cluster(consignor) => {
                let may_want_tape = wants_tape(Verdict::Pass) || wants_tape(Verdict::Fail);
                Box::pin(consignor.make(request, may_want_tape, interrupt)).await?
            }
        };
        let Some(Made { trial, row, tape }) = made else { return Ok(None) };
        if let Some((shelf, tape)) = shelf.zip(tape).filter(|_| wants_tape(trial.verdict)) {
            shelf.keep(self.bench, case, tape);
        }
        Ok(Some((trial, row)))
    }

    async fn store(
        &self,
        eval: &str,
        mut ended: mpsc::Receiver<(Trial, Option<TrialRow>)>,
    ) -> Result<()> {
        let mut batch = Vec::new();
        while ended.recv_many(&mut batch, BATCH).await > 0 {
            let (trials, rows): (Vec<_>, Vec<_>) = batch.drain(..).unzip();
            self.runs
                .store
                .add_trials(eval, &rows.into_iter().flatten().collect::<Vec<_>>())
                .await?;
            for trial in &trials {
                (self.audience.observer)(Happening::Ended { trial, spent: self.meter.total() });
            }
            if !ended.is_closed() {
                tokio::time::sleep(GATHERING).await;
            }
        }
        Ok(())
    }
}
