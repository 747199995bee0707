//! Reading and deleting conversations. What a state or an entry holds is the business of its writer.

use jiff::Timestamp;
use tackroom_core::RunId;

use crate::cell::{cells, query};
use crate::{Result, Store};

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
        let row = self.readers.all(sql, &cells![id, message]).await?.pop();
        Ok(row.map(|(run, version, state, answer): (String, _, _, _)| ConversationRow {
            run: RunId::new(run),
            version,
            state,
            answer,
        }))
    }

    /// The `events` of each entry, oldest first.
    pub async fn entries(&self, conversation: &str) -> Result<Vec<String>> {
        let sql = "SELECT events FROM entries WHERE conversation = $1 ORDER BY version";
        self.readers.column(sql, &cells![conversation]).await
    }

    /// The ids of those with work that has yet to be finished.
    pub async fn unsettled_conversations(&self) -> Result<Vec<String>> {
        let sql = "SELECT id FROM conversations WHERE unsettled = 1 ORDER BY id";
        self.readers.column(sql, &[]).await
    }

    /// The id, run and time of the last change of each, the latest first.
    pub async fn conversations(&self, limit: u32) -> Result<Vec<(String, RunId, Timestamp)>> {
        // No index: every turn would pay for it.
        let sql = "SELECT id, run, changed_us FROM conversations ORDER BY changed_us DESC LIMIT $1";
        let rows: Vec<(String, String, i64)> = self.readers.all(sql, &cells![limit]).await?;
        let read = |(id, run, at)| {
            (id, RunId::new(run), Timestamp::from_microsecond(at).unwrap_or_default())
        };
        Ok(rows.into_iter().map(read).collect())
    }

    /// Removes all that is stored of it, and says whether there was anything.
    pub async fn delete_conversation(&self, id: &str) -> Result<bool> {
        let was_there = self.pool.transact(|mut transaction| async move {
            // Holding its row first keeps a writer from adding an entry between the deletions.
            let hold = "UPDATE conversations SET version = version + 1 WHERE id = $1";
            if query(hold, &cells![id]).execute(&mut *transaction).await?.rows_affected() == 0 {
                return Ok(false);
            }
            for sql in [
                "DELETE FROM entries WHERE conversation = $1",
                "DELETE FROM handovers WHERE conversation = $1",
                "DELETE FROM conversations WHERE id = $1",
            ] {
                query(sql, &cells![id]).execute(&mut *transaction).await?;
            }
            transaction.commit().await?;
            Ok(true)
        });
        let was_there = was_there.await?;
        // Even if it was gone: whoever deleted it may have died before this.
        if !self.is_shared() {
            self.wipe_copies().await?;
        }
        Ok(was_there)
    }
}
