//! Writing and reading a run's events.

use sqlx::{Any, Row, Transaction};
use tackroom_core::{Cost, Event, EventKind, RunId};

use crate::{Progress, Result, Store, StoreError};

/// The right to add to one run's trace. Taking a run over voids every earlier lease on it.
#[derive(Debug)]
pub struct Lease {
    run: RunId,
    number: i64,
    /// How many events the run has.
    length: i64,
    /// For a run that is not stored yet: what [`crate::Filter::CommandKey`] will find it by.
    command_key: Option<String>,
}

impl Lease {
    /// For a new run, which comes into being with its first events.
    pub fn first(run: RunId, command_key: String) -> Self {
        Self { run, number: 1, length: 0, command_key: Some(command_key) }
    }
}

impl Store {
    /// Becomes the only writer of `run`, and returns its trace so far.
    pub async fn take_over(&self, run: &RunId) -> Result<(Lease, Vec<Event>)> {
        let sql = "UPDATE runs SET lease = lease + 1 WHERE id = $1 RETURNING lease";
        let mut transaction = self.pool.begin().await?;
        let number =
            sqlx::query_scalar(sql).bind(run.as_str()).fetch_one(&mut *transaction).await?;
        transaction.commit().await?;
        let events = self.events(run).await?;
        let length = events.len() as i64;
        Ok((Lease { run: run.clone(), number, length, command_key: None }, events))
    }

    /// Stores `events` and the progress that they amount to: all of it durably, or none.
    pub async fn append(&self, lease: &mut Lease, events: &[Event], now: &Progress) -> Result<()> {
        let mut transaction = self.pool.begin().await?;
        if lease.length == 0 {
            insert_run(&mut transaction, lease, events).await?;
        }
        let updated = sqlx::query(
            "UPDATE runs SET status = $1, reason = $2, cost_usd = $3, cost_is_exact = $4, \
             worked_ms = $5 WHERE id = $6 AND lease = $7",
        )
        .bind(now.status.map(|status| status.to_string()))
        .bind(&now.reason)
        .bind(now.cost.usd())
        .bind(i64::from(matches!(now.cost, Cost::Known(_))))
        .bind(now.worked_ms as i64)
        .bind(lease.run.as_str())
        .bind(lease.number);
        if updated.execute(&mut *transaction).await?.rows_affected() == 0 {
            return Err(StoreError::LeaseLost(lease.run.clone()));
        }
        for (seq, event) in (lease.length..).zip(events) {
            let body = serde_json::to_string(event)
                .map_err(|source| StoreError::Unstorable { run: lease.run.clone(), source })?;
            let insert = sqlx::query("INSERT INTO events (run, seq, body) VALUES ($1, $2, $3)");
            insert.bind(lease.run.as_str()).bind(seq).bind(body).execute(&mut *transaction).await?;
        }
        transaction.commit().await?;
        lease.length += events.len() as i64;
        Ok(())
    }

    /// The whole trace of `run`, in order.
    pub async fn events(&self, run: &RunId) -> Result<Vec<Event>> {
        let query = sqlx::query("SELECT seq, body FROM events WHERE run = $1 ORDER BY seq");
        let rows = query.bind(run.as_str()).fetch_all(&self.pool).await?;
        let read = |(seq, row): (i64, sqlx::any::AnyRow)| {
            let damaged = |cause: String| StoreError::Damaged { run: run.clone(), seq, cause };
            if row.try_get::<i64, _>("seq")? != seq {
                return Err(damaged("it is missing".to_owned()));
            }
            let body: &str = row.try_get("body").map_err(|error| damaged(error.to_string()))?;
            serde_json::from_str(body).map_err(|error| damaged(error.to_string()))
        };
        (0..).zip(rows).map(read).collect()
    }
}

async fn insert_run(
    into: &mut Transaction<'_, Any>,
    lease: &Lease,
    events: &[Event],
) -> Result<()> {
    let Some(Event { at, kind: EventKind::RunStarted(start), .. }) = events.first() else {
        return Err(StoreError::no_start(&lease.run));
    };
    let insert = sqlx::query(
        "INSERT INTO runs (id, checkout, flow, title, command_key, started_us, lease, \
         reason, cost_is_exact, worked_ms) VALUES ($1, $2, $3, $4, $5, $6, $7, '', 1, 0)",
    )
    .bind(lease.run.as_str())
    .bind(start.checkout.to_string_lossy().into_owned())
    .bind(&start.flow)
    .bind(&start.work.title)
    .bind(&lease.command_key)
    .bind(at.as_microsecond())
    .bind(lease.number);
    insert.execute(&mut **into).await?;
    Ok(())
}
