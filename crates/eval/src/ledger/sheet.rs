//! An eval's cases by their trials.

use std::collections::HashMap;

use indexmap::IndexMap;
use serde::Deserialize;
use tackroom_core::{RunId, Verdict};

use super::Entry;
use crate::sampling::Arm;
use crate::{CaseReport, Change, FileEdit, Outcome, Standing, Tally, Trial};

/// An eval with its cases, the most pressing first.
#[derive(Debug)]
pub struct Sheet {
    pub entry: Entry,
    pub cases: Vec<CaseReport>,
}

/// Cases that a reader may want to see by themselves. A case can be in several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Group {
    Regressed,
    Failed,
    Unjudged,
    /// Its tape did not fit, whether or not it then ran live.
    Stale,
    /// It both passed and failed under today's harness.
    Flaky,
    Improved,
    New,
    Passed,
}

impl Group {
    pub const ALL: [Self; 8] = {
        use Group::*;
        [Regressed, Failed, Unjudged, Stale, Flaky, Improved, New, Passed]
    };

    /// What it is read from.
    pub fn key(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn holds(self, case: &CaseReport) -> bool {
        match self {
            Self::Regressed => case.change == Some(Change::Regressed),
            Self::Failed => case.verdict == Outcome::Fail,
            Self::Unjudged => case.verdict == Outcome::Error,
            Self::Stale => case.stale.is_some(),
            Self::Flaky => (1..case.tally.trials).contains(&case.tally.passes),
            Self::Improved => case.change == Some(Change::Improved),
            Self::New => case.change == Some(Change::New),
            Self::Passed => case.verdict == Outcome::Pass,
        }
    }
}

/// One case with its trials: in each arm its replay, and then its live trials in order.
#[derive(Debug)]
pub struct Row<'a> {
    pub case: &'a CaseReport,
    pub trials: Vec<Trial>,
}

impl Sheet {
    pub fn new(entry: Entry, mut cases: Vec<CaseReport>) -> Self {
        let is_gated = entry.report().is_some_and(|report| report.is_gated());
        let rank = |case: &CaseReport| (Standing::of(case, is_gated), case.change.is_none());
        let rate = |case: &CaseReport| case.rate.map_or(0.0, |rate| rate.estimate);
        cases.sort_by(|a, b| rank(a).cmp(&rank(b)).then(rate(a).total_cmp(&rate(b))));
        Self { entry, cases }
    }

    /// Of an eval that has no report: a case stands as the worst of its trials so far.
    pub fn so_far(entry: Entry, trials: Vec<Trial>) -> Self {
        let mut all = IndexMap::<_, Vec<_>>::new();
        trials.into_iter().for_each(|it| all.entry(it.case.clone()).or_default().push(it));
        all.sort_keys();
        Self::new(entry, all.into_iter().map(|(id, own)| case_so_far(&id, &settled(own))).collect())
    }

    pub fn standing(&self, case: &CaseReport) -> Standing {
        Standing::of(case, self.entry.report().is_some_and(|report| report.is_gated()))
    }

    /// Whether some live trials were made because of others, and so are in no rate of the whole.
    pub fn has_reruns(&self) -> bool {
        let made = |tally: Tally| tally.trials + tally.errors;
        let counted = self.entry.report().and_then(|report| report.sample.as_ref());
        counted.is_some_and(|it| made(it.tally) < self.cases.iter().map(|it| made(it.tally)).sum())
    }

    /// The cases that have each of `words` in their id, suite, tags or reason, in any case of letters.
    pub fn search(&self, words: &str) -> Vec<&CaseReport> {
        let words = words.to_lowercase();
        let has = |case: &CaseReport, word| {
            let mut texts = [&case.id, &case.suite, &case.reason].into_iter().chain(&case.tags);
            texts.any(|text| text.to_lowercase().contains(word))
        };
        self.cases
            .iter()
            .filter(|case| words.split_whitespace().all(|word| has(case, word)))
            .collect()
    }

    /// Each reason why tapes did not fit, with its cases. The commonest is first.
    pub fn stale(&self) -> Vec<(&str, Vec<&CaseReport>)> {
        let mut causes = IndexMap::<_, Vec<_>>::new();
        for case in &self.cases {
            case.stale.iter().for_each(|why| causes.entry(why.as_str()).or_default().push(case));
        }
        causes.sort_by(|_, a, _, b| b.len().cmp(&a.len()));
        causes.into_iter().collect()
    }
}

