//! An empty database of either kind, and tests that run on both.

use std::path::PathBuf;

use sqlx::{AnyConnection, AssertSqlSafe, Connection};
use tackroom_store::{Identity, Store, StoreError};
use tackroom_testkit::Postgres;
use tempfile::TempDir;

/// Makes two tests of each `async fn NAME(db: Db)`: `NAME::sqlite` and `NAME::postgres`.
macro_rules! on_both {
    ($($name:ident),* $(,)?) => {$(
        mod $name {
            #[tokio::test]
            async fn sqlite() {
                super::$name(crate::db::Db::sqlite()).await;
            }

            #[tokio::test]
            #[ignore = "needs Postgres"]
            async fn postgres() {
                super::$name(crate::db::Db::postgres()).await;
            }
        }
    )*};
}

#[derive(Debug)]
pub(crate) enum Db {
    Sqlite(TempDir),
    Postgres(String),
}

impl Db {
    pub(crate) fn sqlite() -> Self {
        Self::Sqlite(TempDir::new().unwrap())
    }

    pub(crate) fn postgres() -> Self {
        Self::Postgres(Postgres::new_database())
    }

    pub(crate) fn file(&self) -> PathBuf {
        let Self::Sqlite(dir) = self else { panic!("a server has no file") };
        dir.path().join("a store? #é%20.db")
    }

    /// As one more process would.
    pub(crate) async fn open(&self) -> Store {
        self.open_as("here").await.unwrap()
    }

    pub(crate) async fn open_as(&self, machine: &str) -> Result<Store, StoreError> {
        let machine = Identity { id: format!("id of {machine}"), name: machine.to_owned() };
        match self {
            Self::Sqlite(_) => Store::open(&self.file()).await,
            Self::Postgres(url) => Store::connect(&url.parse()?, machine).await,
        }
    }

    /// Runs `sql` behind the store's back.
    pub(crate) async fn tamper(&self, sql: &str) {
        sqlx::any::install_default_drivers();
        let url = match self {
            Self::Sqlite(dir) => {
                format!("sqlite://{}/a store%3F %23é%2520.db", dir.path().display())
            }
            Self::Postgres(url) => url.clone(),
        };
        let mut connection = AnyConnection::connect(&url).await.unwrap();
        sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut connection).await.unwrap();
        connection.close().await.unwrap();
    }
}
