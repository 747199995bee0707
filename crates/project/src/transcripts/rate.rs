//! Shares of turns and their uncertainty.

use tackroom_eval::Tally;
use tackroom_eval::sampling::{Interval, wilson};

pub(super) fn share(some: usize, of: usize) -> Option<Interval> {
    wilson(Tally { trials: of as u32, passes: some as u32, errors: 0 })
}

/// The share over conversations, each given as `(some, of)`.
///
/// Redirects come in bad afternoons, so turns are worth less than independent draws. The interval
/// is widened by how much more the conversations differ than chance would make them.
pub(super) fn clustered_share(conversations: &[(usize, usize)]) -> Option<Interval> {
    let (some, of) = conversations.iter().fold((0, 0), |all, one| (all.0 + one.0, all.1 + one.1));
    let Interval { estimate, low, high } = share(some, of)?;
    let count = conversations.iter().filter(|(_, of)| *of > 0).count() as f64;
    let off = |(some, of): &(usize, usize)| (*some as f64 - estimate * *of as f64).powi(2);
    let spread = conversations.iter().map(off).sum::<f64>() * count / (count - 1.0).max(1.0);
    let by_chance = of as f64 * estimate * (1.0 - estimate);
    let wider =
        if spread > by_chance && by_chance > 0.0 { (spread / by_chance).sqrt() } else { 1.0 };
    let [low, high] = [low, high].map(|end| (estimate + (end - estimate) * wider).clamp(0.0, 1.0));
    Some(Interval { estimate, low, high })
}

/// `after` less `before`, by Newcombe's method.
pub(super) fn difference(before: Interval, after: Interval) -> Interval {
    let estimate = after.estimate - before.estimate;
    Interval {
        estimate,
        low: estimate - (after.estimate - after.low).hypot(before.high - before.estimate),
        high: estimate + (after.high - after.estimate).hypot(before.estimate - before.low),
    }
}

/// The rate of events after over that before, each given as `(events, turns)`.
///
/// Given their total, the events after are binomial. An end is infinite if none came before.
pub(super) fn rate_ratio(before: (usize, usize), after: (usize, usize)) -> Option<Interval> {
    let later = share(after.0, before.0 + after.0).filter(|_| before.1 > 0 && after.1 > 0)?;
    let ratio = |share: f64| share / (1.0 - share) * before.1 as f64 / after.1 as f64;
    Some(Interval {
        estimate: ratio(later.estimate),
        low: ratio(later.low),
        high: ratio(later.high),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_difference_has_the_interval_of_newcombes_worked_example() {
        let change = difference(share(48, 80).unwrap(), share(56, 70).unwrap());
        assert_eq!(format!("{:.4} {:.4}", change.low, change.high), "0.0524 0.3339");
    }

    #[test]
    fn redirects_that_all_come_from_one_conversation_say_less_than_scattered_ones() {
        let scattered = clustered_share(&[(2, 20); 10]).unwrap();
        let bunched = clustered_share(&[vec![(20, 20)], vec![(0, 20); 9]].concat()).unwrap();
        assert_eq!(Some(scattered), share(20, 200));
        assert_eq!(bunched.estimate, 0.1);
        assert!(bunched.low == 0.0 && bunched.high > 0.3, "{bunched:?}");
    }

    #[test]
    fn a_ratio_allows_for_how_many_turns_each_side_had() {
        let ratio = rate_ratio((20, 100), (10, 200)).unwrap();
        assert_eq!(
            format!("{:.3} {:.3} {:.3}", ratio.estimate, ratio.low, ratio.high),
            "0.250 0.119 0.525"
        );
    }
}
