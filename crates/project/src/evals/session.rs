//! The two parts of an eval: its replays, and its live trials.

use std::collections::BTreeMap;

use futures::{StreamExt, TryStreamExt, stream};
use tackroom_core::{Cost, Verdict};
use tackroom_eval::ledger::Purpose;
use tackroom_eval::sampling::{Arm, Conclusion, Plan, Ticket};
use tackroom_eval::{Baseline, Case, Findings, Meter, Replays, Report, Summary, Trial, Yardstick};

use super::executor::Executor;
use super::shelf::Shelf;
use super::{Audience, Bench, Conductor, EvalOrder, Happening, Replaying, Replies};
use crate::{Result, Runs};

pub(super) struct Session<'a> {
    pub(super) runs: &'a Runs,
    pub(super) bench: &'a Bench,
    pub(super) order: &'a EvalOrder,
    pub(super) audience: &'a Audience,
}

impl Session<'_> {
    /// Plays each case's tape once. Gives the id that the replays are stored under too.
    pub(super) async fn replay(&self, cases: &[Case]) -> Result<(String, Replays)> {
        let executor = Executor::new(self.runs, self.bench, cases, self.audience).await?;
        let played = self.replay_with(&executor, cases).await;
        executor.close(true).await.and(played)
    }

    async fn replay_with(
        &self,
        executor: &Executor<'_>,
        cases: &[Case],
    ) -> Result<(String, Replays)> {
        let Self { runs, bench, order, audience } = *self;
        let (meter, replies) = (&Meter::new(None), Replies::Replayed);
        let conductor = Conductor { runs, bench, cases, meter, audience, replies, executor };
        let (eval, findings) =
            conductor.conduct(order.purpose(), Plan::Fixed { trials: 1 }, order.jobs, true).await?;
        let first = |case| findings.trials.get(&Ticket { case, arm: Arm::Candidate, index: 0 });
        let lacks_judge = |case: &usize| {
            order.replaying == Some(Replaying::First)
                && first(*case).is_some_and(|it| it.lacks_judge)
        };
        let shelf = order.record.then(Shelf::default);
        let due = (0..cases.len()).filter(lacks_judge).collect();
        let rejudged = self.rejudge(&conductor, &eval, due, shelf.as_ref()).await?;
        let trial = |case| rejudged.get(&case).or_else(|| first(case));
        let mut replays = Replays::new(cases.iter().zip((0..).map(trial)));
        if let Some(shelf) = &shelf {
            for (&index, _) in rejudged.iter().filter(|(_, it)| it.verdict != Verdict::Error) {
                match &cases[index] {
                    case if shelf.has(case) => {
                        replays.recorded.push(case.tape_file().display().to_string())
                    }
                    _ => replays
                        .make_stale(index, "its judge's answer cannot be recorded".to_owned()),
                }
            }
        }
        // Whoever asks for new tapes wants one in place of a tape that cannot be judged too.
        if order.record {
            replays.give_up_on_errors();
        }
        // A tape that was recorded after an edit fits today's harness, and is one lucky trial at
        // best. Only if it fits the reference too can the model not tell the two apart.
        if let Some(revision) = &order.against {
            let [then, now] = [Arm::Reference, Arm::Candidate].map(|arm| &bench.arms[&arm].0.tree);
            let is_due = |case: &usize| match trial(*case).map(|trial| trial.verdict) {
                Some(Verdict::Pass) => then != now,
                verdict => verdict == Some(Verdict::Fail),
            };
            let at_reference = async |case| {
                let ticket = Ticket { case, arm: Arm::Reference, index: 0 };
                conductor.one(&eval, ticket, None).await.map(|trial| (case, trial.ok()))
            };
            let due = stream::iter((0..cases.len()).filter(is_due));
            let mut trials = due.map(at_reference).buffer_unordered(order.jobs);
            while let Some((case, trial)) = trials.try_next().await? {
                replays.hold_against(case, revision, trial.as_ref());
            }
        }
        Ok((eval, replays))
    }

    /// Plays the tapes of the cases that are `due` again with live judges, as far as the cap allows.
    async fn rejudge(
        &self,
        replaying: &Conductor<'_>,
        eval: &str,
        due: Vec<usize>,
        shelf: Option<&Shelf>,
    ) -> Result<BTreeMap<usize, Trial>> {
        let (meter, replies) = (&Meter::new(self.order.max_cost_usd), Replies::Rejudged(shelf));
        let conductor = Conductor { meter, replies, ..*replaying };
        for &case in due.iter().filter(|_| meter.cap().is_some()) {
            self.bench.check_prices(&conductor.cases[case..=case])?;
        }
        let again = async |case| {
            let ticket = Ticket { case, arm: Arm::Candidate, index: 1 };
            conductor.one(eval, ticket, None).await.map(|trial| Some((case, trial.ok()?)))
        };
        let trials = stream::iter(due).map(again).buffer_unordered(self.order.jobs);
        Ok(trials.try_collect::<Vec<_>>().await?.into_iter().flatten().collect())
    }

    /// The report of live trials of `cases`, and whether their plan came to its end.
    pub(super) async fn live(
        &self,
        cases: &[Case],
        baseline: Option<&Baseline>,
        yardstick: Option<Yardstick<'_>>,
        spent: Cost,
    ) -> Result<(Report, bool)> {
        let Self { runs, bench, order, audience } = *self;
        if order.max_cost_usd.is_some() {
            bench.check_prices(cases)?;
        }
        let executor = &Executor::new(runs, bench, cases, audience).await?;
        price(cases, baseline).into_iter().for_each(&*audience.observer);

        let left = order.max_cost_usd.map(|cap| (cap - spent.usd().unwrap_or(cap)).max(0.0));
        let (plan, meter) = (order.plan(cases, baseline), &Meter::new(left));
        let shelf = Shelf::default();
        let replies = if order.record { Replies::Recorded(&shelf) } else { Replies::Live };
        let conductor = Conductor { runs, bench, cases, meter, audience, replies, executor };
        let conducted =
            conductor.conduct(order.purpose(), plan.clone(), order.jobs, order.fresh).await;
        let is_finished = conducted.as_ref().is_ok_and(|(_, found)| found.cut_short.is_none());
        let (eval, findings) = executor.close(is_finished).await.and(conducted)?;
        let (harness, cost) = (bench.arms[&Arm::Candidate].0.harness.clone(), meter.total());
        let mut report = Summary { eval, cases, findings, harness, yardstick, cost, plan }.report();
        if order.record {
            shelf.close(bench, cases, &mut report)?;
        }
        Ok((report, is_finished))
    }

    /// The report of no live trial, for the replays to join.
    pub(super) fn nothing_live(&self, eval: &str, yardstick: Option<Yardstick<'_>>) -> Report {
        let conclusion = Conclusion::refused(0, String::new());
        Summary {
            eval: eval.to_owned(),
            cases: &[],
            findings: Findings { conclusion, trials: BTreeMap::new(), cut_short: None },
            harness: self.bench.arms[&Arm::Candidate].0.harness.clone(),
            // A baseline is of live trials, and says nothing of a replay.
            yardstick: yardstick.filter(|it| matches!(it, Yardstick::Ref { .. })),
            cost: Cost::ZERO,
            plan: Plan::Fixed { trials: 0 },
        }
        .report()
    }
}

