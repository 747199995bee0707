//! `eval split`: makes a case of the one decision at which a failing run leaves a passing one.

mod draft;

use std::path::PathBuf;

use serde::Serialize;
use serde_json::Value;
use tackroom_core::{Cost, Event, RunId, Verdict};
use tackroom_eval::ledger::{Ending, Purpose};
use tackroom_eval::promote::Draft;
use tackroom_eval::sampling::{Arm, Ticket};
use tackroom_eval::split::{Fork, failed_checks};
use tackroom_eval::{Case, Meter, Trial};
use tackroom_tape::Tape;

use super::bench::Order;
use super::shelf::Shelf;
use super::{Audience, Bench, CaseOrder, Conductor, Replies};
use crate::state_file::write_whole;
use crate::{Error, Result, Runs};

/// How many of the newest failed trials are looked through for one of the case.
const FAILURES_SURVEYED: u32 = 2000;

#[derive(Debug, Serialize)]
pub struct Split {
    /// The new case.
    pub id: String,
    pub file: PathBuf,
    pub tape: PathBuf,
    #[serde(flatten)]
    pub fork: Fork,
    pub checks: Vec<Value>,
    /// The failing trial, unless that came from the case's own tape.
    pub failing_run: Option<RunId>,
    /// The live trials that it took to have a passing and a failing run.
    pub agent_runs: u32,
    #[serde(flatten, serialize_with = "Cost::serialize_in_report")]
    pub cost: Cost,
}

/// A passing and a failing run of one case, as far as they are found.
#[derive(Default)]
struct Pair {
    passing: Option<Tape>,
    failing: Option<(Option<RunId>, Vec<Event>)>,
    agent_runs: u32,
}

impl Runs {
    /// `failing` names the failing trial. By default it is the case's latest.
    pub async fn split(
        &self,
        order: &CaseOrder,
        failing: Option<&str>,
        audience: &Audience,
    ) -> Result<Split> {
        let (cases, bench) = &self.bench_for(order).await?;
        let case = &cases[0];
        if case.decision.is_some() {
            return Err(Error::invalid(format!("`{}` tests only one decision already", case.id)));
        }
        let mut pair = self.pair_at_hand(bench, case, failing, audience).await?;
        let meter = &Meter::new(order.max_cost_usd);
        if pair.passing.is_none() || pair.failing.is_none() {
            let shelf = Shelf::unwritten();
            let replies = Replies::Recorded(&shelf);
            let conductor =
                Conductor { replies, ..Conductor::here(self, bench, cases, meter, audience) };
            self.complete(&mut pair, &conductor, &shelf, order).await?;
        }
        let (Some(tape), Some((failing_run, failing))) = (pair.passing, pair.failing) else {
            let or = if order.against.is_none() {
                ", or name a ref at which it passes with `--against`"
            } else {
                ""
            };
            return Err(Error::Unusable(format!(
                "it takes a passing and a failing run of `{}`, and {} trials gave only one kind: raise `--trials`{or}",
                case.id, pair.agent_runs
            )));
        };

        let passing = bench.rehearse(case, tape.clone(), audience).await?;
        let fork = Fork::find(&passing, &tape.replies(), &failing).ok_or_else(|| {
            Error::Unusable("the passing and the failing run made the same decisions, so the difference lies in the checks or the tools".to_owned())
        })?;
        let tape = tape.up_to(fork.decision).paid_last();
        let (draft, checks) = bench.draft_decision(case, &fork, &tape, &failing, audience).await?;
        let [name, ..] = Draft::file_names(draft.id());
        let new = bench.load_draft(case, &draft)?;
        let file = case.suite.path.with_file_name(name);
        bench.write_tape(&new, &tape)?;
        write_whole(&case.suite.root.join(&file), &draft.text())?;
        let (agent_runs, cost) = (pair.agent_runs, meter.total());
        Ok(Split {
            tape: new.tape_file(),
            id: new.id,
            file,
            fork,
            checks,
            failing_run,
            agent_runs,
            cost,
        })
    }

