//! The database of runs, evals and conversations: a SQLite file, or Postgres for several machines.
//!
//! The SQL is written once, in what the two share. `sqlite` and `postgres` hold the rest.

mod address;
mod advance;
mod cell;
mod conversations;
mod copy;
mod error;
mod evals;
mod group;
mod handovers;
mod insert;
mod jobs;
mod ledger;
mod machines;
mod migrate;
mod outage;
mod paging;
mod pool;
mod postgres;
mod runs;
mod sift;
mod sqlite;
mod trace;
mod unnamed;

use std::sync::Arc;

use sqlx::AnyPool;
use sqlx::any::AnyPoolOptions;

pub use address::Address;
pub use advance::{Advance, Entry};
pub use conversations::ConversationRow;
pub use copy::{Copied, Tally};
pub use error::StoreError;
pub use evals::TrialRow;
pub use handovers::{HandoverChange, HandoverRow};
pub use jobs::{BatchRow, Ending, Hold, JobRow};
pub use ledger::{Beginning, EvalRow};
pub use machines::{Identity, Whereabouts};
pub use paging::Cursor;
use pool::Pool;
pub use runs::{Filter, Progress, RunRow};
pub use sift::{Sieve, Sort};
pub use trace::Lease;

type Result<T, E = StoreError> = std::result::Result<T, E>;

/// Cheap to clone.
#[derive(Clone, Debug)]
pub struct Store {
    /// One connection, so that a hundred workers do not need hundreds.
    pool: Pool,
    /// For conversations, whose turns should not wait to read while another's is being synced.
    readers: Pool,
    writer: Arc<group::Writer>,
    machine: Arc<Identity>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Dialect {
    Sqlite,
    Postgres,
}

impl Store {
    fn new(dialect: Dialect, connection: AnyPool, readers: AnyPool, machine: Identity) -> Self {
        let pool = Pool::new(connection, dialect);
        let readers = Pool { connections: readers, ..pool.clone() };
        Self { pool, readers, writer: Arc::default(), machine: machine.into() }
    }

    /// Whether other machines, with clocks and files of their own, may be using it.
    pub fn is_shared(&self) -> bool {
        self.pool.dialect == Dialect::Postgres
    }

    /// Waits for the connections to close, which folds SQLite's log into the file.
    pub async fn close(&self) {
        self.readers.connections.close().await;
        self.pool.connections.close().await;
    }

    /// SQL for the time in microseconds, by the one clock that all users of the store share.
    fn now(&self) -> &'static str {
        match self.pool.dialect {
            Dialect::Sqlite => "CAST(unixepoch('subsec') * 1000000 AS BIGINT)",
            Dialect::Postgres => "CAST(extract(epoch FROM now()) * 1000000 AS BIGINT)",
        }
    }
}

fn connections(most: u32, settings: &'static str) -> AnyPoolOptions {
    sqlx::any::install_default_drivers();
    AnyPoolOptions::new().max_connections(most).test_before_acquire(false).after_connect(
        move |connection, _| {
            Box::pin(async move { sqlx::raw_sql(settings).execute(connection).await.map(drop) })
        },
    )
}
