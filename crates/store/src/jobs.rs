//! The jobs of a cluster: what each asks for, which worker has it, and what came of it.
//!
//! What an errand, a task or an outcome holds is the business of whoever stores it.

use std::time::Duration;

use tackroom_core::{Cost, Event, RunId};

use crate::cell::{cells, query};
use crate::pool::Transaction;
use crate::{Lease, Result, Store};

/// The right to end one job. Taking or closing the job voids every earlier hold on it.
#[derive(Debug)]
pub struct Hold {
    pub job: String,
    pub batch: String,
    pub number: i64,
}

#[derive(Debug, Default)]
pub struct JobRow {
    pub is_open: bool,
    pub outcome: Option<String>,
    /// Since the last pulse of its worker, if it has one.
    pub silent_for: Option<Duration>,
    /// By its whole batch.
    pub spent: Cost,
}

#[derive(Debug)]
pub struct BatchRow {
    /// Since the last pulse of any of its jobs, if one was ever taken.
    pub silent_for: Option<Duration>,
    pub spent: Cost,
}

/// What came of a job.
#[derive(Debug, Default)]
pub struct Ending {
    pub outcome: Option<String>,
    /// It stands, even if the job is posted again.
    pub is_final: bool,
}

/// For a statement on `jobs`: what the batch has spent, as [`cost`] reads it.
const SPENT: &str = "(SELECT cost_usd FROM batches WHERE id = jobs.batch), \
                     (SELECT cost_is_exact FROM batches WHERE id = jobs.batch)";

impl Store {
    /// A batch that was open before keeps its jobs, and what they spent.
    pub async fn open_batch(&self, id: &str, errand: &str) -> Result<()> {
        let sql = format!(
            "INSERT INTO batches (id, errand, cost_usd, cost_is_exact, opened_us) \
             VALUES ($1, $2, 0, 1, {}) \
             ON CONFLICT (id) DO UPDATE SET errand = excluded.errand, opened_us = excluded.opened_us",
            self.now()
        );
        self.pool.execute(&sql, &cells![id, errand]).await
    }

    pub async fn errand(&self, batch: &str) -> Result<Option<String>> {
        let sql = "SELECT errand FROM batches WHERE id = $1";
        Ok(self.pool.column(sql, &cells![batch]).await?.pop())
    }

    pub async fn batch(&self, id: &str) -> Result<Option<BatchRow>> {
        let sql = format!(
            "SELECT {} - (SELECT MAX(pulse_us) FROM jobs WHERE batch = $1), cost_usd, cost_is_exact \
             FROM batches WHERE id = $1",
            self.now()
        );
        let row = self.pool.all::<(Option<i64>, _, _)>(&sql, &cells![id]).await?.pop();
        Ok(row
            .map(|(us, usd, exact)| BatchRow { silent_for: us.map(time), spent: cost(usd, exact) }))
    }

    /// The id and the errand of each batch that nobody has touched for so long.
    pub async fn batches_idle_for(&self, time: Duration) -> Result<Vec<(String, String)>> {
        let sql = format!(
            "SELECT id, errand FROM batches WHERE opened_us < {now} - $1 AND NOT EXISTS \
             (SELECT 1 FROM jobs WHERE batch = batches.id AND pulse_us >= {now} - $1)",
            now = self.now()
        );
        self.pool.all(&sql, &cells![time.as_micros() as i64]).await
    }

    /// With its jobs.
    pub async fn forget_batch(&self, id: &str) -> Result<()> {
        self.pool.execute("DELETE FROM batches WHERE id = $1", &cells![id]).await
    }

    /// Opens a job, unless it has a final outcome. A worker that has it keeps it.
    pub async fn post_job(&self, batch: &str, id: &str, task: &str) -> Result<()> {
        let sql = "INSERT INTO jobs (id, batch, task, is_open, hold, is_final) \
                   VALUES ($1, $2, $3, 1, 0, 0) ON CONFLICT (id) \
                   DO UPDATE SET task = excluded.task, is_open = 1, outcome = NULL WHERE jobs.is_final = 0";
        self.pool.execute(sql, &cells![id, batch, task]).await
    }

    pub async fn job(&self, id: &str) -> Result<Option<JobRow>> {
        let sql = format!(
            "SELECT is_open, outcome, CASE WHEN worker IS NOT NULL THEN {} - pulse_us END, {SPENT} \
             FROM jobs WHERE id = $1",
            self.now()
        );
        let row = self.pool.all::<(i64, _, Option<i64>, _, _)>(&sql, &cells![id]).await?.pop();
        Ok(row.map(|(is_open, outcome, us, usd, exact)| JobRow {
            is_open: is_open == 1,
            outcome,
            silent_for: us.map(time),
            spent: cost(usd, exact),
        }))
    }

