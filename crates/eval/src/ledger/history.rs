//! Results over time, and which of them can be held against each other.

use std::collections::BTreeSet;

use indexmap::IndexSet;
use tackroom_core::Cost;

use super::Entry;
use crate::sampling::Interval;
use crate::{CaseReport, Tally};

/// What live trials came to, eval by eval, the oldest first.
#[derive(Debug)]
pub struct History<'a> {
    pub points: Vec<Point<'a>>,
    /// Evals that have no point, since they only replayed tapes.
    pub replays: usize,
}

#[derive(Debug)]
pub struct Point<'a> {
    pub entry: &'a Entry,
    /// Equal for points of the same cases and the same models, which alone can be compared.
    /// Numbered from 0 for the latest.
    pub series: usize,
    /// How many cases it is of, and how many more were replayed and are not in it.
    pub cases: usize,
    pub replayed: usize,
    pub models: BTreeSet<&'a str>,
    pub tally: Tally,
    pub rate: Option<Interval>,
    /// This and `seconds` are those of a mean trial.
    pub cost: Cost,
    pub seconds: f64,
    digest: &'a str,
}

impl<'a> History<'a> {
    /// Of whole evals, which are given the newest first.
    pub fn of_evals(entries: &'a [Entry]) -> Self {
        Self::new(entries.iter().filter_map(|entry| {
            let report = entry.report()?;
            let replayed = report.tapes.as_ref().map_or(0, |tapes| tapes.replayed + tapes.stale);
            let Some(sample) = &report.sample else { return (replayed > 0).then_some(None) };
            Some(Some(Point {
                entry,
                series: 0,
                cases: sample.cases,
                replayed: report.tapes.as_ref().map_or(0, |tapes| tapes.replayed),
                models: sample.models.iter().map(String::as_str).collect(),
                tally: sample.tally,
                rate: sample.rate,
                cost: sample.cost,
                seconds: sample.seconds,
                digest: &sample.digest,
            }))
        }))
    }

    /// Of one case, whose results are given the newest first.
    pub fn of_a_case(results: &'a [(Entry, CaseReport)]) -> Self {
        let is_live = |case: &CaseReport| case.tally != Tally::default();
        let made =
            results.iter().filter(|(_, it)| is_live(it) || it.replayed || it.stale.is_some());
        Self::new(made.map(|(entry, case)| {
            is_live(case).then(|| Point {
                entry,
                series: 0,
                cases: 1,
                replayed: 0,
                models: case.model.as_deref().into_iter().collect(),
                tally: case.tally,
                rate: case.rate,
                cost: case.cost,
                seconds: case.seconds,
                digest: &case.digest,
            })
        }))
    }

    /// `None` stands for an eval that only replayed.
    fn new(newest_first: impl Iterator<Item = Option<Point<'a>>>) -> Self {
        let (mut history, mut series) = (Self { points: Vec::new(), replays: 0 }, IndexSet::new());
        for point in newest_first {
            match point {
                Some(point) => {
                    let (series, _) = series.insert_full((point.digest, point.models.clone()));
                    history.points.push(Point { series, ..point });
                }
                None => history.replays += 1,
            }
        }
        history.points.reverse();
        history
    }
}

impl Point<'_> {
    /// Whether every case ran live, and every trial was judged.
    pub fn is_whole(&self) -> bool {
        self.replayed == 0 && self.tally.errors == 0
    }
}
