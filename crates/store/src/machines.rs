//! Which machine a run is on, and how the others know that it lives.
//!
//! A run's worktree and file lock are on one machine. All that the others can see is its row, so
//! whoever holds its lease keeps writing the time there, by the server's clock.

use std::time::Duration;

use sqlx::Row;
use sqlx::any::AnyRow;
use tackroom_core::RunId;
use tokio::task::JoinSet;

use crate::cell::cells;
use crate::{Result, Store};

const PULSE: Duration = Duration::from_secs(2);
/// A run without a pulse for this long has lost its process, or its process the database.
const DEAD_AFTER: Duration = Duration::from_secs(15);

/// Who is using a store. That of a SQLite file is empty, since there is nobody else.
#[derive(Clone, Debug, Default)]
pub struct Identity {
    /// Of one state folder, for as long as that exists.
    pub id: String,
    /// What people call it.
    pub name: String,
}

/// What the store knows of a run that this machine's file lock cannot tell.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Whereabouts {
    /// The name of the machine that has its files, unless this one has.
    pub elsewhere: Option<String>,
    /// Whether a process of that machine, or a worker that borrowed it, held it a moment ago.
    pub is_held_afar: bool,
}

impl Store {
    pub async fn whereabouts(&self, run: &RunId) -> Result<Whereabouts> {
        if !self.is_shared() {
            return Ok(Whereabouts::default());
        }
        let sql = format!("SELECT {} FROM runs WHERE id = $1", self.run_columns());
        let row = self.pool.rows(&sql, &cells![run]).await?.pop();
        Ok(row.map(|row| self.whereabouts_in(&row)).unwrap_or_default())
    }

    /// What to select of `runs` for [`Self::whereabouts_in`].
    pub(crate) fn run_columns(&self) -> String {
        format!("runs.*, {} - runs.pulse_us AS silent_us", self.now())
    }

    pub(crate) fn whereabouts_in(&self, row: &AnyRow) -> Whereabouts {
        let text = |column| row.try_get::<&str, _>(column).unwrap_or_default();
        let number = |column| row.try_get::<i64, _>(column).unwrap_or_default();
        let is_elsewhere = text("machine") != self.machine.id;
        let has_pulse = number("silent_us") < DEAD_AFTER.as_micros() as i64;
        Whereabouts {
            elsewhere: is_elsewhere.then(|| text("machine_name").to_owned()),
            is_held_afar: has_pulse && (is_elsewhere || number("is_lent") == 1),
        }
    }

    /// Shows that the holder of this lease lives, until what it returns is dropped.
    pub(crate) fn pulse(&self, run: &RunId, lease: i64) -> JoinSet<()> {
        let mut pulse = JoinSet::new();
        if self.is_shared() {
            let sql =
                format!("UPDATE runs SET pulse_us = {} WHERE id = $1 AND lease = $2", self.now());
            let (pool, values) = (self.pool.clone(), cells![run, lease]);
            pulse.spawn(async move {
                loop {
                    tokio::time::sleep(PULSE).await;
                    pool.execute(&sql, &values).await.ok();
                }
            });
        }
        pulse
    }
}
