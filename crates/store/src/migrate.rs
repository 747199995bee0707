//! Brings a database up to the current format. A released migration is never edited.

use sqlx::{AnyConnection, AssertSqlSafe, Connection};

use crate::{Dialect, Result, StoreError};

/// A database has format N once the first N of these have run.
const MIGRATIONS: &[&str] = &[include_str!("../migrations/1_first.sql")];

pub(crate) const LATEST: i64 = MIGRATIONS.len() as i64;

/// The database's format, unless that is of a later release.
pub(crate) async fn format(connection: &mut AnyConnection) -> Result<i64> {
    let query = sqlx::query_scalar("SELECT COALESCE(MAX(format), 0) FROM tackroom_format");
    match query.fetch_one(connection).await? {
        found if found > LATEST => Err(StoreError::Newer { found, known: LATEST }),
        found => Ok(found),
    }
}

/// A look that takes no lock. Whatever else keeps the format from being read, [`apply`] meets again.
pub(crate) async fn is_current(connection: &mut AnyConnection) -> Result<bool> {
    match format(connection).await {
        Err(StoreError::Database(_)) => Ok(false),
        found => Ok(found? == LATEST),
    }
}

/// Runs the migrations that the database lacks: all or none, and in one process at a time.
pub(crate) async fn apply(connection: &mut AnyConnection, dialect: Dialect) -> Result<()> {
    let (begin, text) = match dialect {
        Dialect::Sqlite => ("BEGIN IMMEDIATE", " TEXT"),
        // The lock's number is "tackroom" in ASCII. "C" compares by bytes, as SQLite does.
        Dialect::Postgres => (
            "BEGIN ISOLATION LEVEL READ COMMITTED; \
             SELECT pg_advisory_xact_lock(x'7461636b726f6f6d'::bigint)",
            " TEXT COLLATE \"C\"",
        ),
    };
    let mut transaction = connection.begin_with(begin).await?;
    let ledger = "CREATE TABLE IF NOT EXISTS tackroom_format (format BIGINT PRIMARY KEY)";
    sqlx::raw_sql(ledger).execute(&mut *transaction).await?;
    let found = format(&mut transaction).await?;
    for (format, sql) in (1_i64..).zip(MIGRATIONS).filter(|(format, _)| *format > found) {
        sqlx::raw_sql(AssertSqlSafe(sql.replace(" TEXT", text))).execute(&mut *transaction).await?;
        let done = sqlx::query("INSERT INTO tackroom_format (format) VALUES ($1)").bind(format);
        done.execute(&mut *transaction).await?;
    }
    Ok(transaction.commit().await?)
}
