//! The trials of evals. What a result holds is the business of whoever stores it.

use std::collections::HashSet;
use std::path::Path;

use sqlx::Row;
use tackroom_core::{Event, EventKind, RunId};

use crate::cell::{Cell, cells};
use crate::insert::{insert, with_rows};
use crate::trace::{EVENTS, INSERT_RUNS, event_rows};
use crate::{Progress, Result, Store};

/// How many cases' trials one statement asks for.
const CASES_AT_ONCE: usize = 100;

/// A trial that has ended.
#[derive(Debug)]
pub struct TrialRow {
    pub run: RunId,
    pub trace: Vec<Event>,
    pub progress: Progress,
    /// As JSON.
    pub result: String,
}

impl Store {
    /// Stores trials with their traces: all of them durably, or none. Of two with one id, the
    /// first stays, whole.
    pub async fn add_trials(&self, eval: &str, trials: &[TrialRow]) -> Result<()> {
        let row = |trial: &TrialRow| self.run_row(&trial.run, &trial.trace, &trial.progress, None);
        let runs = &trials.iter().map(row).collect::<Result<Vec<_>>>()?;
        let added = self.pool.transact(|mut transaction| async move {
            let sql = [INSERT_RUNS, "ON CONFLICT DO NOTHING RETURNING id"];
            let mut new = HashSet::<String>::new();
            for row in with_rows(&mut transaction, sql, runs).await? {
                new.insert(row.try_get(0)?);
            }
            let (mut events, mut results) = (Vec::new(), Vec::new());
            for TrialRow { run, trace, result, .. } in trials {
                if new.remove(run.as_str()) {
                    events.extend(event_rows(run, 0, trace)?);
                    results.push(cells![eval, case_of(trace), run, result]);
                }
            }
            insert(&mut transaction, EVENTS, &events).await?;
            insert(&mut transaction, "trials (eval, case_id, run, result)", &results).await?;
            Ok(transaction.commit().await?)
        });
        added.await
    }

    /// The results of an eval's trials, as JSON.
    pub async fn trial_results(&self, eval: &str) -> Result<Vec<String>> {
        let sql = "SELECT result FROM trials WHERE eval = $1 ORDER BY run";
        self.pool.column(sql, &cells![eval]).await
    }

    /// The results of the trials of some of an eval's cases, as JSON.
    pub async fn trial_results_of(&self, eval: &str, cases: &[&str]) -> Result<Vec<String>> {
        let mut results = Vec::new();
        for cases in cases.chunks(CASES_AT_ONCE) {
            let slots = Vec::from_iter((2..cases.len() + 2).map(|number| format!("${number}")));
            let sql = format!(
                "SELECT result FROM trials WHERE eval = $1 AND case_id IN ({}) ORDER BY case_id, run",
                slots.join(", ")
            );
            let values = [eval].into_iter().chain(cases.iter().copied()).map(Cell::from);
            results.extend(self.pool.column::<String>(&sql, &Vec::from_iter(values)).await?);
        }
        Ok(results)
    }

    /// The eval in which `run` is a trial of `case`.
    pub async fn eval_of(&self, run: &RunId, case: &str) -> Result<Option<String>> {
        let sql = "SELECT eval FROM trials WHERE eval IN (SELECT id FROM evals) AND case_id = $1 AND run = $2";
        Ok(self.pool.column(sql, &cells![case, run]).await?.pop())
    }

    pub async fn count_trials(&self, eval: &str) -> Result<u64> {
        let sql = "SELECT COUNT(*) FROM trials WHERE eval = $1";
        Ok(self.pool.column(sql, &cells![eval]).await?.pop().map_or(0, i64::unsigned_abs))
    }

    /// The results of the latest trials in this machine's `checkout` that failed, as JSON, newest first.
    pub async fn failed_trials(&self, checkout: &Path, limit: u32) -> Result<Vec<String>> {
        let sql = "SELECT result FROM trials JOIN runs ON runs.id = trials.run \
                   JOIN evals ON evals.id = trials.eval \
                   WHERE evals.machine = $1 AND runs.checkout = $2 AND runs.status = 'blocked' \
                   ORDER BY runs.started_us DESC LIMIT $3";
        self.pool.column(sql, &cells![&self.machine.id, checkout, limit]).await
    }
}

fn case_of(trace: &[Event]) -> &str {
    match trace.first().map(|event| &event.kind) {
        Some(EventKind::RunStarted(start)) => start.case.as_deref().unwrap_or_default(),
        _ => "",
    }
}
