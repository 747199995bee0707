//! Changes to conversations. Each holds only if made from the latest version, whoever else writes.

use std::collections::HashSet;

use jiff::Timestamp;
use sqlx::{AnyPool, Row};
use tackroom_core::RunId;

use crate::insert::{Cell, insert, with_rows};
use crate::{HandoverChange, Result, handovers};

/// One step of one conversation.
#[derive(Clone, Debug)]
pub struct Advance {
    pub conversation: String,
    pub run: RunId,
    /// The version that was read, or 0 for a new conversation. The next one is stored.
    pub version: i64,
    pub state: String,
    /// Whether the state holds work that another process should finish if this one dies.
    pub unsettled: bool,
    pub at: Timestamp,
    pub entry: Option<Entry>,
    pub handover: Option<HandoverChange>,
}

#[derive(Clone, Debug)]
pub struct Entry {
    /// The id of the message that `answer` answers. A conversation has each only once.
    pub message: Option<String>,
    pub answer: Option<String>,
    pub events: String,
}

const CREATE: [&str; 2] = [
    "INSERT INTO conversations (id, run, version, state, unsettled, changed_us)",
    "ON CONFLICT (id) DO NOTHING RETURNING id",
];

const UPDATE: [&str; 2] = [
    "WITH later (id, run, version, state, unsettled, changed_us) AS (",
    ") UPDATE conversations SET version = later.version, state = later.state, \
       unsettled = later.unsettled, changed_us = later.changed_us FROM later \
     WHERE conversations.id = later.id AND conversations.run = later.run \
       AND conversations.version = later.version - 1 RETURNING conversations.id",
];

const ENTRIES: &str = "entries (conversation, version, message, answer, events)";

/// Stores changes to different conversations in one transaction, and says of each whether it held.
pub(crate) async fn write(pool: &AnyPool, changes: &[&Advance]) -> Result<Vec<bool>> {
    let mut transaction = pool.begin().await?;
    let mut held = HashSet::<String>::new();
    for (sql, is_new) in [(CREATE, true), (UPDATE, false)] {
        let some = changes.iter().filter(|change| (change.version == 0) == is_new);
        let rows = some.map(|change| change.row()).collect();
        for returned in with_rows(&mut transaction, sql, rows).await? {
            held.insert(returned.try_get(0)?);
        }
    }
    let holding = || changes.iter().filter(|change| held.contains(&change.conversation));
    let entries = holding().filter_map(|change| change.entry_row()).collect();
    insert(&mut transaction, ENTRIES, entries).await?;
    for change in changes {
        if held.contains(&change.conversation) {
            handovers::apply(&mut transaction, change).await?;
        }
    }
    transaction.commit().await?;
    Ok(changes.iter().map(|change| held.contains(&change.conversation)).collect())
}

impl Advance {
    fn row(&self) -> [Cell; 6] {
        [
            Cell::text(&self.conversation),
            Cell::text(self.run.as_str()),
            Cell::Integer(self.version + 1),
            Cell::text(&self.state),
            Cell::Integer(self.unsettled.into()),
            Cell::Integer(self.at.as_microsecond()),
        ]
    }

    fn entry_row(&self) -> Option<[Cell; 5]> {
        let Entry { message, answer, events } = self.entry.clone()?;
        Some([
            Cell::text(&self.conversation),
            Cell::Integer(self.version + 1),
            Cell::Text(message),
            Cell::Text(answer),
            Cell::text(events),
        ])
    }
}