    /// No worker can take it, and one that has it is to stop, but may still say what it spent.
    pub async fn withdraw_job(&self, id: &str) -> Result<()> {
        self.pool.execute("UPDATE jobs SET is_open = 0 WHERE id = $1", &cells![id]).await
    }

    pub async fn withdraw_batch(&self, id: &str) -> Result<()> {
        let sql = "UPDATE jobs SET is_open = 0 WHERE batch = $1 AND is_open = 1";
        self.pool.execute(sql, &cells![id]).await
    }

    /// Withdraws it, and voids its hold.
    pub async fn close_job(&self, id: &str) -> Result<()> {
        let sql = "UPDATE jobs SET is_open = 0, hold = hold + 1, worker = NULL WHERE id = $1";
        self.pool.execute(sql, &cells![id]).await
    }

    /// Takes an open job from whoever has it, unless that one was given it in a later `turn`.
    /// Gives its task too, and what its batch has spent.
    pub async fn take_job(
        &self,
        id: &str,
        worker: &str,
        turn: i64,
    ) -> Result<Option<(Hold, String, Cost)>> {
        let sql = format!(
            "UPDATE jobs SET hold = $3, worker = $2, pulse_us = {}, cost_usd = 0 \
             WHERE id = $1 AND is_open = 1 AND hold <= $3 RETURNING batch, hold, task, {SPENT}",
            self.now()
        );
        let row = self.pool.all(&sql, &cells![id, worker, turn]).await?.pop();
        Ok(row.map(|(batch, number, task, usd, exact)| {
            (Hold { job: id.to_owned(), batch, number }, task, cost(usd, exact))
        }))
    }

    /// Says that the job is at work, and has `spent` so much under this hold. Gives what the batch
    /// has spent, or nothing if the job is to stop.
    pub async fn pulse_job(&self, hold: &Hold, spent: Cost) -> Result<Option<Cost>> {
        if spent != Cost::ZERO {
            self.charge(hold, spent).await?;
        }
        let sql = format!(
            "UPDATE jobs SET pulse_us = {} WHERE id = $1 AND hold = $2 RETURNING is_open, {SPENT}",
            self.now()
        );
        let row = self.pool.all::<(i64, _, _)>(&sql, &cells![&hold.job, hold.number]).await?.pop();
        Ok(row.filter(|(is_open, ..)| *is_open == 1).map(|(_, usd, exact)| cost(usd, exact)))
    }

    /// Adds to the batch what it has not been told yet, so that a repeat adds nothing.
    async fn charge(&self, hold: &Hold, spent: Cost) -> Result<()> {
        let untold = "FROM jobs WHERE id = $1 AND hold = $2 AND cost_usd IS DISTINCT FROM $3";
        let statements = &[
            format!(
                "UPDATE batches SET cost_usd = cost_usd + (SELECT $3 - cost_usd {untold}), \
                 cost_is_exact = cost_is_exact * {} WHERE id = (SELECT batch {untold})",
                u8::from(matches!(spent, Cost::Known(_)))
            ),
            format!("UPDATE jobs SET cost_usd = $3 WHERE id = (SELECT id {untold})"),
        ];
        let values = &cells![&hold.job, hold.number, spent.usd()];
        let charge = |mut transaction: Transaction| async move {
            for sql in statements {
                query(sql, values).execute(&mut *transaction).await?;
            }
            Ok(transaction.commit().await?)
        };
        self.pool.transact(charge).await
    }

    /// Says whether the hold was still good. If not, nothing is stored.
    pub async fn end_job(&self, hold: &Hold, ending: &Ending) -> Result<bool> {
        let sql = "UPDATE jobs SET is_open = 0, worker = NULL, outcome = $3, is_final = $4 \
                   WHERE id = $1 AND hold = $2 RETURNING id";
        let values = cells![&hold.job, hold.number, ending.outcome.as_ref(), ending.is_final];
        Ok(!self.pool.rows(sql, &values).await?.is_empty())
    }

    /// Leaves the job unfinished, for another worker.
    pub async fn release_job(&self, hold: &Hold) -> Result<()> {
        let sql = "UPDATE jobs SET worker = NULL WHERE id = $1 AND hold = $2";
        self.pool.execute(sql, &cells![&hold.job, hold.number]).await
    }

    /// Becomes the only writer of another machine's `run`, if the hold is still good.
    pub async fn borrow_run(&self, run: &RunId, hold: &Hold) -> Result<(Lease, Vec<Event>)> {
        let is_held = "EXISTS (SELECT 1 FROM jobs WHERE jobs.id = $3 AND hold = $4)";
        self.lease_if(run, true, is_held, &cells![&hold.job, hold.number]).await
    }
}

fn time(microseconds: i64) -> Duration {
    Duration::from_micros(microseconds.try_into().unwrap_or_default())
}

fn cost(usd: Option<f64>, is_exact: i64) -> Cost {
    usd.map_or(Cost::Unknown, if is_exact == 1 { Cost::Known } else { Cost::Estimate })
}
