//! The database of runs and conversations. Its SQL keeps to what SQLite and Postgres share.

mod advance;
mod conversations;
mod error;
mod evals;
mod group;
mod handovers;
mod insert;
mod migrate;
mod runs;
mod trace;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use sqlx::AnyPool;
use sqlx::any::AnyPoolOptions;

pub use advance::{Advance, Entry};
pub use conversations::ConversationRow;
pub use error::StoreError;
pub use evals::TrialRow;
pub use handovers::{HandoverChange, HandoverRow};
pub use runs::{Filter, Progress, RunRow};
pub use trace::Lease;

type Result<T, E = StoreError> = std::result::Result<T, E>;

const ESCAPED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/');

/// FULL: what was reported as stored survives a power cut. And what is deleted is overwritten.
const SETTINGS: &str =
    "PRAGMA busy_timeout = 60000; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON";

const READERS: u32 = 2;

/// Cheap to clone.
#[derive(Clone, Debug)]
pub struct Store {
    pool: AnyPool,
    /// For conversations, whose turns should not wait to read while another's is being synced.
    readers: AnyPool,
    writer: Arc<group::Writer>,
}

impl Store {
    /// Opens the SQLite file at the absolute `path`, creating or migrating it as needed.
    pub async fn open(path: &Path) -> Result<Self> {
        let file = percent_encode(path.as_os_str().as_encoded_bytes(), ESCAPED_IN_URLS);
        let pool = connections(1).connect(&format!("sqlite://{file}?mode=rwc")).await?;
        migrate::to_latest(&pool, path).await?;
        let readers = connections(READERS).connect_lazy(&format!("sqlite://{file}?mode=rw"))?;
        Ok(Self { pool, readers, writer: Arc::default() })
    }

    /// An empty store that lasts as long as its clones.
    pub async fn in_memory() -> Result<Self> {
        let forever = connections(1).idle_timeout(None).max_lifetime(None);
        let pool = forever.connect("sqlite::memory:").await?;
        migrate::apply(&pool).await?;
        Ok(Self { readers: pool.clone(), pool, writer: Arc::default() })
    }

    /// Waits for the connections to close, which folds SQLite's log into the file.
    pub async fn close(&self) {
        self.readers.close().await;
        self.pool.close().await;
    }
}

fn connections(most: u32) -> AnyPoolOptions {
    sqlx::any::install_default_drivers();
    AnyPoolOptions::new()
        .max_connections(most)
        .acquire_timeout(Duration::from_secs(120))
        .test_before_acquire(false)
        .after_connect(|connection, _| {
            Box::pin(async move { sqlx::raw_sql(SETTINGS).execute(connection).await.map(drop) })
        })
}
