//! The sequential gate.

use tackroom_core::Verdict;
use tackroom_eval::sampling::{Arm, Plan, Ticket};
use tackroom_eval::{Change, Outcome};

use super::simulation::{Design, Eval, GATE, World, usual_rates, verdict};

fn breaking(broken: &[usize]) -> impl Fn(Ticket) -> bool {
    |ticket| ticket.arm == Arm::Reference || !broken.contains(&ticket.case)
}

#[test]
fn a_steady_suite_passes_after_one_batch_and_says_what_it_could_have_missed() {
    let eval = Eval::scripted(&GATE, 20, |_| true);
    assert_eq!(eval.summary(), (Outcome::Pass, "no regression found in 20 cases"));
    assert_eq!((eval.runs(), GATE.least_runs(20), GATE.most_runs(20)), (80, 80, 400));
    assert_eq!(
        eval.conclusion.could_have_missed.unwrap(),
        "with as few as 2 trials a case, one case's pass rate could have fallen by up to 81 \
         points, and the whole suite's by up to 11 points"
    );
}

#[test]
fn exactly_the_broken_cases_are_named_in_few_runs() {
    let all: Vec<_> = (0..20).collect();
    for (cases, broken, runs) in
        [(1, &[0][..], 8), (3, &[1], 18), (20, &[2, 7, 19], 104), (20, &all, 240)]
    {
        let eval = Eval::scripted(&GATE, cases, breaking(broken));
        assert_eq!(eval.conclusion.outcome, Outcome::Fail);
        assert_eq!((&eval.regressed()[..], eval.runs()), (broken, runs));
    }
}

#[test]
fn suspects_are_tried_together_with_the_trials_of_a_pair_side_by_side() {
    let eval = Eval::scripted(&GATE, 20, breaking(&[2, 7, 19]));
    assert!(eval.batches[1..].iter().all(|batch| batch.len() == 6));
    for [a, b] in eval.batches.concat().as_chunks().0 {
        assert!(a.case == b.case && a.index == b.index && a.arm != b.arm);
    }
}

#[test]
fn a_case_that_fails_in_both_arms_is_reported_without_failing_the_gate() {
    let eval = Eval::scripted(&GATE, 3, |ticket| ticket.case != 1);
    let reason = "no regression found in 3 cases; 1 case failed in both arms";
    assert_eq!(eval.summary(), (Outcome::Pass, reason));
    assert_eq!(eval.case(1), (Verdict::Fail, Some(Change::StillFailing)));
}

#[test]
fn improvements_do_not_hide_a_regression() {
    let eval =
        Eval::scripted(&GATE, 4, |ticket| (ticket.case == 0) == (ticket.arm == Arm::Reference));
    assert_eq!(eval.summary(), (Outcome::Fail, "1 of 4 cases regressed"));
    assert_eq!(eval.case(3), (Verdict::Pass, Some(Change::Improved)));
}

#[test]
fn a_broad_drop_fails_with_no_case_named() {
    let eval = Eval::scripted(&GATE, 20, |ticket| ticket.arm == Arm::Reference || ticket.index > 0);
    let reason = "the suite as a whole regressed, though no single case was confirmed: \
                  it did worse than the reference in 20 pairs of trials and better in 0";
    assert_eq!(eval.summary(), (Outcome::Fail, reason));
    assert_eq!(eval.case(0), (Verdict::Pass, Some(Change::Flaky)));
}

#[test]
fn a_cap_that_is_too_low_never_gives_a_pass() {
    let capped = |cap| Eval::scripted(&Plan::Gate { max_runs: Some(cap) }, 20, breaking(&[4]));
    assert_eq!((capped(79).conclusion.outcome, capped(79).runs()), (Outcome::Error, 0));
    let reason = "the cap of 83 runs left 1 of 20 cases in doubt";
    assert_eq!(capped(83).summary(), (Outcome::Inconclusive, reason));
    assert_eq!(capped(83).case(4), (Verdict::Error, None));
}

#[test]
fn a_suspect_that_begins_to_err_is_set_aside_unjudged() {
    let eval = Eval::of(&GATE, 20, |ticket| {
        Some(if ticket.index < 2 { verdict(breaking(&[4])(ticket)) } else { Verdict::Error })
    });
    assert_eq!((eval.conclusion.outcome, eval.case(4)), (Outcome::Error, (Verdict::Error, None)));
    assert_eq!(eval.conclusion.cases[4].tally.errors, 4);
}

#[test]
fn an_unchanged_suite_passes_19_times_in_20_whatever_its_size_and_rates() {
    for (cases, times) in [(1, 1_000), (3, 500), (20, 200), (200, 60)] {
        for rates in [usual_rates(cases), vec![0.2; cases], vec![0.5; cases], vec![0.8; cases]] {
            let rate = rates[0];
            let passed =
                World::unchanged(rates).simulate(Design::Gate, times).ending(Outcome::Pass);
            assert!(passed >= 0.95, "{cases} cases at {rate}: {passed}");
        }
    }
    assert!(World::usual().simulate(Design::Gate, 500).mean_runs() < 125.0);
}

#[test]
fn one_broken_case_is_named_19_times_in_20_within_160_runs_whatever_its_rate_was() {
    for case in [0, 12, 19] {
        let evals = World::usual().with(&[case], 0.05).simulate(Design::Gate, 500);
        assert!(evals.share(|eval| eval.regressed() == [case]) >= 0.95, "case {case}");
        assert!(evals.mean_runs() <= 160.0, "case {case}");
    }
}