impl EvalOrder {
    fn purpose(&self) -> Purpose {
        let suites = self.suites.iter().map(|suite| suite.display().to_string());
        let chosen = suites.chain(self.selection.words()).collect();
        Purpose::Eval { chosen, against: self.against.clone() }
    }

    fn plan(&self, cases: &[Case], baseline: Option<&Baseline>) -> Plan {
        match (&self.against, self.trials, baseline) {
            (Some(_), pairs, _) => Plan::Gate {
                max_runs: pairs.map(|pairs| pairs.saturating_mul(2 * cases.len() as u32)),
            },
            (None, None, Some(baseline)) => Plan::Baseline {
                before: cases.iter().map(|case| Some(baseline.entry(case)?.tally())).collect(),
            },
            (None, trials, _) => Plan::Fixed { trials: trials.unwrap_or(1) },
        }
    }
}

fn price(cases: &[Case], baseline: Option<&Baseline>) -> Option<Happening<'static>> {
    let usual: Option<f64> = cases.iter().map(|case| baseline?.entry(case)?.cost_usd).sum();
    let allowed = || {
        cases.iter().map(Case::max_cost_usd).try_fold(0.0, |most: f64, usd| Some(most.max(usd?)))
    };
    match usual {
        Some(usd) => {
            Some(Happening::Priced { usd_a_trial: usd / cases.len() as f64, is_a_limit: false })
        }
        None => Some(Happening::Priced { usd_a_trial: allowed()?, is_a_limit: true }),
    }
}
