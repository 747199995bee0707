//! What can go wrong with the store.

use std::sync::Arc;

use sqlx::error::ErrorKind;
use tackroom_core::RunId;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("the store failed: {0}")]
    Database(#[from] sqlx::Error),
    #[error("the store failed: {0}")]
    File(#[from] std::io::Error),
    #[error("{0}")]
    Address(String),
    #[error("cannot use the database {address}: {cause}")]
    Unusable { address: String, cause: String },
    #[error("the database is encoded in {0}, which cannot hold every text: create one in UTF8")]
    Encoding(String),
    #[error("the database has not answered for {minutes} minutes: {cause}")]
    Away { minutes: u64, cause: String },
    #[error(
        "the store has format {found}, and this tackroom reads up to format {known}: upgrade tackroom"
    )]
    Newer { found: i64, known: i64 },
    #[error(
        "the file has format {found}, not {known}: `tackroom runs` without a database migrates it"
    )]
    Older { found: i64, known: i64 },
    #[error("cannot copy the table {table}: {cause}")]
    Uncopied { table: &'static str, cause: String },
    #[error("event {seq} of run {run} is damaged: {cause}")]
    Damaged { run: RunId, seq: i64, cause: String },
    #[error("cannot store an event of run {run}: {source}")]
    Unstorable { run: RunId, source: serde_json::Error },
    #[error("another process has taken over run {0}")]
    LeaseLost(RunId),
    #[error(
        "the store's log still holds deleted data, as another process is reading it: delete again"
    )]
    LogInUse,
    /// What a transaction failed with, told to each who had a part in it.
    #[error(transparent)]
    Shared(Arc<Self>),
}

impl StoreError {
    pub fn no_start(run: &RunId) -> Self {
        Self::Damaged { run: run.clone(), seq: 0, cause: "it is not the start of a run".to_owned() }
    }

    /// Postgres undid the transaction in favour of another: a deadlock, or a conflict of snapshots.
    pub(crate) fn lost_a_race(&self) -> bool {
        let Self::Database(sqlx::Error::Database(error)) = self else { return false };
        matches!(error.code().as_deref(), Some("40001" | "40P01"))
    }

    pub(crate) fn breaks_constraint(&self) -> bool {
        matches!(self, Self::Database(sqlx::Error::Database(error)) if error.kind() != ErrorKind::Other)
    }
}