    /// What the case's tapes and the store hold, which costs nothing.
    async fn pair_at_hand(
        &self,
        bench: &Bench,
        case: &Case,
        failing: Option<&str>,
        audience: &Audience,
    ) -> Result<Pair> {
        let mut tapes = Vec::from_iter(bench.tape_of(case).ok());
        if bench.arms.contains_key(&Arm::Reference) {
            tapes.extend(bench.tapes_at_reference(&[case]).await?.into_iter().flatten());
        }
        let ending_in = |verdict| tapes.iter().find(|tape| tape.verdict() == verdict).cloned();
        let run = match failing {
            Some(name) => Some(self.find(name).await?),
            None => self.latest_failure(bench, case).await?,
        };
        let failing = match (run, ending_in(Verdict::Fail)) {
            (Some(run), _) => {
                let record = self.record(&run).await?;
                if record.report.case.as_ref() != Some(&case.id)
                    || failed_checks(&record.trace).next().is_none()
                {
                    return Err(Error::invalid(format!(
                        "{run} is no failed trial of `{}`",
                        case.id
                    )));
                }
                Some((Some(run), record.trace))
            }
            (None, Some(tape)) => Some((None, bench.rehearse(case, tape, audience).await?)),
            (None, None) => None,
        };
        Ok(Pair { passing: ending_in(Verdict::Pass), failing, agent_runs: 0 })
    }

    /// Unless the case has had another prompt since.
    async fn latest_failure(&self, bench: &Bench, case: &Case) -> Result<Option<RunId>> {
        let results = self.store.failed_trials(&case.suite.root, FAILURES_SURVEYED).await?;
        let mut trials = results.iter().filter_map(|json| serde_json::from_str::<Trial>(json).ok());
        let is_of_it =
            |it: &Trial| it.case == case.id && it.checks.iter().any(|check| !check.passed());
        let Some(run) = trials.find(is_of_it).and_then(|trial| trial.run) else { return Ok(None) };
        let task = self.record(&run).await?.state.start.work.body;
        Ok((task == bench.redactor.text(&case.task)).then_some(run))
    }

    /// Runs the case live, one trial at a time, until it has both passed and failed.
    async fn complete(
        &self,
        pair: &mut Pair,
        conductor: &Conductor<'_>,
        shelf: &Shelf,
        order: &CaseOrder,
    ) -> Result<()> {
        let eval = conductor
            .improvise(Purpose::Split { case: order.id.clone() }, order.most_trials)
            .await?;
        while (pair.passing.is_none() || pair.failing.is_none())
            && pair.agent_runs < order.most_trials
        {
            let seeks_a_pass = pair.passing.is_none() && order.against.is_some();
            let arm = if seeks_a_pass { Arm::Reference } else { Arm::Candidate };
            let ticket = Ticket { case: 0, arm, index: pair.agent_runs };
            let trial = conductor.one(&eval, ticket, None).await?.map_err(Error::Unusable)?;
            pair.agent_runs += 1;
            match (trial.verdict, trial.run) {
                (Verdict::Pass, _) if pair.passing.is_none() => {
                    pair.passing = Some(shelf.passing(&trial.case).map_err(Error::Unusable)?);
                }
                (Verdict::Fail, Some(run)) if pair.failing.is_none() => {
                    pair.failing = Some((Some(run.clone()), self.record(&run).await?.trace));
                }
                (Verdict::Error, _) => {
                    return Err(Error::Unusable(format!(
                        "a trial could not be judged: {}",
                        trial.reason
                    )));
                }
                _ => {}
            }
        }
        conductor.file_ending(&eval, &Ending::Split).await
    }
}

impl Bench {
    /// The trace of `tape` under today's harness, whatever the model would make of that.
    async fn rehearse(&self, case: &Case, tape: Tape, audience: &Audience) -> Result<Vec<Event>> {
        let mut order = Order::unwatched(case, &audience.interrupt);
        order.checks.retain(|check| !check.needs_grader());
        Ok(self.follow(&order, tape, tackroom_tape::Source::Rehearsal).await?.trace)
    }
}
