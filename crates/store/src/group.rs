//! Group commit: changes that arrive while the disk is busy share the next transaction and its sync.
//!
//! Nothing waits for company, so a lone change is as quick as it would be without this.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use tokio::sync::{mpsc, oneshot};

use crate::advance::write;
use crate::pool::Pool;
use crate::{Advance, Result, Store, StoreError};

/// Bounds how long a transaction keeps other writers waiting.
const MAX_GROUP: usize = 256;

type Waiting = (Advance, oneshot::Sender<Result<bool>>);

/// The way to the task that writes. It starts with the first change, and ends with the store.
#[derive(Debug, Default)]
pub(crate) struct Writer(OnceLock<mpsc::UnboundedSender<Waiting>>);

impl Store {
    /// Stores all of `change` durably, or nothing. False means that the conversation is no longer,
    /// or was never, at that run and version.
    pub async fn advance(&self, change: Advance) -> Result<bool> {
        let writer = self.writer.0.get_or_init(|| {
            let (sender, receiver) = mpsc::unbounded_channel();
            tokio::spawn(write_groups(self.pool.clone(), receiver));
            sender
        });
        let (tell, told) = oneshot::channel();
        let closed = || StoreError::from(sqlx::Error::PoolClosed);
        writer.send((change, tell)).map_err(|_| closed())?;
        told.await.map_err(|_| closed())?
    }
}

async fn write_groups(pool: Pool, mut arriving: mpsc::UnboundedReceiver<Waiting>) {
    let mut waiting = Vec::new();
    while arriving.recv_many(&mut waiting, MAX_GROUP).await > 0 {
        while !waiting.is_empty() {
            // One change a conversation, and in the order of their ids, so that two processes
            // take their locks on rows in the same order.
            let mut group = BTreeMap::new();
            for (change, tell) in std::mem::take(&mut waiting) {
                if group.contains_key(&change.conversation) {
                    waiting.push((change, tell));
                } else {
                    group.insert(change.conversation.clone(), (change, tell));
                }
            }
            commit(&pool, group.into_values().collect()).await;
        }
    }
}

async fn commit(pool: &Pool, group: Vec<Waiting>) {
    let changes: Vec<_> = group.iter().map(|(change, _)| change).collect();
    match write(pool, &changes).await {
        Ok(held) => {
            for ((_, tell), held) in group.into_iter().zip(held) {
                tell.send(Ok(held)).ok();
            }
        }
        // One change that breaks a constraint must not take the others with it.
        Err(error) if error.breaks_constraint() => {
            for (change, tell) in group {
                tell.send(write(pool, &[&change]).await.map(|held| held == [true])).ok();
            }
        }
        Err(error) => {
            let error = Arc::new(error);
            for (_, tell) in group {
                tell.send(Err(StoreError::Shared(error.clone()))).ok();
            }
        }
    }
}
