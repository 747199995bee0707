//! One table on its way from the file to the other store.

use std::collections::HashSet;

use sqlx::any::AnyRow;
use sqlx::{AnyConnection, FromRow, Row};

use super::Tally;
use crate::cell::{Cell, cells, query};
use crate::insert::with_rows;
use crate::{Identity, Result, StoreError};

pub(super) struct Table {
    name: &'static str,
    /// The column with the id of the run, eval or conversation that a row belongs to.
    owner: &'static str,
    /// The name and declared type of each.
    columns: Vec<(String, String)>,
    /// The columns by which a row is known again.
    fixed: Vec<String>,
    tally: Tally,
}

pub(super) struct Record {
    pub(super) owner: String,
    cells: Vec<Cell>,
}

impl AsRef<[Cell]> for Record {
    fn as_ref(&self) -> &[Cell] {
        &self.cells
    }
}

impl Table {
    pub(super) async fn head(
        source: &mut AnyConnection,
        name: &'static str,
        mark: &str,
    ) -> Result<Self> {
        let fixed = vec!["id".to_owned(), mark.to_owned()];
        Ok(Self { fixed, ..Self::member(source, name, "id").await? })
    }

    /// Its rows never change, but for a null that is filled in later.
    pub(super) async fn member(
        source: &mut AnyConnection,
        name: &'static str,
        owner: &'static str,
    ) -> Result<Self> {
        let sql = r#"SELECT name, type, "notnull" + pk FROM pragma_table_info($1)"#;
        let (mut columns, mut fixed) = (Vec::new(), Vec::new());
        for row in query(sql, &cells![name]).fetch_all(source).await? {
            let (column, kind, is_required) = <(String, String, i64)>::from_row(&row)?;
            let column = format!("\"{}\"", column.replace('"', "\"\""));
            fixed.extend((is_required > 0).then(|| column.clone()));
            columns.push((column, kind));
        }
        Ok(Self { name, owner, columns, fixed, tally: Tally { table: name, ..Tally::default() } })
    }

    pub(super) fn is_head(&self) -> bool {
        self.owner == "id"
    }

    /// Of the rows whose owner comes after `$1`, up to `$2`.
    pub(super) fn select(&self, what: &str) -> String {
        format!(
            "SELECT {what} FROM {} WHERE {owner} > $1 AND {owner} <= $2",
            self.name,
            owner = self.owner
        )
    }

    pub(super) fn read(&self, row: &AnyRow, machine: &Identity) -> Result<Record> {
        let owner: String = row.try_get(self.owner)?;
        let cell = |(index, (column, kind)): (usize, &(String, String))| {
            Ok(match (column.trim_matches('"'), kind.as_str()) {
                ("machine", _) => Cell::from(&machine.id),
                ("machine_name", _) => Cell::from(&machine.name),
                (_, "TEXT") => Cell::Text(row.try_get(index)?),
                (_, "BIGINT") => Cell::Integer(row.try_get(index)?),
                _ => Cell::Real(row.try_get(index)?),
            })
        };
        match self.columns.iter().enumerate().map(cell).collect::<sqlx::Result<_>>() {
            Ok(cells) => Ok(Record { owner, cells }),
            Err(error) => Err(self.failure(format!("a row of `{owner}` is damaged: {error}"))),
        }
    }

    /// Adds the rows whose key is free, and gives their owners.
    pub(super) async fn add(
        &self,
        target: &mut AnyConnection,
        rows: &[&Record],
    ) -> Result<Vec<String>> {
        let head = format!("INSERT INTO {} ({})", self.name, self.column_list());
        let tail = format!("ON CONFLICT DO NOTHING RETURNING {}", self.owner);
        owners(with_rows(target, [&head, &tail], rows).await?)
    }

    /// Gives the owner of each row that `target` lacks.
    pub(super) async fn compare(
        &mut self,
        target: &mut AnyConnection,
        rows: &[&Record],
    ) -> Result<Vec<String>> {
        let Self { name, owner, .. } = self;
        let same = self.fixed.iter().map(|column| format!("{name}.{column} = given.{column}"));
        let same = same.collect::<Vec<_>>().join(" AND ");
        let tail = format!(
            ") SELECT {owner} FROM given WHERE NOT EXISTS (SELECT 1 FROM {name} WHERE {same})"
        );
        let head = format!("WITH given ({}) AS (", self.column_list());
        let lacking = owners(with_rows(target, [&head, &tail], rows).await?)?;
        self.tally.left_out += lacking.len() as u64;
        self.tally.there_already += (rows.len() - lacking.len()) as u64;
        Ok(lacking)
    }

    /// Counts the rows that `target` now has of the `new` owners in `range`, which must be all `sent`.
    pub(super) async fn verify(
        &mut self,
        target: &mut AnyConnection,
        range: &[Cell; 2],
        new: &HashSet<String>,
        sent: u64,
    ) -> Result<()> {
        let sql = self.select(&format!("{}, COUNT(*)", self.owner)) + " GROUP BY 1";
        let mut arrived = 0;
        for row in query(&sql, range).fetch_all(target).await? {
            let (owner, count) = <(String, i64)>::from_row(&row)?;
            arrived += if new.contains(&owner) { count.unsigned_abs() } else { 0 };
        }
        self.tally.copied += arrived;
        if arrived == sent {
            Ok(())
        } else {
            Err(self.failure(format!("{arrived} of {sent} rows arrived")))
        }
    }

    /// Checks that every row of the file has been counted.
    pub(super) async fn finish(self, source: &mut AnyConnection) -> Result<Tally> {
        let sql = format!("SELECT COUNT(*) FROM {}", self.name);
        let all: i64 = query(&sql, &[]).fetch_one(source).await?.try_get(0)?;
        let Tally { copied, there_already, left_out, .. } = self.tally;
        match all.unsigned_abs().abs_diff(copied + there_already + left_out) {
            0 => Ok(self.tally),
            strays => Err(self.failure(format!("{strays} of its rows belong to nothing"))),
        }
    }

    fn column_list(&self) -> String {
        self.columns.iter().map(|(column, _)| column.as_str()).collect::<Vec<_>>().join(", ")
    }

    fn failure(&self, cause: String) -> StoreError {
        StoreError::Uncopied { table: self.name, cause }
    }
}

fn owners(rows: Vec<AnyRow>) -> Result<Vec<String>> {
    rows.iter().map(|row| Ok(row.try_get(0)?)).collect()
}
