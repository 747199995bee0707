//! Finding runs without reading their traces.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use sqlx::Row;
use sqlx::any::AnyRow;
use tackroom_core::{Cost, RunId, Status};

use crate::cell::{Cell, cells};
use crate::{Result, Store, Whereabouts};

/// A run at a glance.
#[derive(Clone, Debug, PartialEq)]
pub struct RunRow {
    pub id: RunId,
    pub checkout: PathBuf,
    pub flow: String,
    pub title: String,
    pub started: Timestamp,
    pub progress: Progress,
    pub whereabouts: Whereabouts,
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

/// Trials are found only by their id. Another machine's equal path or command is not ours.
#[derive(Clone, Copy, Debug)]
pub enum Filter<'a> {
    All,
    /// Those of any checkout on this machine.
    Ours,
    Checkout(&'a Path),
    IdPrefix(&'a str),
    CommandKey(&'a str),
}

impl Store {
    /// The newest first.
    pub async fn runs(&self, filter: Filter<'_>, limit: u32) -> Result<Vec<RunRow>> {
        let us = &self.machine.id;
        let (condition, values): (_, &[Cell]) = match filter {
            Filter::All => ("is_trial = 0", &cells![limit]),
            Filter::Ours => ("is_trial = 0 AND machine = $2", &cells![limit, us]),
            Filter::Checkout(root) => {
                ("is_trial = 0 AND machine = $2 AND checkout = $3", &cells![limit, us, root])
            }
            Filter::IdPrefix(prefix) => ("id >= $2 AND id < $2 || '~'", &cells![limit, prefix]),
            Filter::CommandKey(key) => {
                ("machine = $2 AND command_key = $3", &cells![limit, us, key])
            }
        };
        self.run_rows(&format!("{condition} ORDER BY started_us DESC, id LIMIT $1"), values).await
    }

    /// `clause` is all that follows `WHERE`.
    pub(crate) async fn run_rows(&self, clause: &str, values: &[Cell]) -> Result<Vec<RunRow>> {
        let sql = format!("SELECT {} FROM runs WHERE {clause}", self.run_columns());
        let rows = self.pool.rows(&sql, values).await?;
        Ok(rows.iter().map(|row| read(row, self.whereabouts_in(row))).collect())
    }

    pub async fn is_trial(&self, run: &RunId) -> Result<bool> {
        let sql = "SELECT is_trial FROM runs WHERE id = $1";
        Ok(self.pool.column::<i64>(sql, &cells![run]).await? == [1])
    }

    /// From now on, the command that started `run` starts a new one.
    pub async fn forget_command(&self, run: &RunId) -> Result<()> {
        self.pool.execute("UPDATE runs SET command_key = NULL WHERE id = $1", &cells![run]).await
    }
}

/// A damaged row is listed with what can be read of it, so that it hides none of the others.
fn read(row: &AnyRow, whereabouts: Whereabouts) -> RunRow {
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
        whereabouts,
    }
}
