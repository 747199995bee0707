//! Runs the trials that a plan asks for, several at a time, within a cap on cost.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tackroom_core::{Cost, Verdict};
use tokio_util::sync::CancellationToken;

use crate::Trial;
use crate::sampling::{Conclusion, Plan, Ticket};

/// After this many trials in a row gave up on their provider, the rest would too.
const OUTAGES_TO_STOP: u32 = 3;

/// What an eval has spent so far, which its trials add to as they go. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Meter {
    cap: Option<f64>,
    spent: Arc<Mutex<Cost>>,
}

impl Meter {
    pub fn new(cap: Option<f64>) -> Self {
        Self { cap, spent: Arc::default() }
    }

    pub fn add(&self, cost: Cost) {
        *self.spent() += cost;
    }

    /// Takes in a total that was counted elsewhere, unless it is older news than ours.
    pub fn raise_to(&self, total: Cost) {
        let mut spent = self.spent();
        if total.usd().is_none_or(|usd| spent.usd().is_some_and(|ours| usd >= ours)) {
            *spent = total;
        }
    }

    pub fn cap(&self) -> Option<f64> {
        self.cap
    }

    pub fn total(&self) -> Cost {
        *self.spent()
    }

    /// What may still be spent. An unknown cost leaves nothing of a cap.
    pub fn left(&self) -> f64 {
        self.cap.map_or(f64::INFINITY, |cap| self.total().usd().map_or(0.0, |spent| cap - spent))
    }

    fn spent(&self) -> MutexGuard<'_, Cost> {
        self.spent.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

#[derive(Debug)]
pub struct Campaign {
    pub plan: Plan,
    pub cases: usize,
    pub jobs: usize,
    pub meter: Meter,
    pub interrupt: CancellationToken,
    /// Every trial so far. Those that are here at the start are not made again.
    pub trials: BTreeMap<Ticket, Trial>,
}

#[derive(Debug)]
pub struct Findings {
    pub conclusion: Conclusion,
    pub trials: BTreeMap<Ticket, Trial>,
    /// Why it ended before its plan did.
    pub cut_short: Option<String>,
}

impl Campaign {
    /// `execute` makes one trial, and gives nothing if that was stopped before it ended.
    pub async fn run(mut self, execute: impl AsyncFn(Ticket) -> Option<Trial>) -> Findings {
        self.trials.values().for_each(|trial| self.meter.add(trial.cost));
        let (plan, mut outages, mut cut_short) = (self.plan.clone(), 0, None);
        let cases = self.cases;
        let try_all = async |tickets: Vec<Ticket>| {
            self.run_batch(&tickets, &execute, &mut outages).await;
            let verdicts: Vec<Option<Verdict>> =
                tickets.iter().map(|ticket| Some(self.trials.get(ticket)?.verdict)).collect();
            if verdicts.contains(&None) {
                cut_short = self.hindrance(outages);
            }
            verdicts
        };
        let conclusion = plan.carry_out(cases, try_all).await;
        Findings { conclusion, trials: self.trials, cut_short }
    }

    async fn run_batch(
        &mut self,
        tickets: &[Ticket],
        execute: &impl AsyncFn(Ticket) -> Option<Trial>,
        outages: &mut u32,
    ) {
        let wanted: Vec<_> =
            tickets.iter().filter(|ticket| !self.trials.contains_key(ticket)).collect();
        let (mut wanted, mut running) = (wanted.into_iter(), FuturesUnordered::new());
        let mut dearest =
            self.trials.values().filter_map(|trial| trial.cost.usd()).reduce(f64::max);
        loop {
            while self.hindrance(*outages).is_none()
                && self.has_room_beside(running.len(), dearest)
                && let Some(&ticket) = wanted.next()
            {
                running.push(async move { (ticket, execute(ticket).await) });
            }
            let Some((ticket, trial)) = running.next().await else { return };
            if let Some(trial) = trial {
                *outages = if trial.met_outage { *outages + 1 } else { 0 };
                dearest = dearest.into_iter().chain(trial.cost.usd()).reduce(f64::max);
                self.trials.insert(ticket, trial);
            }
        }
    }

    /// Under a cap, trials run side by side only while all of them could cost as much as the
    /// dearest so far. So the first runs alone, and so do the last.
    fn has_room_beside(&self, running: usize, dearest: Option<f64>) -> bool {
        let needed = dearest.unwrap_or(f64::MAX / 1e6) * (running + 1) as f64;
        running == 0 || (running < self.jobs && needed <= self.meter.left())
    }

    /// Why no more trials can start.
    fn hindrance(&self, outages: u32) -> Option<String> {
        let (spent, cap) = (self.meter.total(), self.meter.cap.unwrap_or_default());
        Some(match spent.usd() {
            _ if self.interrupt.is_cancelled() => "it was interrupted".to_owned(),
            _ if outages >= OUTAGES_TO_STOP => format!("the provider was unavailable to {outages} trials in a row"),
            _ if self.meter.left() > 0.0 => return None,
            Some(_) => format!("it reached its cost cap of ${cap}, having spent {spent} so far"),
            None => "it has a cost cap, and a trial's cost is unknown: give its model or agent a `price`".to_owned(),
        })
    }
}
