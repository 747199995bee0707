//! Reruns against a saved baseline.

use tackroom_core::Verdict;
use tackroom_eval::sampling::Plan;
use tackroom_eval::{Change, Outcome, Tally};

use super::simulation::{Design, Eval, World, tally, usual_rates, verdict};

/// A steady suite of 20, but for its first case, which passes on the trials that `passes` picks.
fn first_case(before: Option<Tally>, passes: fn(u32) -> bool) -> Eval {
    let mut saved = vec![Some(tally(1, 1)); 20];
    saved[0] = before;
    Eval::scripted(&Plan::Baseline { before: saved }, 20, |ticket| {
        ticket.case > 0 || passes(ticket.index)
    })
}

#[test]
fn a_steady_suite_costs_one_trial_a_case_and_says_what_it_could_have_missed() {
    let eval = first_case(Some(tally(1, 1)), |_| true);
    assert_eq!((eval.summary(), eval.runs()), ((Outcome::Pass, "20 cases passed"), 20));
    assert_eq!(
        eval.conclusion.could_have_missed.unwrap(),
        "with as few as 1 trial a case, one case's pass rate could have fallen by up to 95 \
         points, and the whole suite's by up to 21 points"
    );
}

#[test]
fn a_case_that_always_fails_is_a_failure_and_sooner_with_a_richer_baseline() {
    for (before, change, trials) in [
        (Some(tally(1, 1)), Change::Regressed, 7),
        (Some(tally(10, 10)), Change::Regressed, 4),
        (Some(tally(0, 1)), Change::StillFailing, 8),
        (Some(tally(0, 10)), Change::StillFailing, 2),
        (None, Change::New, 8),
    ] {
        let eval = first_case(before, |_| false);
        assert_eq!(eval.conclusion.outcome, Outcome::Fail);
        assert_eq!(eval.case(0), (Verdict::Fail, Some(change)));
        assert_eq!(eval.conclusion.cases[0].tally.trials, trials, "{before:?}");
    }
}

#[test]
fn a_case_that_fails_and_then_passes_is_flaky() {
    for before in [tally(0, 1), tally(1, 1), tally(10, 10)] {
        let eval = first_case(Some(before), |index| index > 0);
        assert_eq!(eval.summary(), (Outcome::Pass, "20 cases passed, 1 only on a rerun"));
        assert_eq!(eval.case(0), (Verdict::Pass, Some(Change::Flaky)));
    }
}

#[test]
fn a_case_that_failed_in_the_baseline_and_passes_has_improved() {
    let eval = first_case(Some(tally(0, 10)), |_| true);
    assert_eq!(eval.case(0), (Verdict::Pass, Some(Change::Improved)));
}

#[test]
fn a_richer_baseline_sees_a_smaller_drop() {
    let every_other = |index| index % 2 == 1;
    assert_eq!(first_case(Some(tally(1, 1)), every_other).case(0).1, Some(Change::Flaky));
    assert_eq!(first_case(Some(tally(30, 30)), every_other).case(0).1, Some(Change::Regressed));
}

#[test]
fn a_failure_whose_reruns_err_is_left_unjudged() {
    let plan = Plan::Baseline { before: vec![Some(tally(1, 1))] };
    let eval = Eval::of(&plan, 1, |ticket| {
        Some(if ticket.index == 0 { verdict(false) } else { Verdict::Error })
    });
    assert_eq!(eval.summary(), (Outcome::Error, "3 trials could not be judged"));
    assert_eq!(eval.case(0), (Verdict::Error, None));
}

#[test]
fn an_unchanged_suite_is_red_at_most_one_night_in_20_for_little_more_than_a_trial_a_case() {
    for design in [Design::Baseline(1), Design::Baseline(10)] {
        for (cases, nights) in [(20, 1_000), (1_000, 40)] {
            let evals = World::unchanged(usual_rates(cases)).simulate(design, nights);
            assert!(evals.ending(Outcome::Pass) >= 0.95, "{design:?}, {cases} cases");
            assert!(evals.mean_runs() < 1.25 * cases as f64);
        }
        let noisy = World::unchanged(vec![0.7]).simulate(design, 2_000);
        assert!(noisy.ending(Outcome::Pass) >= 0.95, "{design:?}, one case");
    }
}

#[test]
fn a_broken_case_is_caught_most_nights_and_a_dead_one_every_night() {
    for design in [Design::Baseline(1), Design::Baseline(10)] {
        for case in [0, 19] {
            let caught = |rate| {
                let evals = World::usual().with(&[case], rate).simulate(design, 300);
                evals.share(|eval| eval.case(case).0 == Verdict::Fail)
            };
            assert!(caught(0.05) > 0.75 && caught(0.0) >= 1.0, "{design:?}, case {case}");
        }
    }
}
