//! The store as one file.

use std::fs::File;
use std::path::Path;
use std::time::Duration;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use sqlx::any::AnyPoolOptions;

use crate::{Dialect, Identity, Result, Store, StoreError, migrate};

const ESCAPED_IN_URLS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/');

/// FULL: what was reported as stored survives a power cut. And what is deleted is overwritten.
const SETTINGS: &str =
    "PRAGMA busy_timeout = 60000; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON";

const READERS: u32 = 2;

/// Every turn waits while the file is rebuilt, so a deletion does that only while it is quick.
const MAX_REBUILT_BYTES: i64 = 32 << 20;

impl Store {
    /// Opens the SQLite file at the absolute `path`, creating or migrating it as needed.
    pub async fn open(path: &Path) -> Result<Self> {
        let pool = connections(1).connect(&url(path, "rwc")).await?;
        let mut connection = pool.acquire().await?;
        if !migrate::is_current(&mut connection).await? {
            // SQLite does not wait for other connections when it changes its journal mode.
            let turn = File::create(path.with_extension("lock"))?;
            let _turn = tokio::task::spawn_blocking(move || turn.lock().map(|()| turn))
                .await
                .map_err(std::io::Error::other)??;
            sqlx::raw_sql("PRAGMA journal_mode = WAL").execute(&mut *connection).await?;
            migrate::apply(&mut connection, Dialect::Sqlite).await?;
        }
        let readers = connections(READERS).connect_lazy(&url(path, "rw"))?;
        Ok(Self::new(Dialect::Sqlite, pool, readers, Identity::default()))
    }

    /// An empty store that lasts as long as its clones.
    pub async fn in_memory() -> Result<Self> {
        let forever = connections(1).idle_timeout(None).max_lifetime(None);
        let pool = forever.connect("sqlite::memory:").await?;
        migrate::apply(&mut *pool.acquire().await?, Dialect::Sqlite).await?;
        Ok(Self::new(Dialect::Sqlite, pool.clone(), pool, Identity::default()))
    }

    /// SQLite overwrites a deleted row, but not the old pages in its log, nor the pieces that it now
    /// and then leaves in a page's unused space when it moves rows. Only a rebuild removes those.
    pub(crate) async fn wipe_copies(&self) -> Result<()> {
        let size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        if self.pool.column::<i64>(size, &[]).await?.pop() <= Some(MAX_REBUILT_BYTES) {
            self.pool.execute("VACUUM", &[]).await?;
        }
        let was_busy = self.pool.column::<i64>("PRAGMA wal_checkpoint(TRUNCATE)", &[]).await?;
        if was_busy == [0] { Ok(()) } else { Err(StoreError::LogInUse) }
    }
}

pub(crate) fn url(path: &Path, mode: &str) -> String {
    let file = percent_encode(path.as_os_str().as_encoded_bytes(), ESCAPED_IN_URLS);
    format!("sqlite://{file}?mode={mode}")
}

fn connections(most: u32) -> AnyPoolOptions {
    crate::connections(most, SETTINGS).acquire_timeout(Duration::from_secs(120))
}
