//! The queue of conversations that wait for a person.

use sqlx::AnyConnection;

use crate::cell::{cells, query};
use crate::{Advance, Result, Store};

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
    pub released: bool,
}

type Columns = (String, String, String, Option<i64>);

impl Store {
    /// The open ones of one queue or of all, oldest first.
    pub async fn handovers(&self, queue: Option<&str>) -> Result<Vec<HandoverRow>> {
        let sql = "SELECT id, conversation, body, released_us FROM handovers \
                   WHERE released_us IS NULL AND queue = COALESCE($1, queue) ORDER BY opened_us, id";
        let rows = self.readers.all(sql, &cells![queue]).await?;
        Ok(rows.into_iter().map(read).collect())
    }

    pub async fn handover(&self, id: &str) -> Result<Option<HandoverRow>> {
        let sql = "SELECT id, conversation, body, released_us FROM handovers WHERE id = $1";
        Ok(self.readers.all(sql, &cells![id]).await?.pop().map(read))
    }
}

fn read((id, conversation, body, released_us): Columns) -> HandoverRow {
    HandoverRow { id, conversation, body, released: released_us.is_some() }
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
