//! Evals and their trials. What a result or a report holds is the business of whoever stores it.

use std::collections::HashSet;
use std::path::Path;

use jiff::Timestamp;
use sqlx::Row;
use tackroom_core::{Event, RunId};

use crate::cell::cells;
use crate::insert::{insert, with_rows};
use crate::trace::{EVENTS, INSERT_RUNS, event_rows};
use crate::{Progress, Result, Store};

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
    pub async fn begin_eval(&self, eval: &str, resume_key: &str, at: Timestamp) -> Result<()> {
        let sql = "INSERT INTO evals (id, machine, resume_key, started_us) VALUES ($1, $2, $3, $4) \
                   ON CONFLICT DO NOTHING";
        self.pool.execute(sql, &cells![eval, &self.machine.id, resume_key, at]).await
    }

    /// This machine's latest eval with this key that began after `since` and has no verdict.
    pub async fn unfinished_eval(
        &self,
        resume_key: &str,
        since: Timestamp,
    ) -> Result<Option<String>> {
        let sql = "SELECT id FROM evals WHERE resume_key = $1 AND machine = $2 AND started_us > $3 \
                   ORDER BY started_us DESC LIMIT 1";
        Ok(self.pool.column(sql, &cells![resume_key, &self.machine.id, since]).await?.pop())
    }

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
                    results.push(cells![eval, run, result]);
                }
            }
            insert(&mut transaction, EVENTS, &events).await?;
            insert(&mut transaction, "trials (eval, run, result)", &results).await?;
            Ok(transaction.commit().await?)
        });
        added.await
    }

    /// The results of an eval's trials, as JSON.
    pub async fn trial_results(&self, eval: &str) -> Result<Vec<String>> {
        let sql = "SELECT result FROM trials WHERE eval = $1 ORDER BY run";
        self.pool.column(sql, &cells![eval]).await
    }

    /// The results of the latest trials in this machine's `checkout` that failed, as JSON, newest first.
    pub async fn failed_trials(&self, checkout: &Path, limit: u32) -> Result<Vec<String>> {
        let sql = "SELECT result FROM trials JOIN runs ON runs.id = trials.run \
                   JOIN evals ON evals.id = trials.eval \
                   WHERE evals.machine = $1 AND runs.checkout = $2 AND runs.status = 'blocked' \
                   ORDER BY runs.started_us DESC LIMIT $3";
        self.pool.column(sql, &cells![&self.machine.id, checkout, limit]).await
    }

    /// Gives an eval its report, as JSON. None of its trials is ever used again.
    pub async fn finish_eval(&self, eval: &str, report: String) -> Result<()> {
        let sql = "UPDATE evals SET resume_key = NULL, report = $1 WHERE id = $2";
        self.pool.execute(sql, &cells![report, eval]).await
    }
}
