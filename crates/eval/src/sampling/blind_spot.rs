//! The size of drop that a pass does not rule out.

use tackroom_core::text::count;

use super::estimate::Z;
use crate::Tally;

/// A pass rate, and the number of trials that it rests on.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub(super) rate: f64,
    pub(super) trials: f64,
}

impl Sample {
    pub(super) fn new(passes: u32, trials: u32) -> Self {
        Self { rate: f64::from(passes) / f64::from(trials), trials: f64::from(trials) }
    }

    /// Wilson's bound with the correction for continuity, without which it promises too much of
    /// one or two trials.
    fn lowest(self) -> f64 {
        let passes = (self.rate * self.trials - 0.5).max(0.0);
        let reach = Z * (passes * (1.0 - passes / self.trials) + Z * Z / 4.0).sqrt();
        (passes + Z * Z / 2.0 - reach) / (self.trials + Z * Z)
    }

    fn highest(self) -> f64 {
        1.0 - Self { rate: 1.0 - self.rate, ..self }.lowest()
    }
}

/// In whole points. The usual interval for a difference is narrower, but trials stop when they
/// look good, and then it understates the drop more than one time in 20.
fn largest_drop(then: Sample, now: Sample) -> f64 {
    (100.0 * (then.highest() - now.lowest())).ceil().clamp(1.0, 100.0)
}

/// `cases` and `suite` hold results then and now, each of at least one trial. `suite` must weigh
/// the cases alike, and so leave out the reruns of those that did badly.
pub(super) fn describe(cases: &[(Tally, Tally)], suite: (Sample, Sample)) -> Option<String> {
    let sample = |tally: &Tally| Sample::new(tally.passes, tally.trials);
    let fewest = count(cases.iter().map(|(_, now)| now.trials).min()? as usize, "trial");
    let in_one =
        cases.iter().map(|(then, now)| largest_drop(sample(then), sample(now))).fold(0.0, f64::max);
    Some(match cases {
        [_] => format!(
            "with {fewest}, the case's pass rate could have fallen by up to {in_one} points"
        ),
        _ => format!(
            "with as few as {fewest} a case, one case's pass rate could have fallen by up to \
             {in_one} points, and the whole suite's by up to {} points",
            largest_drop(suite.0, suite.1).min(in_one)
        ),
    })
}
