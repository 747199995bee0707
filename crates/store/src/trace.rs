//! Writing and reading a run's events.

use sqlx::Row;
use tackroom_core::{Cost, Event, EventKind, RunId};
use tokio::task::JoinSet;

use crate::cell::{Cell, cells, query};
use crate::insert::{insert, with_rows};
use crate::pool::Transaction;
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
    pulse: JoinSet<()>,
}

impl Lease {
    /// For a new run, which comes into being with its first events.
    pub fn first(run: RunId, command_key: String) -> Self {
        let (command_key, pulse) = (Some(command_key), JoinSet::new());
        Self { run, number: FIRST_LEASE, length: 0, command_key, pulse }
    }
}

impl Store {
    /// Becomes the only writer of `run`, which must be on this machine, and returns its trace so far.
    pub async fn take_over(&self, run: &RunId) -> Result<(Lease, Vec<Event>)> {
        self.lease_if(run, false, "machine = $3", &cells![&self.machine.id]).await
    }

    /// Takes the next lease if the run's row meets `condition`, whose `values` count from `$3`.
    /// A run `is_lent` to a holder that does not have its file lock.
    pub(crate) async fn lease_if(
        &self,
        run: &RunId,
        is_lent: bool,
        condition: &str,
        values: &[Cell],
    ) -> Result<(Lease, Vec<Event>)> {
        let sql = format!(
            "UPDATE runs SET lease = lease + 1, is_lent = $2, pulse_us = {} \
             WHERE id = $1 AND ({condition}) RETURNING lease",
            self.now()
        );
        let number = self.pool.column(&sql, &[&cells![run, is_lent], values].concat()).await?.pop();
        let number = number.ok_or_else(|| StoreError::LeaseLost(run.clone()))?;
        let (pulse, events) = (self.pulse(run, number), self.events(run).await?);
        let length = events.len() as i64;
        Ok((Lease { run: run.clone(), number, length, command_key: None, pulse }, events))
    }

    /// Stores `events` and the progress that they amount to: all of it durably, or none.
    pub async fn append(&self, lease: &mut Lease, events: &[Event], now: &Progress) -> Result<()> {
        let (run, is_new) = (&lease.run, lease.length == 0);
        let row = is_new.then(|| self.run_row(run, events, now, lease.command_key.clone()));
        let (row, rows) = (&row.transpose()?, &event_rows(run, lease.length, events)?);
        let update = &format!(
            "UPDATE runs SET status = $1, reason = $2, cost_usd = $3, cost_is_exact = $4, \
             worked_ms = $5, pulse_us = {} WHERE id = $6 AND lease = $7",
            self.now()
        );
        let values = &[&progress_cells(now)[..], &cells![run, lease.number]].concat();
        let write = |mut transaction: Transaction| async move {
            let created =
                with_rows(&mut transaction, [INSERT_RUNS, IF_OURS], row.as_slice()).await?;
            let updated = query(update, values).execute(&mut *transaction).await?;
            if created.len() < usize::from(is_new) || updated.rows_affected() == 0 {
                return Err(StoreError::LeaseLost(run.clone()));
            }
            // Under this lease, events that are there already came from an earlier try at this.
            insert(&mut transaction, EVENTS, rows).await?;
            Ok(transaction.commit().await?)
        };
        self.pool.transact(write).await?;
        if is_new {
            lease.pulse = self.pulse(&lease.run, lease.number);
        }
        lease.length += events.len() as i64;
        Ok(())
    }

    /// The whole trace of `run`, in order.
    pub async fn events(&self, run: &RunId) -> Result<Vec<Event>> {
        self.events_from(run, 0).await
    }

    /// Its trace without the `first` so many events.
    pub async fn events_from(&self, run: &RunId, first: usize) -> Result<Vec<Event>> {
        let sql = "SELECT seq, body FROM events WHERE run = $1 AND seq >= $2 ORDER BY seq";
        let rows = self.pool.rows(sql, &cells![run, first as i64]).await?;
        let read = |(seq, row): (i64, sqlx::any::AnyRow)| {
            let damaged = |cause: String| StoreError::Damaged { run: run.clone(), seq, cause };
            if row.try_get::<i64, _>("seq")? != seq {
                return Err(damaged("it is missing".to_owned()));
            }
            let body: &str = row.try_get("body").map_err(|error| damaged(error.to_string()))?;
            serde_json::from_str(body).map_err(|error| damaged(error.to_string()))
        };
        (first as i64..).zip(rows).map(read).collect()
    }

    pub(crate) fn run_row(
        &self,
        run: &RunId,
        events: &[Event],
        now: &Progress,
        command_key: Option<String>,
    ) -> Result<Vec<Cell>> {
        let Some(Event { at, kind: EventKind::RunStarted(start), .. }) = events.first() else {
            return Err(StoreError::no_start(run));
        };
        let fixed = cells![
            run,
            &*start.checkout,
            &start.flow,
            &start.work.title,
            command_key,
            start.case.is_some(),
            *at,
            &self.machine.id,
            &self.machine.name,
            FIRST_LEASE,
        ];
        Ok(fixed.into_iter().chain(progress_cells(now)).collect())
    }
}

pub(crate) const INSERT_RUNS: &str = "INSERT INTO runs (id, checkout, flow, title, command_key, \
    is_trial, started_us, machine, machine_name, lease, status, reason, cost_usd, cost_is_exact, worked_ms)";

/// Returns a row for a new run, and for one that an earlier try has stored, but not for a namesake.
const IF_OURS: &str = "ON CONFLICT (id) DO UPDATE SET lease = runs.lease \
    WHERE runs.started_us = excluded.started_us AND runs.machine = excluded.machine RETURNING id";

pub(crate) const EVENTS: &str = "events (run, seq, body)";

pub(crate) fn event_rows(run: &RunId, first: i64, events: &[Event]) -> Result<Vec<[Cell; 3]>> {
    let row = |(seq, event): (i64, _)| {
        let body = serde_json::to_string(event)
            .map_err(|source| StoreError::Unstorable { run: run.clone(), source })?;
        Ok(cells![run, seq, body])
    };
    (first..).zip(events).map(row).collect()
}

fn progress_cells(now: &Progress) -> [Cell; 5] {
    cells![
        now.status.map(|status| status.to_string()),
        &now.reason,
        now.cost.usd(),
        matches!(now.cost, Cost::Known(_)),
        now.worked_ms as i64,
    ]
}
