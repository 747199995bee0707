//! Inserts many rows in few statements, since each statement is a trip to the database.

use std::fmt::Write;

use sqlx::any::{AnyArguments, AnyRow};
use sqlx::query::Query;
use sqlx::{Any, AssertSqlSafe, Transaction};

use crate::Result;

/// SQLite looks each numbered parameter up in a list, so a statement should not have very many.
const PARAMETERS: usize = 120;

#[derive(Debug)]
pub(crate) enum Cell {
    Text(Option<String>),
    Integer(i64),
    Real(Option<f64>),
}

impl Cell {
    pub(crate) fn text(text: impl Into<String>) -> Self {
        Self::Text(Some(text.into()))
    }

    pub(crate) fn bind_to(
        self,
        query: Query<'_, Any, AnyArguments>,
    ) -> Query<'_, Any, AnyArguments> {
        match self {
            Self::Text(text) => query.bind(text),
            Self::Integer(integer) => query.bind(integer),
            Self::Real(real) => query.bind(real),
        }
    }
}

/// `target` is a table with its `N` columns, as SQL.
pub(crate) async fn insert<const N: usize>(
    into: &mut Transaction<'_, Any>,
    target: &'static str,
    rows: Vec<[Cell; N]>,
) -> Result<()> {
    with_rows(into, [&format!("INSERT INTO {target}"), ""], rows).await.map(drop)
}

/// Runs the SQL that stands before and after a `VALUES` list of `rows`, and gives what it returns.
pub(crate) async fn with_rows<const N: usize>(
    into: &mut Transaction<'_, Any>,
    [head, tail]: [&str; 2],
    rows: Vec<[Cell; N]>,
) -> Result<Vec<AnyRow>> {
    let (mut rows, mut returned) = (rows.into_iter(), Vec::new());
    while rows.len() > 0 {
        let count = rows.len().min(PARAMETERS / N);
        let mut sql = format!("{head} VALUES (");
        for index in 0..count * N {
            let before = match (index, index % N) {
                (0, _) => "",
                (_, 0) => "), (",
                _ => ", ",
            };
            write!(sql, "{before}${}", index + 1).ok();
        }
        let query = sqlx::query(AssertSqlSafe(sql + ") " + tail));
        let query =
            rows.by_ref().take(count).flatten().fold(query, |query, cell| cell.bind_to(query));
        returned.extend(query.fetch_all(&mut **into).await?);
    }
    Ok(returned)
}
