//! Rates, ratios and agreement, with their uncertainty.

use serde::{Deserialize, Serialize};

use crate::Tally;

/// An estimate and its 95% interval.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Interval {
    pub estimate: f64,
    pub low: f64,
    pub high: f64,
}

/// The 97.5th percentile of the normal distribution.
pub(super) const Z: f64 = 1.959_964;

/// The pass rate with Wilson's interval. `None` if no trial was judged.
pub fn wilson(tally: Tally) -> Option<Interval> {
    let (passes, trials) = (f64::from(tally.passes.min(tally.trials)), f64::from(tally.trials));
    (tally.trials > 0).then(|| wilson_of(passes / trials, trials))
}

pub(crate) fn wilson_of(rate: f64, trials: f64) -> Interval {
    let middle = rate * trials + Z * Z / 2.0;
    let reach = Z * (trials * rate * (1.0 - rate) + Z * Z / 4.0).sqrt();
    let bound = |passes: f64| passes / (trials + Z * Z);
    Interval {
        estimate: rate,
        low: bound(middle - reach).clamp(0.0, rate),
        high: bound(middle + reach).clamp(rate, 1.0),
    }
}

/// The unbiased estimate, C(passes, k) / C(trials, k), that k trials all pass, for k from 1 on.
pub fn pass_k(tally: Tally) -> Vec<f64> {
    (0..tally.trials)
        .scan(1.0, |chance, drawn| {
            *chance *=
                f64::from(tally.passes.saturating_sub(drawn)) / f64::from(tally.trials - drawn);
            Some(*chance)
        })
        .collect()
}

/// Now over then: the geometric mean of `(then, now)` pairs, with Student's interval.
/// A pair that is not positive and finite has no ratio and is left out. `None` with fewer than two.
pub fn paired_ratio(pairs: &[(f64, f64)]) -> Option<Interval> {
    let logs: Vec<f64> = pairs
        .iter()
        .map(|(then, now)| now.ln() - then.ln())
        .filter(|log| log.is_finite())
        .collect();
    if logs.len() < 2 {
        return None;
    }
    let count = logs.len() as f64;
    let mean = logs.iter().sum::<f64>() / count;
    let variance = logs.iter().map(|log| (log - mean).powi(2)).sum::<f64>() / (count - 1.0);
    let reach = student(logs.len() - 1) * (variance / count).sqrt();
    Some(Interval { estimate: mean.exp(), low: (mean - reach).exp(), high: (mean + reach).exp() })
}

/// The 97.5th percentile of Student's t. From five degrees on, Fisher's series is within 0.002.
fn student(degrees: usize) -> f64 {
    match degrees {
        0 | 1 => 12.706_205,
        2 => 4.302_653,
        3 => 3.182_446,
        4 => 2.776_445,
        _ => {
            let n = degrees as f64;
            Z + (2.372_271 + (2.822_499 + 2.555_850 / n + 1.589_534 / (n * n)) / n) / n
        }
    }
}

/// Cohen's kappa of two raters. `None` where it is undefined: no pairs, or one answer throughout.
pub fn kappa(pairs: &[(bool, bool)]) -> Option<f64> {
    let cell = |answers| pairs.iter().filter(|pair| **pair == answers).count() as f64;
    let (both, neither) = (cell((true, true)), cell((false, false)));
    let (first, second) = (cell((true, false)), cell((false, true)));
    let by_chance = (both + first) * (first + neither) + (both + second) * (second + neither);
    (by_chance > 0.0).then(|| 2.0 * (both * neither - first * second) / by_chance)
}
