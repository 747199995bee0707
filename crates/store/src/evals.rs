//! Evals and their trials. What a result or a report holds is the business of whoever stores it.

use std::path::Path;

use jiff::Timestamp;
use tackroom_core::{Event, RunId};

use crate::insert::{Cell, insert};
use crate::trace::{EVENTS, RUNS, event_rows, run_row};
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
        let query =
            sqlx::query("INSERT INTO evals (id, resume_key, started_us) VALUES ($1, $2, $3)");
        query.bind(eval).bind(resume_key).bind(at.as_microsecond()).execute(&self.pool).await?;
        Ok(())
    }

    /// The latest eval with this key that began after `since` and has no verdict.
    pub async fn unfinished_eval(
        &self,
        resume_key: &str,
        since: Timestamp,
    ) -> Result<Option<String>> {
        let sql = "SELECT id FROM evals WHERE resume_key = $1 AND started_us > $2 ORDER BY started_us DESC LIMIT 1";
        let query = sqlx::query_scalar(sql).bind(resume_key).bind(since.as_microsecond());
        Ok(query.fetch_optional(&self.pool).await?)
    }

    /// Stores trials with their traces: all of them durably, or none.
    pub async fn add_trials(&self, eval: &str, trials: &[TrialRow]) -> Result<()> {
        let (mut runs, mut events, mut results) = (Vec::new(), Vec::new(), Vec::new());
        for TrialRow { run, trace, progress, result } in trials {
            runs.push(run_row(run, trace, progress, None)?);
            events.extend(event_rows(run, 0, trace)?);
            results.push([Cell::text(eval), Cell::text(run.as_str()), Cell::text(result)]);
        }
        let mut transaction = self.pool.begin().await?;
        insert(&mut transaction, RUNS, runs).await?;
        insert(&mut transaction, EVENTS, events).await?;
        insert(&mut transaction, "trials (eval, run, result)", results).await?;
        Ok(transaction.commit().await?)
    }

    /// The results of an eval's trials, as JSON.
    pub async fn trial_results(&self, eval: &str) -> Result<Vec<String>> {
        let query = sqlx::query_scalar("SELECT result FROM trials WHERE eval = $1");
        Ok(query.bind(eval).fetch_all(&self.pool).await?)
    }

    /// The results of the latest trials in `checkout` that failed, as JSON, newest first.
    pub async fn failed_trials(&self, checkout: &Path, limit: u32) -> Result<Vec<String>> {
        let sql = "SELECT result FROM trials JOIN runs ON runs.id = trials.run \
            WHERE checkout = $1 AND status = 'blocked' ORDER BY started_us DESC LIMIT $2";
        let query =
            sqlx::query_scalar(sql).bind(checkout.display().to_string()).bind(i64::from(limit));
        Ok(query.fetch_all(&self.pool).await?)
    }

    /// Gives an eval its report, as JSON. None of its trials is ever used again.
    pub async fn finish_eval(&self, eval: &str, report: String) -> Result<()> {
        let query = sqlx::query("UPDATE evals SET resume_key = NULL, report = $1 WHERE id = $2");
        query.bind(report).bind(eval).execute(&self.pool).await?;
        Ok(())
    }
}