impl<'a> Row<'a> {
    /// Deals `trials` out to their cases.
    pub fn all(cases: &[&'a CaseReport], trials: Vec<Trial>) -> Vec<Self> {
        let mut all = HashMap::<_, Vec<_>>::new();
        trials.into_iter().for_each(|it| all.entry(it.case.clone()).or_default().push(it));
        let row = |&case: &&'a CaseReport| Self {
            case,
            trials: settled(all.remove(&case.id).unwrap_or_default()),
        };
        cases.iter().map(row).collect()
    }

    pub fn in_arm(&self, arm: Arm) -> impl Iterator<Item = &Trial> {
        self.trials.iter().filter(move |trial| trial.arm == arm)
    }

    /// The trial that shows what went wrong: the one behind the verdict, or a flaky case's failure.
    pub fn telling(&self) -> Option<&Trial> {
        let unpassed = || self.trials.iter().filter(|trial| trial.verdict != Verdict::Pass);
        let named = unpassed().find(|trial| trial.run == self.case.run);
        named.or_else(|| unpassed().find(|it| it.arm == Arm::Candidate && !it.stale))
    }

    /// The trial that stands for it: the telling one, or else the first under today's harness.
    pub fn shown(&self) -> Option<&Trial> {
        self.telling().or_else(|| self.in_arm(Arm::Candidate).find(|trial| !trial.stale))
    }

    /// A run of it that failed under today's harness.
    pub fn failing(&self) -> Option<&RunId> {
        self.in_arm(Arm::Candidate).find(|trial| trial.verdict == Verdict::Fail)?.run.as_ref()
    }

    /// A run of it that passed, under the earlier harness if there is one.
    pub fn passing(&self) -> Option<&RunId> {
        let mut trials = self.in_arm(Arm::Reference).chain(self.in_arm(Arm::Candidate));
        trials.find(|trial| trial.verdict == Verdict::Pass)?.run.as_ref()
    }

    /// What has changed since its tape was recorded, if that did not fit.
    pub fn edits(&self) -> &[FileEdit] {
        self.trials.iter().find(|trial| trial.stale).map_or(&[], |trial| &trial.edits)
    }
}

/// One case's trials in order. An eval that is taken up again repeats its replays and its trials in
/// error, and of those only one counts: a judged one, if there is any.
fn settled(mut trials: Vec<Trial>) -> Vec<Trial> {
    let place = |trial: &Trial| (trial.arm, !trial.replayed, trial.index);
    trials.sort_by_key(|trial| (place(trial), trial.verdict == Verdict::Error));
    trials.dedup_by_key(|trial| place(trial));
    trials
}

fn case_so_far(id: &str, trials: &[Trial]) -> CaseReport {
    let (replays, live): (Vec<&Trial>, Vec<_>) = trials.iter().partition(|trial| trial.replayed);
    let (now, then): (Vec<&Trial>, Vec<_>) =
        live.into_iter().partition(|it| it.arm == Arm::Candidate);
    let replay = replays.into_iter().rfind(|trial| trial.arm == Arm::Candidate);
    let with = |verdict| now.iter().copied().find(|trial| trial.verdict == verdict);
    let worst =
        [Verdict::Fail, Verdict::Error, Verdict::Pass].into_iter().find_map(with).or(replay);
    let verdict = match worst {
        Some(trial) if trial.stale => Outcome::Stale,
        Some(trial) => trial.verdict.into(),
        None => Outcome::Inconclusive,
    };
    CaseReport {
        reason: worst.map(|trial| trial.reason.clone()).unwrap_or_default(),
        replayed: worst.is_some_and(|trial| trial.replayed && !trial.stale),
        stale: replay.filter(|trial| trial.stale).map(|trial| trial.reason.clone()),
        run: worst.and_then(|trial| trial.run.clone()),
        before: (!then.is_empty()).then(|| then.iter().map(|trial| trial.verdict).collect()),
        ..CaseReport::of(id, verdict, &now)
    }
}
