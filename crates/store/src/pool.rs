//! The way of all SQL to the database, which waits for a server that has gone away to come back.
//!
//! A connection may break after a commit and before its receipt, so each write is safe to repeat.

use std::time::Duration;

use sqlx::any::AnyRow;
use sqlx::{Any, AnyPool, Decode, FromRow, Row, Type};
use tokio::time::Instant;

use crate::cell::{Cell, query};
use crate::outage::{Contact, PATIENCE};
use crate::{Dialect, Result, StoreError};

/// A connection that is silent for this long has been cut without a word.
const SILENCE: Duration = Duration::from_secs(60);
const LEAST_WAIT: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(100);

pub(crate) type Transaction = sqlx::Transaction<'static, Any>;

#[derive(Clone, Debug)]
pub(crate) struct Pool {
    pub(crate) connections: AnyPool,
    pub(crate) dialect: Dialect,
    pub(crate) contact: Contact,
}

impl Pool {
    pub(crate) fn new(connections: AnyPool, dialect: Dialect) -> Self {
        Self { connections, dialect, contact: Contact::default() }
    }

    pub(crate) async fn rows(&self, sql: &str, values: &[Cell]) -> Result<Vec<AnyRow>> {
        self.patiently(|| async { Ok(query(sql, values).fetch_all(&self.connections).await?) })
            .await
    }

    /// The rows as tuples.
    pub(crate) async fn all<T>(&self, sql: &str, values: &[Cell]) -> Result<Vec<T>>
    where
        T: for<'r> FromRow<'r, AnyRow>,
    {
        self.rows(sql, values).await?.iter().map(|row| Ok(T::from_row(row)?)).collect()
    }

    /// The first column of each row.
    pub(crate) async fn column<T>(&self, sql: &str, values: &[Cell]) -> Result<Vec<T>>
    where
        T: for<'r> Decode<'r, Any> + Type<Any>,
    {
        self.rows(sql, values).await?.iter().map(|row| Ok(row.try_get(0)?)).collect()
    }

    pub(crate) async fn execute(&self, sql: &str, values: &[Cell]) -> Result<()> {
        self.rows(sql, values).await.map(drop)
    }

    /// `work` commits the transaction that it is given, and may be given more than one.
    pub(crate) async fn transact<T, F>(&self, work: impl Fn(Transaction) -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        self.patiently(|| async { work(self.connections.begin().await?).await }).await
    }

    async fn patiently<T, F>(&self, attempt: impl Fn() -> F) -> Result<T>
    where
        F: Future<Output = Result<T>>,
    {
        let began = Instant::now();
        loop {
            let attempt = Box::pin(attempt());
            if self.dialect == Dialect::Sqlite {
                return attempt.await;
            }
            let cause = match tokio::time::timeout(SILENCE, attempt).await {
                Ok(Err(error)) if error.lost_a_race() => continue,
                Ok(Err(StoreError::Database(sqlx::Error::PoolTimedOut))) => {
                    "no connection can be had".to_owned()
                }
                Ok(Err(StoreError::Database(error))) if is_outage(&error) => error.to_string(),
                Err(_) => "it does not answer".to_owned(),
                Ok(answer) => {
                    self.contact.made(began.elapsed());
                    return answer;
                }
            };
            // By the outage's age, so that what is tried after a failure does not wait as long again.
            if self.contact.lost(&cause) > PATIENCE && began.elapsed() > LEAST_WAIT {
                return Err(StoreError::Away { minutes: PATIENCE.as_secs() / 60, cause });
            }
            tokio::time::sleep(PAUSE).await;
        }
    }
}

fn is_outage(error: &sqlx::Error) -> bool {
    // A broken connection; a server that stops or starts; no free connection; a session timed out.
    let codes = ["08", "57P", "53300", "25P03"];
    match error {
        sqlx::Error::Io(_) => true,
        sqlx::Error::Database(error) => {
            error.code().is_some_and(|code| codes.iter().any(|start| code.starts_with(start)))
        }
        _ => false,
    }
}
