//! The queue of conversations that wait for a person.

use sqlx::AnyConnection;

use crate::cell::{cells, query};
use crate::{Advance, Cursor, Result, Store};

#[derive(Clone, Debug)]
pub enum HandoverChange {
    /// An id is opened only once, however often it is asked for.
    Open {
        id: String,
        queue: String,
        body: String,
    },
    Release {
        id: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct HandoverRow {
    pub id: String,
    pub conversation: String,
    pub body: String,
}

impl Store {
    /// The open ones of the conversations under `prefix`, in one queue or in all, oldest first.
    pub async fn handovers(
        &self,
        prefix: &str,
        queue: Option<&str>,
        after: Option<&Cursor>,
        limit: u32,
    ) -> Result<Vec<(Cursor, HandoverRow)>> {
        let sql = "SELECT opened_us, id, conversation, body FROM handovers \
                   WHERE released_us IS NULL AND substr(conversation, 1, length($1)) = $1 \
                   AND queue = COALESCE($2, queue) AND (opened_us, id) > ($3, $4) \
                   ORDER BY opened_us, id LIMIT $5";
        let (rank, id) = after.map_or((i64::MIN, ""), |after| (after.rank, &after.id));
        let rows = self.readers.all(sql, &cells![prefix, queue, rank, id, limit]).await?;
        let read = |(rank, id, conversation, body): (_, String, _, _)| {
            (Cursor { rank, id: id.clone() }, HandoverRow { id, conversation, body })
        };
        Ok(rows.into_iter().map(read).collect())
    }

    /// The conversation of a handover, open or released.
    pub async fn handed_over(&self, handover: &str) -> Result<Option<String>> {
        let sql = "SELECT conversation FROM handovers WHERE id = $1";
        Ok(self.readers.column(sql, &cells![handover]).await?.pop())
    }
}

/// Makes the change to the queue that `advance` brings, if any.
pub(crate) async fn apply(within: &mut AnyConnection, advance: &Advance) -> Result<()> {
    let Advance { conversation, at, .. } = advance;
    let query = match &advance.handover {
        None => return Ok(()),
        Some(HandoverChange::Open { id, queue, body }) => query(
            "INSERT INTO handovers (id, queue, body, conversation, opened_us) \
             VALUES ($1, $2, $3, $4, $5) ON CONFLICT (id) DO NOTHING",
            &cells![id, queue, body, conversation, *at],
        ),
        Some(HandoverChange::Release { id }) => query(
            "UPDATE handovers SET released_us = $3 \
             WHERE id = $1 AND conversation = $2 AND released_us IS NULL",
            &cells![id, conversation, *at],
        ),
    };
    query.execute(within).await?;
    Ok(())
}
