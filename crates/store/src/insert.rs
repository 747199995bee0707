//! Inserts many rows in few statements, since each statement is a trip to the database.

use std::fmt::Write;

use sqlx::AnyConnection;
use sqlx::any::AnyRow;

use crate::Result;
use crate::cell::{Cell, query};

/// SQLite looks each numbered parameter up in a list, so a statement should not have very many.
const PARAMETERS: usize = 120;

/// `target` is a table with its columns, as SQL. A row whose key is taken is left out.
pub(crate) async fn insert(
    into: &mut AnyConnection,
    target: &str,
    rows: &[impl AsRef<[Cell]>],
) -> Result<()> {
    let sql = [&format!("INSERT INTO {target}"), "ON CONFLICT DO NOTHING"];
    with_rows(into, sql, rows).await.map(drop)
}

/// Runs the SQL that stands before and after a `VALUES` list of `rows`, and gives what it returns.
pub(crate) async fn with_rows(
    into: &mut AnyConnection,
    [head, tail]: [&str; 2],
    rows: &[impl AsRef<[Cell]>],
) -> Result<Vec<AnyRow>> {
    let width = rows.first().map_or(1, |row| row.as_ref().len());
    let mut returned = Vec::new();
    for rows in rows.chunks(PARAMETERS / width) {
        let mut sql = format!("{head} VALUES (");
        for index in 0..rows.len() * width {
            let before = match (index, index % width) {
                (0, _) => "",
                (_, 0) => "), (",
                _ => ", ",
            };
            write!(sql, "{before}${}", index + 1).ok();
        }
        let query = query(&(sql + ") " + tail), rows.iter().flat_map(AsRef::as_ref));
        returned.extend(query.fetch_all(&mut *into).await?);
    }
    Ok(returned)
}
