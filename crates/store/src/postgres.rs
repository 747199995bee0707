//! The store on a server that machines share.

use std::time::Duration;

use sqlx::any::AnyPoolOptions;
use sqlx::{AnyConnection, AnyPool, ConnectOptions, Connection};
use tokio::time::timeout;

use crate::{Address, Dialect, Identity, Result, Store, StoreError, migrate};

/// For making a connection, or for checking one.
const PROMPTLY: Duration = Duration::from_secs(5);

/// A process that hangs or is cut off in mid-transaction must not keep its rows from the others.
/// And what was reported as stored survives a crash, even on a server that is tuned for speed.
const SETTINGS: &str = "SET idle_in_transaction_session_timeout = '10s'; \
    SELECT set_config('synchronous_commit', 'on', false) \
    WHERE current_setting('synchronous_commit') = 'off'";

const READERS: u32 = 4;

impl Store {
    /// Connects as `machine`, and creates or migrates the tables as needed. A server that cannot be
    /// used is an error at once; from then on, its outages are waited for.
    pub async fn connect(address: &Address, machine: Identity) -> Result<Self> {
        let unusable = |cause| StoreError::Unusable { address: address.to_string(), cause };
        let pool = |most| connections(most).connect_lazy_with(address.options.clone());
        let [pool, readers]: [AnyPool; 2] = [1, READERS].map(pool);
        // Not from the pool, which would go on trying, and then not say what had failed.
        let mut first = match timeout(PROMPTLY, address.options.connect()).await {
            Ok(connected) => connected.map_err(|error| unusable(cause(&error)))?,
            Err(_) => return Err(unusable(format!("no answer in {} s", PROMPTLY.as_secs()))),
        };
        prepare(&mut first).await.map_err(|error| match error {
            StoreError::Database(error) => unusable(cause(&error)),
            other => other,
        })?;
        first.close().await.ok();
        Ok(Self::new(Dialect::Postgres, pool, readers, machine))
    }

    /// The server's version, and whether the connection to it is encrypted. Nothing for a file.
    pub async fn server(&self) -> Result<Option<(String, bool)>> {
        if !self.is_shared() {
            return Ok(None);
        }
        let sql = "SELECT split_part(current_setting('server_version'), ' ', 1), ssl \
                   FROM pg_stat_ssl WHERE pid = pg_backend_pid()";
        Ok(self.pool.all(sql, &[]).await?.pop())
    }
}

async fn prepare(connection: &mut AnyConnection) -> Result<()> {
    if migrate::is_current(connection).await? {
        return Ok(());
    }
    let encoding = sqlx::query_scalar::<_, String>("SELECT current_setting('server_encoding')");
    match encoding.fetch_one(&mut *connection).await? {
        encoding if encoding == "UTF8" => migrate::apply(connection, Dialect::Postgres).await,
        other => Err(StoreError::Encoding(other)),
    }
}

fn connections(most: u32) -> AnyPoolOptions {
    // The pool's own check has no time limit, so a silent connection would keep its place for ever.
    crate::connections(most, SETTINGS).acquire_timeout(PROMPTLY).after_release(|connection, _| {
        Box::pin(async move {
            timeout(PROMPTLY, connection.ping()).await.unwrap_or(Err(sqlx::Error::PoolTimedOut))?;
            Ok(true)
        })
    })
}

/// Without the driver's preamble, and with what to do where the cause does not say.
fn cause(error: &sqlx::Error) -> String {
    match error {
        sqlx::Error::Database(error) if error.code().as_deref() == Some("42P07") => {
            format!("{}; give tackroom a database of its own", error.message())
        }
        sqlx::Error::Database(error) => error.message().to_owned(),
        sqlx::Error::Io(error) if error.kind() == std::io::ErrorKind::InvalidData => {
            format!("{error}; `sslrootcert=FILE` in the URL names the authority to trust")
        }
        sqlx::Error::Io(error) => error.to_string(),
        sqlx::Error::Tls(error) => {
            format!("{error}; `sslmode=disable` in the URL sends everything in plain text")
        }
        other => other.to_string(),
    }
}
