//! When each visit and attempt of a run was under way, and what it changed.

use std::collections::HashMap;
use std::ops::Range;

use tackroom_core::{Diagnostic, Event, EventKind, Place, Redactor, TreeId, Verdict};
use tackroom_flow::{State, VisitReport, in_effect};
use tackroom_host::git::{Change, DiffStyle};

use crate::{Error, Record, Result, Runs};

/// One visit, in time.
#[derive(Debug)]
pub struct Stay<'a> {
    pub place: &'a Place,
    pub report: &'a VisitReport,
    /// The position in the trace of its first event.
    pub first: usize,
    /// In the time that the run had worked.
    pub ms: Range<u64>,
    pub attempts: Vec<Attempt<'a>>,
    /// The files before and after it. Unchecked work counts.
    pub trees: (&'a TreeId, &'a TreeId),
}

/// One try, from its start to the end of its checks.
#[derive(Debug)]
pub struct Attempt<'a> {
    pub number: u32,
    pub first: usize,
    pub ms: Range<u64>,
    /// Of its last round of checks.
    pub verdict: Option<Verdict>,
    /// The checks that did not pass in that round.
    pub failed: Vec<&'a str>,
}

/// What a run, or one visit, changed.
#[derive(Debug)]
pub struct Changes {
    pub diff: Vec<u8>,
    /// Not known of a trial.
    pub files: Option<Vec<Change>>,
}

impl Record {
    /// Its visits in the order in which they began, but for those that were undone.
    pub fn timeline(&self) -> Vec<Stay<'_>> {
        let reports = self.report.steps.iter().map(|it| ((&it.id, it.visit), it));
        let reports: HashMap<_, _> = reports.collect();
        let now = (self.report.seconds * 1000.0).round() as u64;
        let mut stays = HashMap::new();
        for (first, event) in in_effect(&self.trace) {
            let Some(place) = &event.place else { continue };
            let key = (&place.step, place.visit);
            if let (EventKind::VisitStarted { before, .. }, Some(report)) =
                (&event.kind, reports.get(&key))
            {
                let (ms, trees) = (event.worked_ms..now, (before, &self.state.tree));
                stays.insert(key, Stay { place, report, first, ms, attempts: Vec::new(), trees });
            } else if let Some(stay) = stays.get_mut(&key) {
                stay.apply(first, event, now);
            }
        }
        let mut stays: Vec<_> = stays.into_values().collect();
        stays.sort_by_key(|stay| stay.first);
        stays
    }

    /// The visit to `step` with this number, or else the last.
    pub fn stay(&self, step: &str, visit: Option<u32>) -> Result<Stay<'_>> {
        let (mut visits, others): (Vec<_>, Vec<_>) =
            self.timeline().into_iter().partition(|stay| stay.place.step.as_str() == step);
        if visits.is_empty() {
            let steps = others.iter().filter(|stay| stay.place.visit == 1);
            let error = Diagnostic::new(format!("the run never came to step `{step}`"));
            return Err(error.suggest(step, steps.map(|stay| stay.place.step.as_str())).into());
        }
        let made = visits.len();
        visits.retain(|stay| visit.is_none_or(|visit| visit == stay.place.visit));
        visits.pop().ok_or_else(|| Error::invalid(format!("the last visit to `{step}` is {made}")))
    }
}

impl<'a> Stay<'a> {
    fn apply(&mut self, first: usize, event: &'a Event, now: u64) {
        let at = event.worked_ms;
        match (&event.kind, self.attempts.last_mut()) {
            (EventKind::AttemptStarted { attempt, .. }, last)
                if last.as_ref().is_none_or(|last| last.number != *attempt) =>
            {
                let (number, ms) = (*attempt, at..now);
                self.attempts.push(Attempt {
                    number,
                    first,
                    ms,
                    verdict: None,
                    failed: Vec::new(),
                });
            }
            (EventKind::Judging { .. }, Some(attempt)) => attempt.failed.clear(),
            (EventKind::Checked(found), Some(attempt)) if !found.passed() => {
                attempt.failed.push(&found.name);
            }
            (EventKind::Judged { verdict, .. }, Some(attempt)) => {
                (attempt.verdict, attempt.ms.end) = (Some(*verdict), at);
            }
            (EventKind::VisitEnded { tree, .. }, last) => {
                (self.ms.end, self.trees.1) = (at, tree);
                last.into_iter().for_each(|attempt| attempt.ms.end = attempt.ms.end.min(at));
            }
            _ => {}
        }
    }
}

impl Runs {
    /// Of the whole run, or of one visit.
    pub async fn changes(
        &self,
        record: &Record,
        of: Option<&Stay<'_>>,
        style: DiffStyle,
    ) -> Result<Changes> {
        match record.trial_diff() {
            Some(diff) if of.is_none() && matches!(style, DiffStyle::Patch) => {
                Ok(Changes { diff: diff.into(), files: None })
            }
            Some(_) => Err(Error::invalid("of a trial, only the whole diff is kept")),
            None => {
                let whole = (&record.state.base_tree, &record.state.tree);
                let (from, to) = of.map_or(whole, |stay| stay.trees);
                if from == to {
                    return Ok(Changes { diff: Vec::new(), files: Some(Vec::new()) });
                }
                let repository = self.repository(&record.state).await?;
                let (diff, files) = tokio::try_join!(
                    repository.diff(from, to, style),
                    repository.changes(from, to)
                )?;
                Ok(Changes { diff, files: Some(files) })
            }
        }
    }

    /// The same as text.
    pub async fn patch(&self, record: &Record, of: Option<&Stay<'_>>) -> Result<String> {
        let changes = self.changes(record, of, DiffStyle::Patch).await?;
        Ok(String::from_utf8_lossy(&changes.diff).into_owned())
    }

    /// The whole run's patch, without the secrets of the processes that drove it. As each stopped,
    /// it stored a clean patch if git's own had any.
    pub async fn patch_to_share(&self, record: &Record) -> Result<String> {
        let Record { trace, state, report } = record;
        let withheld = |why: &str| {
            let help = format!("`tackroom runs diff {}` shows them", report.run);
            Err(Diagnostic::new(why).help(help).into())
        };
        if state.stopped.is_none() {
            return withheld("the run has not stopped, so they were not searched for its secrets");
        }
        let mut stored = trace.iter().enumerate().filter_map(|(at, event)| match &event.kind {
            EventKind::Changed { diff } if report.case.is_none() => Some((at, diff)),
            _ => None,
        });
        let patch = match stored.next() {
            None => self.patch(record, None).await?,
            Some((at, clean)) => {
                let then = State::of(&report.run, &trace[..at])?;
                let is_current =
                    (then.base_tree, then.tree) == (state.base_tree.clone(), state.tree.clone());
                if !is_current || stored.any(|(_, later)| later != clean) {
                    return withheld("they held a secret when the run stopped earlier");
                }
                clean.clone()
            }
        };
        Ok(Redactor::new(self.machine.host.secrets()).text(&patch).into_owned())
    }
}
