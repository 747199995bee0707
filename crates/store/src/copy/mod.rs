//! Copies a SQLite file into another store. It only reads the one, and only adds to the other.
//!
//! A run, an eval or a conversation arrives with all its rows or not at all. So what is there
//! already is only compared, and a copy that was cut short goes on when it is made again.

mod table;

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use futures::TryStreamExt;
use serde::Serialize;
use sqlx::{AnyConnection, Connection, Row};

use self::table::Table;
use crate::cell::{Cell, cells, query};
use crate::{Result, Store, StoreError, migrate, sqlite};

/// How many runs, evals or conversations share a transaction, and how many rows are held at once.
const BATCH: u32 = 100;

/// A table whose rows have an `id`, and the tables whose rows belong to those.
struct Family {
    what: &'static str,
    table: &'static str,
    /// Tells a row from another of the same id, and never changes.
    mark: &'static str,
    /// Each with its column for the id.
    members: &'static [(&'static str, &'static str)],
}

/// What is referred to comes first.
const FAMILIES: [Family; 3] = [
    Family { what: "run", table: "runs", mark: "started_us", members: &[("events", "run")] },
    Family {
        what: "eval",
        table: "evals",
        mark: "started_us",
        members: &[("trials", "eval"), ("eval_cases", "eval")],
    },
    Family {
        what: "conversation",
        table: "conversations",
        mark: "run",
        members: &[("entries", "conversation"), ("handovers", "conversation")],
    },
];

#[derive(Debug, Default, Serialize)]
pub struct Copied {
    pub tables: Vec<Tally>,
    /// Such as `run x`: it was there already, without some of what the file now has of it.
    pub differing: BTreeSet<String>,
}

/// The rows of one table of the file. The three counts add up to all of them.
#[derive(Debug, Default, Serialize)]
pub struct Tally {
    pub table: &'static str,
    pub copied: u64,
    pub there_already: u64,
    pub left_out: u64,
}

impl Store {
    /// Copies the file as it is at one moment. Its runs and evals become this machine's.
    pub async fn copy_from(&self, file: &Path) -> Result<Copied> {
        let mut source = AnyConnection::connect(&sqlite::url(file, "ro")).await?;
        let mut snapshot = source.begin().await?;
        let found = migrate::format(&mut snapshot).await?;
        if found < migrate::LATEST {
            return Err(StoreError::Older { found, known: migrate::LATEST });
        }
        let mut copied = Copied::default();
        for family in &FAMILIES {
            let mut tables = vec![Table::head(&mut snapshot, family.table, family.mark).await?];
            for (name, owner) in family.members {
                tables.push(Table::member(&mut snapshot, name, owner).await?);
            }
            let mut after = String::new();
            while let Some(last) = batch_end(&mut snapshot, family.table, &after).await? {
                let differing =
                    self.copy_batch(&mut snapshot, &mut tables, &cells![after, &last]).await?;
                copied.differing.extend(differing.iter().map(|id| format!("{} {id}", family.what)));
                after = last;
            }
            for table in tables {
                copied.tables.push(table.finish(&mut snapshot).await?);
            }
        }
        Ok(copied)
    }

    /// Copies the families whose id is in `range`, and gives the ids of those that differ.
    async fn copy_batch(
        &self,
        source: &mut AnyConnection,
        tables: &mut [Table],
        range: &[Cell; 2],
    ) -> Result<Vec<String>> {
        let mut target = self.pool.connections.begin().await?;
        let (mut new, mut differing) = (HashSet::<String>::new(), Vec::new());
        for table in tables {
            let (mut sent, read) = (0, query(&table.select("*"), range).fetch(&mut *source));
            let mut chunks = read.try_chunks(BATCH as usize).map_err(|error| error.1);
            while let Some(rows) = chunks.try_next().await? {
                let rows = rows.iter().map(|row| table.read(row, &self.machine));
                let rows = rows.collect::<Result<Vec<_>>>()?;
                // The head's rows decide which families are new.
                let offered = rows.iter().filter(|row| table.is_head() || new.contains(&row.owner));
                let added = table.add(&mut target, &offered.collect::<Vec<_>>()).await?;
                new.extend(added);
                let known: Vec<_> = rows.iter().filter(|row| !new.contains(&row.owner)).collect();
                sent += (rows.len() - known.len()) as u64;
                differing.extend(table.compare(&mut target, &known).await?);
            }
            table.verify(&mut target, range, &new, sent).await?;
        }
        target.commit().await?;
        Ok(differing)
    }
}

/// The last id of the batch that follows `after`.
async fn batch_end(source: &mut AnyConnection, table: &str, after: &str) -> Result<Option<String>> {
    let sql =
        format!("SELECT MAX(id) FROM (SELECT id FROM {table} WHERE id > $1 ORDER BY id LIMIT $2)");
    Ok(query(&sql, &cells![after, BATCH]).fetch_one(source).await?.try_get(0)?)
}
