//! Carries an eval's plan out on a bench, and stores each trial as it ends.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use jiff::SignedDuration;
use tackroom_core::{Activity, EventKind, RunId, Verdict};
use tackroom_eval::sampling::{Plan, Ticket};
use tackroom_eval::{Campaign, Case, Findings, Meter, Trial};
use tackroom_flow::{Report, State};
use tackroom_store::TrialRow;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::bench::{Bench, Effort, Order};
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
        let key = self.bench.digest(self.cases).part(format!("{plan:?}")).finish();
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
        (self.audience.observer)(Happening::Planned {
            cases,
            least: plan.least_runs(cases),
            most: plan.most_runs(cases),
            earlier: trials.len(),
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
                let (trial, row) = self.trial(ticket, stop).await?;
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
        interrupt: &CancellationToken,
    ) -> Option<(Trial, Option<TrialRow>)> {
        let (case, stop) = (&self.cases[ticket.case], interrupt.child_token());
        let (meter, stopper) = (self.meter.clone(), stop.clone());
        // Past the cap, a trial may still be judged on what is paid for, but may ask for no more.
        let observer = Arc::new(move |_: &_, event: &tackroom_core::Event| match &event.kind {
            EventKind::AttemptStarted { agent: Some(_), .. }
            | EventKind::Agent(Activity::ToolCall(_))
                if meter.left() <= 0.0 =>
            {
                stopper.cancel()
            }
            kind => kind.spend().into_iter().for_each(|spend| meter.add(spend.cost)),
        });
        let order = Order {
            case,
            arm: ticket.arm,
            checks: case.checks.clone(),
            effort: Effort::Real,
            observer,
            interrupt: &stop,
        };
        let begun = self
            .bench
            .trial(order)
            .await
            .and_then(|trace| Ok((State::of(&RunId::new(&case.id), &trace)?, trace)));
        let (state, trace) = match begun {
            Ok(begun) => begun,
            Err(why) => {
                return Some((Trial::never_begun(&case.id, ticket, &why.to_string()), None));
            }
        };
        let trial = Trial::new(&case.id, ticket, Report::new(&state, || false), &trace);
        if trial.verdict == Verdict::Error && stop.is_cancelled() {
            return None;
        }
        let row = TrialRow {
            run: state.start.run.clone(),
            progress: state.progress(),
            result: serde_json::to_string(&trial).ok()?,
            trace,
        };
        Some((trial, Some(row)))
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
