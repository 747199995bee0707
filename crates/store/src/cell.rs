//! The values that a statement can be given, in the types that both databases have.

use std::path::Path;

use jiff::Timestamp;
use sqlx::any::AnyArguments;
use sqlx::query::Query;
use sqlx::{Any, AssertSqlSafe};
use tackroom_core::RunId;

/// A null has a type too, since Postgres fixes the types of a statement when it first sees it.
#[derive(Clone, Debug)]
pub(crate) enum Cell {
    Text(Option<String>),
    Integer(Option<i64>),
    Real(Option<f64>),
}

/// An array of [`Cell`]s.
macro_rules! cells {
    ($($value:expr),* $(,)?) => { [$($crate::cell::Cell::from($value)),*] };
}
pub(crate) use cells;

/// `sql` is made of this crate's own text. All that comes from outside is in `values`.
pub(crate) fn query<'a>(
    sql: &str,
    values: impl IntoIterator<Item = &'a Cell>,
) -> Query<'static, Any, AnyArguments> {
    values.into_iter().fold(sqlx::query(AssertSqlSafe(sql)), |query, cell| match cell {
        // Postgres has no NUL in text. JSON escapes its own, so traces and states keep theirs.
        Cell::Text(Some(text)) if text.contains('\0') => query.bind(text.replace('\0', "\u{fffd}")),
        Cell::Text(text) => query.bind(text.as_deref()),
        Cell::Integer(integer) => query.bind(*integer),
        Cell::Real(real) => query.bind(*real),
    })
}

macro_rules! cell_from {
    ($($kind:ident: $type:ty = $convert:expr;)*) => {$(
        impl From<$type> for Cell {
            fn from(value: $type) -> Self {
                Some(value).into()
            }
        }

        impl From<Option<$type>> for Cell {
            fn from(value: Option<$type>) -> Self {
                Self::$kind(value.map($convert))
            }
        }
    )*};
}

cell_from! {
    Text: String = String::from;
    Text: &String = String::from;
    Text: &str = String::from;
    Text: &RunId = RunId::to_string;
    Text: &Path = |path| path.to_string_lossy().into_owned();
    Integer: i64 = i64::from;
    Integer: u32 = i64::from;
    Integer: bool = i64::from;
    Integer: Timestamp = |at| at.as_microsecond();
    Real: f64 = f64::from;
}
