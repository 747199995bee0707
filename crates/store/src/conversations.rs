//! Reading and deleting conversations. What a state or an entry holds is the business of its writer.

use jiff::Timestamp;
use sqlx::Row;
use tackroom_core::RunId;

use crate::{Result, Store, StoreError};

/// Every turn waits while the file is rebuilt, so a deletion does that only while it is quick.
const MAX_REBUILT_BYTES: i64 = 32 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct ConversationRow {
    pub run: RunId,
    pub version: i64,
    pub state: String,
    /// What the message that was asked about got for an answer, if it has been answered.
    pub answer: Option<String>,
}

impl Store {
    /// The conversation and the answer to one of its messages, as they were at one moment.
    pub async fn conversation(
        &self,
        id: &str,
        message: Option<&str>,
    ) -> Result<Option<ConversationRow>> {
        let sql = "SELECT run, version, state, \
                   (SELECT answer FROM entries WHERE conversation = $1 AND message = $2) \
                   FROM conversations WHERE id = $1";
        let query = sqlx::query(sql).bind(id).bind(message);
        let Some(row) = query.fetch_optional(&self.readers).await? else { return Ok(None) };
        Ok(Some(ConversationRow {
            run: RunId::new(row.try_get::<String, _>(0)?),
            version: row.try_get(1)?,
            state: row.try_get(2)?,
            answer: row.try_get(3)?,
        }))
    }

    /// The `events` of each entry, oldest first.
    pub async fn entries(&self, conversation: &str) -> Result<Vec<String>> {
        let sql = "SELECT events FROM entries WHERE conversation = $1 ORDER BY version";
        Ok(sqlx::query_scalar(sql).bind(conversation).fetch_all(&self.readers).await?)
    }

    /// The ids of those with work that has yet to be finished.
    pub async fn unsettled_conversations(&self) -> Result<Vec<String>> {
        let sql = "SELECT id FROM conversations WHERE unsettled = 1 ORDER BY id";
        Ok(sqlx::query_scalar(sql).fetch_all(&self.readers).await?)
    }

    /// The id, run and time of the last change of each, the latest first.
    pub async fn conversations(&self, limit: u32) -> Result<Vec<(String, RunId, Timestamp)>> {
        // No index: every turn would pay for it.
        let sql = "SELECT id, run, changed_us FROM conversations ORDER BY changed_us DESC LIMIT $1";
        let query = sqlx::query_as(sql).bind(i64::from(limit));
        let rows: Vec<(String, String, i64)> = query.fetch_all(&self.readers).await?;
        let read = |(id, run, at)| {
            (id, RunId::new(run), Timestamp::from_microsecond(at).unwrap_or_default())
        };
        Ok(rows.into_iter().map(read).collect())
    }

    /// Removes all that is stored of it, and says whether there was anything.
    pub async fn delete_conversation(&self, id: &str) -> Result<bool> {
        let mut transaction = self.pool.begin().await?;
        let mut found = 0;
        for sql in [
            // Holding its row first keeps a writer from adding an entry between the deletions.
            "UPDATE conversations SET version = version + 1 WHERE id = $1",
            "DELETE FROM entries WHERE conversation = $1",
            "DELETE FROM handovers WHERE conversation = $1",
            "DELETE FROM conversations WHERE id = $1",
        ] {
            found = sqlx::query(sql).bind(id).execute(&mut *transaction).await?.rows_affected();
        }
        transaction.commit().await?;
        // Even if it was gone: whoever deleted it may have died before this.
        self.wipe_copies().await?;
        Ok(found > 0)
    }

    /// SQLite overwrites a deleted row, but not the old pages in its log, nor the pieces that it now
    /// and then leaves in a page's unused space when it moves rows. Only a rebuild removes those.
    async fn wipe_copies(&self) -> Result<()> {
        let size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        if sqlx::query_scalar::<_, i64>(size).fetch_one(&self.pool).await? <= MAX_REBUILT_BYTES {
            sqlx::raw_sql("VACUUM").execute(&self.pool).await?;
        }
        let query = sqlx::query_scalar("PRAGMA wal_checkpoint(TRUNCATE)");
        let was_busy: i64 = query.fetch_one(&self.pool).await?;
        if was_busy == 0 { Ok(()) } else { Err(StoreError::LogInUse) }
    }
}
