//! Finding runs without reading their traces.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, Row};
use tackroom_core::{Cost, RunId, Status};

use crate::{Result, Store};

/// A run at a glance.
#[derive(Clone, Debug, PartialEq)]
pub struct RunRow {
    pub id: RunId,
    pub checkout: PathBuf,
    pub flow: String,
    pub title: String,
    pub started: Timestamp,
    pub progress: Progress,
}

/// How far a run has come.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Progress {
    /// Absent while a process drives the run, and after one died doing so.
    pub status: Option<Status>,
    pub reason: String,
    pub cost: Cost,
    pub worked_ms: u64,
}

/// Trials are found only by their id.
#[derive(Clone, Copy, Debug)]
pub enum Filter<'a> {
    All,
    Checkout(&'a Path),
    IdPrefix(&'a str),
    CommandKey(&'a str),
}

impl Store {
    /// The newest first.
    pub async fn runs(&self, filter: Filter<'_>, limit: u32) -> Result<Vec<RunRow>> {
        let (condition, value) = match filter {
            Filter::All => ("is_trial = 0 AND $1 = ''", "".into()),
            Filter::Checkout(root) => ("is_trial = 0 AND checkout = $1", root.to_string_lossy()),
            Filter::IdPrefix(prefix) => ("id >= $1 AND id < $1 || '~'", prefix.into()),
            Filter::CommandKey(key) => ("command_key = $1", key.into()),
        };
        let sql = format!("SELECT * FROM runs WHERE {condition} ORDER BY started_us DESC LIMIT $2");
        let query = sqlx::query(AssertSqlSafe(sql)).bind(&*value).bind(i64::from(limit));
        Ok(query.fetch_all(&self.pool).await?.iter().map(read).collect())
    }

    pub async fn is_trial(&self, run: &RunId) -> Result<bool> {
        let query =
            sqlx::query_scalar("SELECT is_trial FROM runs WHERE id = $1").bind(run.as_str());
        Ok(query.fetch_optional(&self.pool).await? == Some(1_i64))
    }

    /// From now on, the command that started `run` starts a new one.
    pub async fn forget_command(&self, run: &RunId) -> Result<()> {
        let query = sqlx::query("UPDATE runs SET command_key = NULL WHERE id = $1");
        query.bind(run.as_str()).execute(&self.pool).await?;
        Ok(())
    }
}

/// A damaged row is listed with what can be read of it, so that it hides none of the others.
fn read(row: &AnyRow) -> RunRow {
    let text = |column| row.try_get::<String, _>(column).unwrap_or_default();
    let number = |column| row.try_get::<i64, _>(column).unwrap_or_default();
    let cost = match row.try_get::<Option<f64>, _>("cost_usd") {
        Ok(Some(usd)) if number("cost_is_exact") == 1 => Cost::Known(usd),
        Ok(Some(usd)) => Cost::Estimate(usd),
        Ok(None) | Err(_) => Cost::Unknown,
    };
    RunRow {
        id: RunId::new(text("id")),
        checkout: text("checkout").into(),
        flow: text("flow"),
        title: text("title"),
        started: Timestamp::from_microsecond(number("started_us")).unwrap_or_default(),
        progress: Progress {
            status: serde_json::from_value(text("status").into()).ok(),
            reason: text("reason"),
            cost,
            worked_ms: number("worked_ms").unsigned_abs(),
        },
    }
}
