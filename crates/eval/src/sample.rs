//! What trials come to when taken together.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use tackroom_core::{Cost, Digest, Verdict};

use crate::sampling::{Interval, wilson_of};
use crate::{Case, Tally, Trial};

/// How an eval's live cases did as a whole, in the trials that no result called for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    /// Those that were tried: an eval that was cut short may have had more.
    pub cases: usize,
    /// Equal for samples of the same cases, none of them edited.
    pub digest: String,
    pub models: BTreeSet<String>,
    #[serde(flatten)]
    pub tally: Tally,
    /// The mean of the cases' pass rates, with a 95% interval.
    pub rate: Option<Interval>,
    /// This and `seconds` are means over the trials.
    #[serde(flatten, with = "crate::cost_in_report")]
    pub cost: Cost,
    pub seconds: f64,
}

impl Sample {
    pub(crate) fn of(cases: &[Case], trials: &[&Trial]) -> Option<Self> {
        let mut tallies = HashMap::<_, Tally>::new();
        trials.iter().for_each(|it| tallies.entry(&it.case).or_default().count(it.verdict));
        let tried = Vec::from_iter(cases.iter().filter(|case| tallies.contains_key(&case.id)));
        let tallies = tried.iter().map(|case| tallies[&case.id]);
        let digests = BTreeSet::from_iter(tried.iter().map(|case| (&case.id, &case.digest)));
        let digest = digests.into_iter().flat_map(<[_; 2]>::from);
        let Measure { cost, seconds, .. } = Measure::of(trials);
        (!trials.is_empty()).then(|| Self {
            cases: tried.len(),
            digest: digest.fold(Digest::default(), Digest::part).finish()[..16].to_owned(),
            models: trials.iter().filter_map(|trial| trial.model.clone()).collect(),
            tally: trials.iter().map(|trial| trial.verdict).collect(),
            rate: even_rate(&Vec::from_iter(tallies)),
            cost,
            seconds,
        })
    }
}

/// The mean of the cases' pass rates, so that a case with many trials weighs no more than another.
/// The interval is Wilson's for as many plain trials as that mean is worth.
pub(crate) fn even_rate(cases: &[Tally]) -> Option<Interval> {
    let judged = || cases.iter().filter(|tally| tally.trials > 0);
    let count = judged().count() as f64;
    let rates: f64 = judged().map(|it| f64::from(it.passes) / f64::from(it.trials)).sum();
    let spread: f64 = judged().map(|tally| 1.0 / f64::from(tally.trials)).sum();
    (count > 0.0).then(|| wilson_of(rates / count, count * count / spread))
}

/// What a trial took, and with what.
pub(crate) struct Measure<'a> {
    pub(crate) cost: Cost,
    pub(crate) seconds: f64,
    pub(crate) model: Option<&'a String>,
    pub(crate) agent_version: Option<&'a String>,
}

impl<'a> Measure<'a> {
    /// Means over the trials that were judged, or over all if none was.
    pub(crate) fn of(trials: &[&'a Trial]) -> Self {
        let judged: Vec<_> =
            trials.iter().copied().filter(|trial| trial.verdict != Verdict::Error).collect();
        let counted = if judged.is_empty() { trials } else { &judged };
        let costs = counted.iter().map(|trial| trial.cost);
        let seconds = counted.iter().fold(0.0, |sum, trial| sum + trial.seconds);
        Self {
            cost: if trials.is_empty() { Cost::ZERO } else { Cost::mean(costs) },
            seconds: seconds / counted.len().max(1) as f64,
            model: counted.iter().find_map(|trial| trial.model.as_ref()),
            agent_version: counted.iter().find_map(|trial| trial.agent_version.as_ref()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sampling::wilson;

    fn tally(passes: u32, trials: u32) -> Tally {
        Tally { trials, passes, errors: 0 }
    }

    #[test]
    fn with_as_many_trials_of_each_case_the_rate_is_that_of_all_trials() {
        assert_eq!(even_rate(&[tally(4, 4), tally(1, 4), tally(0, 0)]), wilson(tally(5, 8)));
        assert_eq!(even_rate(&[tally(0, 0)]), None);
    }

    #[test]
    fn a_case_that_was_tried_often_weighs_no_more_and_makes_the_others_no_surer() {
        let rate = even_rate(&[tally(1, 1), tally(0, 99)]).unwrap();
        assert_eq!(rate.estimate, 0.5);
        assert!(rate.low < wilson(tally(2, 4)).unwrap().low);
    }
}
