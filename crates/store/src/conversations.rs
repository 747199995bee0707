//! Reading and deleting conversations. What a state or an entry holds is the business of its writer.

use std::time::Duration;

use tackroom_core::RunId;

use crate::cell::{cells, query};
use crate::{Cursor, Result, Store};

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

    /// The version and `events` of the latest entries up to version `last`, newest first.
    pub async fn entries(&self, id: &str, last: i64, limit: u32) -> Result<Vec<(i64, String)>> {
        let sql = "SELECT version, events FROM entries WHERE conversation = $1 AND version <= $2 \
                   ORDER BY version DESC LIMIT $3";
        self.readers.all(sql, &cells![id, last, limit]).await
    }

    /// The id and version of those under `prefix` with work that has yet to be finished.
    pub async fn unsettled_conversations(&self, prefix: &str) -> Result<Vec<(String, i64)>> {
        let sql = "SELECT id, version FROM conversations \
                   WHERE unsettled = 1 AND substr(id, 1, length($1)) = $1 ORDER BY id";
        self.readers.all(sql, &cells![prefix]).await
    }

    /// The state of each under `prefix`, the last changed first. The rank of a cursor is that time.
    pub async fn conversations(
        &self,
        prefix: &str,
        after: Option<&Cursor>,
        limit: u32,
    ) -> Result<Vec<(Cursor, String)>> {
        // No index: every turn would pay for it.
        let sql = "SELECT changed_us, id, state FROM conversations \
                   WHERE substr(id, 1, length($1)) = $1 AND (changed_us, id) < ($2, $3) \
                   ORDER BY changed_us DESC, id DESC LIMIT $4";
        let (rank, id) = after.map_or((i64::MAX, ""), |after| (after.rank, &after.id));
        let rows = self.readers.all(sql, &cells![prefix, rank, id, limit]).await?;
        Ok(rows.into_iter().map(|(rank, id, state)| (Cursor { rank, id }, state)).collect())
    }

    /// Makes `courier` the only one to deliver a conversation's replies for `time` from now, unless
    /// another still is. No time at all gives that up.
    pub async fn claim_deliveries(&self, id: &str, courier: &str, time: Duration) -> Result<bool> {
        let sql = format!(
            "UPDATE conversations SET courier = $2, courier_until_us = {now} + $3 WHERE id = $1 \
             AND (courier IS NULL OR courier = $2 OR courier_until_us <= {now}) RETURNING id",
            now = self.now()
        );
        let claimed = self.pool.rows(&sql, &cells![id, courier, time.as_micros() as i64]).await?;
        Ok(!claimed.is_empty())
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
