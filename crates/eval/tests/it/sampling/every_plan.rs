//! What holds whatever the plan, and the fixed plan.

use fastrand::Rng;
use tackroom_core::Verdict;
use tackroom_eval::sampling::{Arm, Plan, Ticket};
use tackroom_eval::{Outcome, Tally};

use super::simulation::{Design, Eval, GATE, World, tally, verdict};

fn plans(cases: usize) -> [Plan; 3] {
    [Plan::Fixed { trials: 2 }, Plan::Baseline { before: vec![Some(tally(1, 1)); cases] }, GATE]
}

#[test]
fn testing_nothing_is_an_error() {
    for plan in plans(0) {
        let eval = Eval::scripted(&plan, 0, |_| true);
        assert_eq!(eval.summary(), (Outcome::Error, "nothing was tested: there are no cases"));
    }
    let eval = Eval::scripted(&Plan::Fixed { trials: 0 }, 3, |_| true);
    assert_eq!(eval.summary(), (Outcome::Error, "nothing was tested: 0 trials were asked for"));
}

#[test]
fn a_fixed_plan_fails_on_any_failure_and_keeps_errors_out_of_its_rates() {
    let eval =
        Eval::of(&Plan::Fixed { trials: 3 }, 3, |ticket| match (ticket.case, ticket.index) {
            (0 | 1, 0) => Some(Verdict::Error),
            (0, 1) => Some(Verdict::Fail),
            _ => Some(Verdict::Pass),
        });
    assert_eq!(
        eval.summary(),
        (Outcome::Fail, "1 of 3 cases failed; 2 trials could not be judged")
    );
    assert_eq!([0, 1, 2].map(|c| eval.case(c).0), [Verdict::Fail, Verdict::Error, Verdict::Pass]);
    assert_eq!(eval.conclusion.cases[0].tally, Tally { trials: 2, passes: 1, errors: 1 });
}

#[test]
fn a_case_that_only_errs_is_an_error_and_gets_no_more_trials() {
    for plan in plans(5) {
        let eval = Eval::of(&plan, 5, |ticket| {
            Some(if ticket.case == 3 { Verdict::Error } else { Verdict::Pass })
        });
        assert_eq!(eval.conclusion.outcome, Outcome::Error);
        assert_eq!((eval.case(3), eval.batches.len()), ((Verdict::Error, None), 1));
        assert_eq!(eval.conclusion.could_have_missed, None);
    }
}

#[test]
fn a_failure_stands_beside_an_error() {
    for plan in plans(5) {
        let eval = Eval::of(&plan, 5, |Ticket { case, arm, .. }| match case {
            3 => Some(Verdict::Error),
            _ => Some(verdict(case > 0 || arm == Arm::Reference)),
        });
        assert_eq!((eval.conclusion.outcome, eval.case(0).0), (Outcome::Fail, Verdict::Fail));
        assert!(eval.conclusion.reason.ends_with("could not be judged"));
    }
}

#[test]
fn a_stopped_eval_is_an_error_and_asks_for_nothing_more() {
    for plan in plans(5) {
        let eval = Eval::of(&plan, 5, |ticket| (ticket.case < 2).then_some(Verdict::Pass));
        assert_eq!(eval.summary(), (Outcome::Error, "the eval was stopped before it finished"));
        assert_eq!((eval.case(0).0, eval.case(4).0), (Verdict::Pass, Verdict::Error));
        assert_eq!(eval.batches.len(), 1);
    }
}

#[test]
fn any_results_lead_to_the_same_tickets_again_and_no_trouble_passes() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..500 {
        let cases = rng.usize(1..8);
        let saved = |_| rng.bool().then(|| tally(rng.u32(0..12), rng.u32(0..12)));
        let baseline = Plan::Baseline { before: (0..cases).map(saved).collect() };
        for plan in [baseline, GATE, Plan::Gate { max_runs: Some(rng.u32(0..80)) }] {
            let (seed, passes, errs, stop) =
                (rng.u64(..), rng.f64(), rng.f64().powi(6), rng.usize(0..200));
            let carry_out = || {
                let (mut rng, mut runs) = (Rng::with_seed(seed), 0..stop);
                Eval::of(&plan, cases, |_| {
                    runs.next()?;
                    Some(if rng.f64() < errs {
                        Verdict::Error
                    } else {
                        verdict(rng.f64() < passes)
                    })
                })
            };
            let (eval, again) = (carry_out(), carry_out());
            assert_eq!((&eval.batches, &eval.conclusion), (&again.batches, &again.conclusion));
            eval.assert_indices_count_up();
            if eval.conclusion.outcome == Outcome::Pass {
                assert!(eval.runs() <= stop && eval.regressed().is_empty());
                for case in &eval.conclusion.cases {
                    assert!(case.verdict != Verdict::Error && case.tally.errors == 0, "{case:?}");
                }
            }
        }
    }
}

#[test]
fn ten_thousand_broken_cases_are_all_named_in_a_few_batches() {
    for plan in plans(10_000) {
        let eval = Eval::scripted(&plan, 10_000, |ticket| ticket.arm == Arm::Reference);
        assert!(eval.conclusion.cases.iter().all(|case| case.verdict == Verdict::Fail));
        assert!(eval.batches.len() < 20);
    }
}

/// The sizes in `could_have_missed`: for one case, then for the suite.
fn points(eval: &Eval) -> Vec<f64> {
    let Some(sentence) = &eval.conclusion.could_have_missed else { return Vec::new() };
    let size = |rest: &str| rest.split(' ').next().unwrap().parse().unwrap();
    sentence.split("up to ").skip(1).map(size).collect()
}

#[test]
fn a_pass_seldom_understates_the_drop_that_it_missed() {
    let drops =
        [(1.0, 70), (1.0, 82), (1.0, 96), (0.9, 75), (0.8, 50), (0.7, 60), (0.6, 55), (0.5, 45)];
    for design in [Design::Gate, Design::Baseline(1), Design::Baseline(10)] {
        for (from, drop) in drops {
            let drop = f64::from(drop);
            let evals = World::unchanged(vec![from]).all_down(drop / 100.0).simulate(design, 1_000);
            let wrong = evals.share(|eval| points(eval).first().is_some_and(|&said| said < drop));
            assert!(wrong <= 0.05, "{design:?}, one case, {from} less {drop}: {wrong}");
        }
        for drop in [5.0, 10.0, 15.0, 20.0, 30.0, 45.0] {
            let evals = World::usual().all_down(drop / 100.0).simulate(design, 200);
            let wrong = evals.share(|eval| points(eval).get(1).is_some_and(|&said| said < drop));
            assert!(wrong <= 0.05, "{design:?}, the suite, less {drop}: {wrong}");
        }
    }
}
