//! Reads past and running evals from the store.

use std::path::Path;

use serde::de::DeserializeOwned;
use tackroom_core::{Diagnostic, RunId, Verdict};
use tackroom_eval::align::Beat;
use tackroom_eval::ledger::{Course, Entry, Heading, Purpose, Row, Sheet};
use tackroom_eval::{CaseReport, Trial};
use tackroom_host::Lock;
use tackroom_store::EvalRow;

use crate::{Record, Result, Runs};

/// How many evals back one case is followed.
const EVALS_SURVEYED: u32 = 200;

impl Runs {
    /// The newest evals but for the first `skip`: of this repository, or of all if `everywhere`
    /// or outside any.
    pub async fn evals(&self, everywhere: bool, skip: u32, limit: u32) -> Result<Vec<Entry>> {
        let here = self.machine.repository().await.ok().filter(|_| !everywhere);
        self.entries(here.as_ref().map(|repository| repository.root()), skip, limit).await
    }

    /// The eval that a person means by an id, a unique prefix of one, or `last`, with its cases.
    pub async fn sheet(&self, name: &str) -> Result<Option<Sheet>> {
        let ids = match name {
            "last" => self.evals(false, 0, 1).await?.into_iter().map(|eval| eval.id).collect(),
            prefix => self.store.evals_like(prefix).await?,
        };
        let [eval] = ids.as_slice() else { return Ok(None) };
        let Some(row) = self.store.eval(eval).await? else { return Ok(None) };
        let entry = self.entry(row).await?;
        Ok(Some(match entry.report() {
            Some(_) => Sheet::new(entry, all(eval, &self.store.case_results(eval).await?)?),
            None => Sheet::so_far(entry, all(eval, &self.store.trial_results(eval).await?)?),
        }))
    }

    /// Some of an eval's cases, with their trials.
    pub async fn rows<'a>(&self, eval: &str, cases: &[&'a CaseReport]) -> Result<Vec<Row<'a>>> {
        let ids: Vec<_> = cases.iter().map(|case| case.id.as_str()).collect();
        Ok(Row::all(cases, all(eval, &self.store.trial_results_of(eval, &ids).await?)?))
    }

    /// The eval that a run is a trial in, and its case.
    pub async fn eval_of(&self, run: &RunId) -> Result<Option<(String, String)>> {
        let Some(case) = self.record(run).await?.report.case else { return Ok(None) };
        Ok(self.store.eval_of(run, &case).await?.map(|eval| (eval, case)))
    }

    /// What one case came to in the latest evals that had it, the newest first.
    pub async fn results_of(
        &self,
        checkout: &Path,
        case: &str,
    ) -> Result<Vec<(Entry, CaseReport)>> {
        let mut results = Vec::new();
        for entry in self.entries(Some(checkout), 0, EVALS_SURVEYED).await? {
            if let Some(result) = self.store.case_result(&entry.id, case).await? {
                let result = parse(&entry.id, &result)?;
                results.push((entry, result));
            }
        }
        Ok(results)
    }

    /// If a case failed, a run in which it passed: of `eval`, or else of the latest eval before it
    /// that has one.
    pub async fn passing_run(&self, eval: &Entry, row: &Row<'_>) -> Result<Option<RunId>> {
        if row.failing().is_none() || row.passing().is_some() {
            return Ok(row.failing().and(row.passing()).cloned());
        }
        let evals = self.store.evals(Some(&eval.checkout), 0, EVALS_SURVEYED).await?;
        let is_an_eval = |it: &&EvalRow| {
            parse(&it.id, &it.heading)
                .is_ok_and(|it: Heading| matches!(it.purpose, Purpose::Eval { .. }))
        };
        for earlier in evals.iter().filter(|it| it.started < eval.started).filter(is_an_eval) {
            let results = self.store.trial_results_of(&earlier.id, &[&row.case.id]).await?;
            let trials: Vec<Trial> = all(&earlier.id, &results)?;
            if let Some(trial) = trials.into_iter().find(|it| it.verdict == Verdict::Pass) {
                return Ok(trial.run);
            }
        }
        Ok(None)
    }

    /// One that is damaged hides none of the others.
    async fn entries(&self, checkout: Option<&Path>, skip: u32, limit: u32) -> Result<Vec<Entry>> {
        let mut entries = Vec::new();
        for row in self.store.evals(checkout, skip, limit).await? {
            entries.extend(self.entry(row).await.ok());
        }
        Ok(entries)
    }

    async fn entry(&self, row: EvalRow) -> Result<Entry> {
        let EvalRow { id, checkout, is_here, started, heading, mut report } = row;
        let heading: Heading = parse(&id, &heading)?;
        let is_running =
            report.is_none() && Lock::owner(&self.home.yard_of(&heading.yard)).is_some();
        if report.is_none() && !is_running {
            // It may have ended, and let go of its lock, since its row was read.
            report = self.store.eval(&id).await?.and_then(|row| row.report);
        }
        let course = match report {
            Some(ending) => Course::Ended(parse(&id, &ending)?),
            None => {
                match self.store.count_trials(&id).await?.saturating_sub(heading.other_trials) {
                    trials if is_running => Course::Running { trials },
                    trials if is_here => Course::Interrupted { trials },
                    trials => Course::Elsewhere { trials },
                }
            }
        };
        Ok(Entry { id, checkout, started, heading, course })
    }
}

impl Record {
    /// The whole run, or one visit to `step`, as another can be held against it.
    pub fn beats(&self, step: Option<&str>, visit: Option<u32>) -> Result<Vec<Beat>> {
        Ok(Beat::all(&self.state.start, &self.passage(step, visit)?.events))
    }
}

fn parse<T: DeserializeOwned>(eval: &str, json: &str) -> Result<T> {
    let damaged = |error| Diagnostic::new(format!("the record of eval {eval} is damaged: {error}"));
    Ok(serde_json::from_str(json).map_err(damaged)?)
}

fn all<T: DeserializeOwned>(eval: &str, rows: &[String]) -> Result<Vec<T>> {
    rows.iter().map(|json| parse(eval, json)).collect()
}
