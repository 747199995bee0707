//! The database of runs and their traces. Its SQL keeps to what SQLite and Postgres share.

mod error;
mod evals;
mod insert;
mod migrate;
mod runs;
mod trace;

use std::path::Path;
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use sqlx::AnyPool;
use sqlx::any::AnyPoolOptions;

pub use error::StoreError;
pub use evals::TrialRow;
pub use runs::{Filter, Progress, RunRow};
pub use trace::Lease;

type Result<T, E = StoreError> = std::result::Result<T, E>;

const ESCAPED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/');

/// Cheap to clone.
#[derive(Clone, Debug)]
pub struct Store {
    pool: AnyPool,
}

impl Store {
    /// Opens the SQLite file at the absolute `path`, creating or migrating it as needed.
    pub async fn open(path: &Path) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let file = percent_encode(path.as_os_str().as_encoded_bytes(), ESCAPED_IN_URLS);
        let pool = AnyPoolOptions::new()
            .max_connections(1)
            .acquire_timeout(Duration::from_secs(120))
            .test_before_acquire(false)
            .after_connect(|connection, _| {
                // FULL: an event that was reported as stored survives a power cut.
                let settings = "PRAGMA busy_timeout = 60000; PRAGMA synchronous = FULL";
                Box::pin(async move { sqlx::raw_sql(settings).execute(connection).await.map(drop) })
            })
            .connect(&format!("sqlite://{file}?mode=rwc"))
            .await?;
        migrate::to_latest(&pool, path).await?;
        Ok(Self { pool })
    }

    /// Waits for the connection to close, which folds SQLite's log into the file.
    pub async fn close(&self) {
        self.pool.close().await;
    }
}
