//! The queue of conversations that wait for a person.

use sqlx::{Any, Transaction};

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
        let rows = sqlx::query_as(sql).bind(queue).fetch_all(&self.readers).await?;
        Ok(rows.into_iter().map(read).collect())
    }

    pub async fn handover(&self, id: &str) -> Result<Option<HandoverRow>> {
        let sql = "SELECT id, conversation, body, released_us FROM handovers WHERE id = $1";
        Ok(sqlx::query_as(sql).bind(id).fetch_optional(&self.readers).await?.map(read))
    }
}

fn read((id, conversation, body, released_us): Columns) -> HandoverRow {
    HandoverRow { id, conversation, body, released: released_us.is_some() }
}

/// Makes the change to the queue that `advance` brings, if any.
pub(crate) async fn apply(within: &mut Transaction<'_, Any>, advance: &Advance) -> Result<()> {
    let query = match &advance.handover {
        None => return Ok(()),
        Some(HandoverChange::Open { id, queue, body }) => {
            let sql = "INSERT INTO handovers (id, queue, body, conversation, opened_us) \
                       VALUES ($1, $2, $3, $4, $5) ON CONFLICT (id) DO NOTHING";
            sqlx::query(sql).bind(id).bind(queue).bind(body)
        }
        Some(HandoverChange::Release { id }) => {
            let sql = "UPDATE handovers SET released_us = $3 \
                       WHERE id = $1 AND conversation = $2 AND released_us IS NULL";
            sqlx::query(sql).bind(id)
        }
    };
    let query = query.bind(&advance.conversation).bind(advance.at.as_microsecond());
    query.execute(&mut **within).await?;
    Ok(())
}
