//! Brings a database up to the current format. A released migration is never edited.

use std::fs::File;
use std::path::Path;

use sqlx::AnyPool;

use crate::{Result, StoreError};

/// A database has format N once the first N of these have run.
const MIGRATIONS: [&str; 2] =
    [include_str!("../migrations/1_runs.sql"), include_str!("../migrations/2_conversations.sql")];

const LATEST: i64 = MIGRATIONS.len() as i64;

const FORMAT: &str = "SELECT COALESCE(MAX(format), 0) FROM migrations";

pub(crate) async fn to_latest(pool: &AnyPool, path: &Path) -> Result<()> {
    if sqlx::query_scalar(FORMAT).fetch_one(pool).await.is_ok_and(|found: i64| found == LATEST) {
        return Ok(());
    }
    // SQLite does not wait for other connections when it changes its journal mode.
    let turn = File::create(path.with_extension("lock"))?;
    let _turn = tokio::task::spawn_blocking(move || turn.lock().map(|()| turn))
        .await
        .map_err(std::io::Error::other)??;
    sqlx::raw_sql("PRAGMA journal_mode = WAL").execute(pool).await?;
    apply(pool).await
}

/// Runs the migrations that the database lacks.
pub(crate) async fn apply(pool: &AnyPool) -> Result<()> {
    let mut transaction = pool.begin_with("BEGIN IMMEDIATE").await?;
    let ledger = "CREATE TABLE IF NOT EXISTS migrations (format BIGINT PRIMARY KEY)";
    sqlx::raw_sql(ledger).execute(&mut *transaction).await?;
    let found: i64 = sqlx::query_scalar(FORMAT).fetch_one(&mut *transaction).await?;
    if found > LATEST {
        return Err(StoreError::Newer { found, known: LATEST });
    }
    for (format, sql) in (1..).zip(MIGRATIONS).filter(|(format, _)| *format > found) {
        sqlx::raw_sql(sql).execute(&mut *transaction).await?;
        let done = sqlx::query("INSERT INTO migrations (format) VALUES ($1)").bind(format);
        done.execute(&mut *transaction).await?;
    }
    Ok(transaction.commit().await?)
}
