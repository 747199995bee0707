//! Changes to conversations. Each holds only if made from the latest version, whoever else writes.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};

use jiff::Timestamp;
use sqlx::{AnyConnection, Row};
use tackroom_core::RunId;

use crate::cell::{Cell, cells};
use crate::insert::with_rows;
use crate::pool::Pool;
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

const LANDED: [&str; 2] = [
    "WITH later (id, run, version, state, unsettled, changed_us) AS (",
    ") SELECT id FROM conversations JOIN later USING (id, run, version, state, changed_us)",
];

const ENTRIES: [&str; 2] =
    ["INSERT INTO entries (conversation, version, message, answer, events)", ""];

/// Stores changes to different conversations in one transaction, and says of each whether it held.
pub(crate) async fn write(pool: &Pool, changes: &[&Advance]) -> Result<Vec<bool>> {
    let was_committed = &AtomicBool::new(false);
    let held = pool.transact(|mut transaction| async move {
        let (new, old): (Vec<&Advance>, Vec<_>) = changes.iter().partition(|it| it.version == 0);
        let mut held = matching(&mut transaction, CREATE, &new).await?;
        held.extend(matching(&mut transaction, UPDATE, &old).await?);

        let holding: Vec<_> = changes.iter().filter(|it| held.contains(&it.conversation)).collect();
        let entries: Vec<_> = holding.iter().filter_map(|change| change.entry_row()).collect();
        with_rows(&mut transaction, ENTRIES, &entries).await?;
        for change in holding {
            handovers::apply(&mut transaction, change).await?;
        }
        // After a commit that got no receipt, a change may have been overtaken by none but itself.
        if was_committed.swap(true, Ordering::Relaxed) {
            held.extend(matching(&mut transaction, LANDED, changes).await?);
        }
        transaction.commit().await?;
        Ok(held)
    });
    let held = held.await?;
    Ok(changes.iter().map(|change| held.contains(&change.conversation)).collect())
}

/// The ids that `sql` returns for the rows of `changes`.
async fn matching(
    within: &mut AnyConnection,
    sql: [&str; 2],
    changes: &[&Advance],
) -> Result<HashSet<String>> {
    let rows: Vec<_> = changes.iter().map(|change| change.row()).collect();
    with_rows(within, sql, &rows).await?.iter().map(|row| Ok(row.try_get(0)?)).collect()
}

impl Advance {
    fn row(&self) -> [Cell; 6] {
        cells![
            &self.conversation,
            &self.run,
            self.version + 1,
            &self.state,
            self.unsettled,
            self.at
        ]
    }

    fn entry_row(&self) -> Option<[Cell; 5]> {
        let Entry { message, answer, events } = self.entry.clone()?;
        Some(cells![&self.conversation, self.version + 1, message, answer, events])
    }
}
