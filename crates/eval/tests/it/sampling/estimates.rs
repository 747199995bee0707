//! Estimates, against values worked out from their definitions.

use tackroom_eval::Tally;
use tackroom_eval::sampling::{Interval, kappa, paired_ratio, pass_k, wilson};

use super::simulation::tally;

fn shown(interval: Option<Interval>) -> String {
    let Interval { estimate, low, high } = interval.unwrap();
    format!("{low:.3} {estimate:.3} {high:.3}")
}

#[test]
fn a_rate_has_wilsons_interval_and_ignores_errors() {
    assert_eq!(shown(wilson(Tally { errors: 5, ..tally(8, 10) })), "0.490 0.800 0.943");
    assert_eq!(shown(wilson(tally(0, 10))), "0.000 0.000 0.278");
    assert_eq!(shown(wilson(tally(1, 1))), "0.207 1.000 1.000");
    assert_eq!(wilson(Tally { errors: 5, ..tally(0, 0) }), None);
}

#[test]
fn pass_k_is_the_share_of_draws_that_all_pass() {
    assert_eq!(pass_k(tally(3, 4)), [0.75, 0.5, 0.25, 0.0]);
    assert_eq!(pass_k(tally(5_000, 5_000)), [1.0; 5_000]);
    assert!(pass_k(tally(0, 0)).is_empty());
}

#[test]
fn a_paired_ratio_is_a_geometric_mean_of_the_pairs_that_have_one() {
    let pairs = [(1.0, 1.0), (10.0, 20.0), (0.5, 2.0), (0.0, 3.0), (3.0, 0.0), (0.0, 0.0)];
    assert_eq!(shown(paired_ratio(&pairs)), "0.357 2.000 11.190");
    assert_eq!(paired_ratio(&pairs[2..]), None);
    // Logarithms of ±ln 2 have a standard error of ln 2 / 3, and t is 2.26216 at 9 degrees.
    assert_eq!(shown(paired_ratio(&[(1.0, 2.0), (2.0, 1.0)].repeat(5))), "0.593 1.000 1.687");
}

#[test]
fn kappa_discounts_agreement_by_chance() {
    let cells = [((true, true), 20), ((true, false), 5), ((false, true), 10), ((false, false), 15)];
    let pairs: Vec<_> = cells.into_iter().flat_map(|(pair, times)| vec![pair; times]).collect();
    assert_eq!(kappa(&pairs), Some(0.4));
    assert_eq!(kappa(&[(true, true), (false, true)]), Some(0.0));
    assert_eq!(kappa(&[(true, false), (false, true)]), Some(-1.0));
    assert_eq!(kappa(&[(true, true); 3]), None);
    assert_eq!(kappa(&[]), None);
}
