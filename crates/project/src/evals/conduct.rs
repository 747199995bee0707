//! Carries an eval's plan out on a bench, and stores each trial as it ends.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use jiff::SignedDuration;
use tackroom_core::{Activity, EventKind, RunId, Verdict};
use tackroom_eval::sampling::{Plan, Ticket};
use tackroom_eval::{Campaign, Case, Findings, Meter, Trial};
use tackroom_flow::{Observer, Report, State};
use tackroom_store::TrialRow;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::bench::{Bench, Blend, Effort, Order};
use super::shelf::Shelf;
use super::{Audience, Happening};
use crate::{Result, Runs};

/// After this long, the agents and models behind an unfinished eval may no longer be the same.
const CONTINUES_WITHIN: SignedDuration = SignedDuration::from_hours(24);

/// How long a finished trial may wait for others, to share one write to disk with them.
const GATHERING: Duration = Duration::from_millis(20);
const BATCH: usize = 256;

pub(crate) struct Conductor<'a> {
    pub(crate) runs: &'a Runs,
    pub(crate) bench: &'a Bench,
    pub(crate) cases: &'a [Case],
    pub(crate) meter: &'a Meter,
    pub(crate) audience: &'a Audience,
    pub(super) replies: Replies<'a>,
}

/// Where trials get the model's replies.
#[derive(Clone, Copy)]
pub(super) enum Replies<'a> {
    Live,
    Recorded(&'a Shelf),
    Replayed,
}

impl Conductor<'_> {
    /// The eval's id, which is that of an unfinished one with the same cases, harness and plan
    /// unless `fresh`, and what it found.
    pub(crate) async fn conduct(
        &self,
        plan: Plan,
        jobs: usize,
        fresh: bool,
    ) -> Result<(String, Findings)> {
        let (store, now) = (&self.runs.store, (self.runs.machine.clock)());
        let replies = std::mem::discriminant(&self.replies);
        let key = self.bench.digest(self.cases).part(format!("{plan:?} {replies:?}")).finish();
        let unfinished =
            store.unfinished_eval(&key, now - CONTINUES_WITHIN).await?.filter(|_| !fresh);
        let (eval, trials) = match unfinished {
            Some(eval) => (eval.clone(), self.judged_so_far(&eval).await?),
            None => {
                let eval = (self.runs.machine.new_id)().to_string();
                store.begin_eval(&eval, &key, now).await?;
                (eval, BTreeMap::new())
            }
        };
        let cases = self.cases.len();
        (self.audience.observer)(match self.replies {
            Replies::Replayed => Happening::Replaying { cases },
            _ => Happening::Planned {
                cases,
                least: plan.least_runs(cases),
                most: plan.most_runs(cases),
                earlier: trials.len(),
            },
        });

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
        let stop = &interrupt;
        let run = async move {
            let execute = async |ticket| {
                let (trial, row) = self.trial(ticket, None, stop).await?;
                ended.send((trial.clone(), row)).await.ok()?;
                Some(trial)
            };
            campaign.run(execute).await
        };
        let store = async {
            let _stop_if_this_fails = interrupt.drop_guard_ref();
            self.store(&eval, to_store).await
        };
        let (findings, stored) = tokio::join!(run, store);
        stored.map(|()| (eval, findings))
    }

    /// Begins an eval whose trials follow no plan, for [`Self::one`] to make.
    pub(super) async fn improvise(&self, most: u32) -> Result<String> {
        let (eval, now) = ((self.runs.machine.new_id)().to_string(), (self.runs.machine.clock)());
        self.runs.store.begin_eval(&eval, "", now).await?;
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
        let made = if may_start { self.trial(ticket, blend, interrupt).await } else { None };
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
            .filter(|trial| trial.verdict != Verdict::Error)
            .filter_map(|trial| Some((ticket(&trial)?, trial)))
            .collect())
    }

    /// Nothing if the eval stopped it half way. It has no row if it could not even begin.
    async fn trial(
        &self,
        ticket: Ticket,
        blend: Option<&Blend>,
        interrupt: &CancellationToken,
    ) -> Option<(Trial, Option<TrialRow>)> {
        let (case, stop) = (&self.cases[ticket.case], interrupt.child_token());
        let order = Order {
            case,
            arm: ticket.arm,
            blend,
            checks: case.checks.clone(),
            effort: Effort::Real,
            observer: self.metering(&stop),
            interrupt: &stop,
        };
        let replayed = matches!(self.replies, Replies::Replayed);
        let unbegun = |why: &str| Trial { replayed, ..Trial::never_begun(&case.id, ticket, why) };
        let played = match self.replies {
            Replies::Live => self.bench.live(&order, false).await,
            Replies::Recorded(_) => self.bench.live(&order, true).await,
            Replies::Replayed => match self.bench.tape_of(case) {
                Ok(tape) => self.bench.replay(&order, tape).await,
                Err(why) => return Some((Trial { stale: true, ..unbegun(&why) }, None)),
            },
        };
        let begun = played.and_then(|it| Ok((State::of(&RunId::new(&case.id), &it.trace)?, it)));
        let (state, played) = match begun {
            Ok(begun) => begun,
            Err(why) => return Some((unbegun(&why.to_string()), None)),
        };
        let report = Report::new(&state, || false);
        let mut trial = Trial { replayed, ..Trial::new(&case.id, ticket, report, &played.trace) };
        if trial.verdict == Verdict::Error && stop.is_cancelled() {
            return None;
        }
        if let Replies::Recorded(shelf) = self.replies {
            shelf.offer(self.bench, &order, &played).await;
        }
        if let Some(recording) = played.recording.filter(|_| !replayed) {
            trial.model_calls = trial.model_calls.saturating_sub(recording.played());
        }
        // Only one of its calls is ever paid for.
        if replayed && case.decision.is_some() {
            trial.model_calls = trial.model_calls.min(1);
        }
        if let Some(misfit) = played.misfit {
            (trial.reason, trial.stale) = misfit;
            trial.edits = played.edits;
        }
        let row = TrialRow {
            run: state.start.run.clone(),
            progress: state.progress(),
            result: serde_json::to_string(&trial).ok()?,
            trace: played.trace,
        };
        Some((trial, Some(row)))
    }

    /// Past the cap, a trial may still be judged on what is paid for, but may ask for no more.
    fn metering(&self, stop: &CancellationToken) -> Observer {
        if let Replies::Replayed = self.replies {
            return Arc::new(|_, _| {});
        }
        let (meter, stop) = (self.meter.clone(), stop.clone());
        Arc::new(move |_, event| match &event.kind {
            EventKind::AttemptStarted { agent: Some(_), .. }
            | EventKind::Agent(Activity::ToolCall(_))
                if meter.left() <= 0.0 =>
            {
                stop.cancel()
            }
            kind => kind.spend().into_iter().for_each(|spend| meter.add(spend.cost)),
        })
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
