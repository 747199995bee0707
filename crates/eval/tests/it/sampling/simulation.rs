//! Simulated agents: scripted ones, and seeded coins with invented pass rates.

use std::collections::HashMap;

use fastrand::Rng;
use futures::FutureExt;
use tackroom_core::Verdict;
use tackroom_eval::sampling::{Arm, Conclusion, Plan, Ticket};
use tackroom_eval::{Change, Outcome, Tally};

pub(super) const GATE: Plan = Plan::Gate { max_runs: None };

pub(super) struct Eval {
    pub(super) conclusion: Conclusion,
    pub(super) batches: Vec<Vec<Ticket>>,
}

impl Eval {
    /// Carries out the plan, and holds it to the bounds on its runs.
    pub(super) fn of(
        plan: &Plan,
        cases: usize,
        mut agent: impl FnMut(Ticket) -> Option<Verdict>,
    ) -> Self {
        let mut batches = Vec::new();
        let try_all = async |batch: Vec<Ticket>| {
            batches.push(batch.clone());
            batch.into_iter().map(&mut agent).collect()
        };
        let conclusion = plan.carry_out(cases, try_all).now_or_never().unwrap();
        let eval = Self { conclusion, batches };
        assert_eq!(eval.conclusion.cases.len(), cases);
        assert!(eval.runs() <= plan.most_runs(cases) as usize);
        assert!(eval.runs() == 0 || eval.runs() >= plan.least_runs(cases) as usize);
        eval
    }

    pub(super) fn scripted(plan: &Plan, cases: usize, passes: impl Fn(Ticket) -> bool) -> Self {
        Self::of(plan, cases, |ticket| Some(verdict(passes(ticket))))
    }

    pub(super) fn runs(&self) -> usize {
        self.batches.iter().map(Vec::len).sum()
    }

    pub(super) fn summary(&self) -> (Outcome, &str) {
        (self.conclusion.outcome, &self.conclusion.reason)
    }

    pub(super) fn case(&self, case: usize) -> (Verdict, Option<Change>) {
        (self.conclusion.cases[case].verdict, self.conclusion.cases[case].change)
    }

    pub(super) fn regressed(&self) -> Vec<usize> {
        (0..self.conclusion.cases.len())
            .filter(|&c| self.case(c).1 == Some(Change::Regressed))
            .collect()
    }

    pub(super) fn assert_indices_count_up(&self) {
        let mut next = HashMap::new();
        for ticket in self.batches.iter().flatten() {
            let index = next.entry((ticket.case, ticket.arm)).or_insert(0);
            assert_eq!(ticket.index, *index);
            *index += 1;
        }
    }
}

pub(super) fn verdict(passed: bool) -> Verdict {
    if passed { Verdict::Pass } else { Verdict::Fail }
}

pub(super) fn tally(passes: u32, trials: u32) -> Tally {
    Tally { trials, passes, errors: 0 }
}

/// Of every 20 cases, 12 pass at 0.98, 5 at 0.9 and 3 at 0.7.
pub(super) fn usual_rates(cases: usize) -> Vec<f64> {
    let rate = |case| match case % 20 {
        0..12 => 0.98,
        12..17 => 0.9,
        _ => 0.7,
    };
    (0..cases).map(rate).collect()
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Design {
    Gate,
    /// Against a baseline of so many trials a case, saved afresh for each eval.
    Baseline(u32),
}

/// Each case's true pass rate, then and now.
#[derive(Clone)]
pub(super) struct World {
    pub(super) then: Vec<f64>,
    pub(super) now: Vec<f64>,
}

impl World {
    pub(super) fn unchanged(rates: Vec<f64>) -> Self {
        Self { then: rates.clone(), now: rates }
    }

    pub(super) fn usual() -> Self {
        Self::unchanged(usual_rates(20))
    }

    pub(super) fn with(mut self, cases: &[usize], rate: f64) -> Self {
        cases.iter().for_each(|&case| self.now[case] = rate);
        self
    }

    pub(super) fn all_down(mut self, drop: f64) -> Self {
        self.now.iter_mut().for_each(|rate| *rate -= drop);
        self
    }

    pub(super) fn simulate(&self, design: Design, times: usize) -> Evals {
        let mut rng = Rng::with_seed(1);
        Evals((0..times).map(|_| self.eval(design, &mut rng)).collect())
    }

    fn eval(&self, design: Design, rng: &mut Rng) -> Eval {
        let plan = match design {
            Design::Gate => GATE,
            Design::Baseline(trials) => {
                let save = |&rate: &f64| {
                    Some(tally((0..trials).map(|_| u32::from(rng.f64() < rate)).sum(), trials))
                };
                Plan::Baseline { before: self.then.iter().map(save).collect() }
            }
        };
        Eval::of(&plan, self.now.len(), |ticket| {
            let rates = if ticket.arm == Arm::Candidate { &self.now } else { &self.then };
            Some(verdict(rng.f64() < rates[ticket.case]))
        })
    }
}

pub(super) struct Evals(pub(super) Vec<Eval>);

impl Evals {
    pub(super) fn share(&self, such_that: impl Fn(&Eval) -> bool) -> f64 {
        self.0.iter().filter(|eval| such_that(eval)).count() as f64 / self.0.len() as f64
    }

    pub(super) fn ending(&self, outcome: Outcome) -> f64 {
        self.share(|eval| eval.conclusion.outcome == outcome)
    }

    pub(super) fn mean_runs(&self) -> f64 {
        self.0.iter().map(Eval::runs).sum::<usize>() as f64 / self.0.len() as f64
    }
}
