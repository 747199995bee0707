//! Writing and reading a run's events.

use sqlx::Row;
use tackroom_core::{Cost, Event, EventKind, RunId};

use crate::insert::{Cell, insert};
use crate::{Progress, Result, Store, StoreError};

const FIRST_LEASE: i64 = 1;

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
        Self { run, number: FIRST_LEASE, length: 0, command_key: Some(command_key) }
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
            let row = run_row(&lease.run, events, now, lease.command_key.clone())?;
            insert(&mut transaction, RUNS, vec![row]).await?;
        } else {
            let sql = "UPDATE runs SET status = $1, reason = $2, cost_usd = $3, cost_is_exact = $4, \
                       worked_ms = $5 WHERE id = $6 AND lease = $7";
            let update = progress_cells(now)
                .into_iter()
                .fold(sqlx::query(sql), |query, cell| cell.bind_to(query));
            let update = update.bind(lease.run.as_str()).bind(lease.number);
            if update.execute(&mut *transaction).await?.rows_affected() == 0 {
                return Err(StoreError::LeaseLost(lease.run.clone()));
            }
        }
        insert(&mut transaction, EVENTS, event_rows(&lease.run, lease.length, events)?).await?;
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

pub(crate) const EVENTS: &str = "events (run, seq, body)";

pub(crate) fn event_rows(run: &RunId, first: i64, events: &[Event]) -> Result<Vec<[Cell; 3]>> {
    let row = |(seq, event)| {
        let body = serde_json::to_string(event)
            .map_err(|source| StoreError::Unstorable { run: run.clone(), source })?;
        Ok([Cell::text(run.as_str()), Cell::Integer(seq), Cell::text(body)])
    };
    (first..).zip(events).map(row).collect()
}

pub(crate) const RUNS: &str = "runs (id, checkout, flow, title, command_key, is_trial, started_us, lease, \
                               status, reason, cost_usd, cost_is_exact, worked_ms)";

pub(crate) fn run_row(
    run: &RunId,
    events: &[Event],
    now: &Progress,
    command_key: Option<String>,
) -> Result<[Cell; 13]> {
    let Some(Event { at, kind: EventKind::RunStarted(start), .. }) = events.first() else {
        return Err(StoreError::no_start(run));
    };
    let [status, reason, cost_usd, cost_is_exact, worked_ms] = progress_cells(now);
    Ok([
        Cell::text(run.as_str()),
        Cell::text(start.checkout.to_string_lossy()),
        Cell::text(&start.flow),
        Cell::text(&start.work.title),
        Cell::Text(command_key),
        Cell::Integer(start.case.is_some().into()),
        Cell::Integer(at.as_microsecond()),
        Cell::Integer(FIRST_LEASE),
        status,
        reason,
        cost_usd,
        cost_is_exact,
        worked_ms,
    ])
}

fn progress_cells(now: &Progress) -> [Cell; 5] {
    [
        Cell::Text(now.status.map(|status| status.to_string())),
        Cell::text(&now.reason),
        Cell::Real(now.cost.usd()),
        Cell::Integer(matches!(now.cost, Cost::Known(_)).into()),
        Cell::Integer(now.worked_ms as i64),
    ]
}
