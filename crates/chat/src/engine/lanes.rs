//! Lets one piece of work at a time at each conversation, in the order of arrival.
//!
//! This only orders the work of one process. Between processes, the store's versions decide.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tokio::sync::{Mutex as Queue, OwnedMutexGuard};

use crate::ChatError;

const MAX_WAITING: usize = 256;

#[derive(Debug, Default)]
pub(super) struct Lanes(Mutex<Queues>);

/// Each lane that is in use, with how many are in it.
type Queues = HashMap<String, (Arc<Queue<()>>, usize)>;

/// A place in a lane, and once `enter` has returned it, the head of the lane.
#[derive(Debug)]
pub(super) struct Lane {
    lanes: Arc<Lanes>,
    name: String,
    _head: Option<OwnedMutexGuard<()>>,
}

impl Lanes {
    pub(super) async fn enter(self: &Arc<Self>, name: &str) -> Result<Lane, ChatError> {
        let (queue, is_full) = {
            let mut lanes = self.all();
            let (queue, length) = lanes.entry(name.to_owned()).or_default();
            *length += 1;
            (queue.clone(), *length > MAX_WAITING)
        };
        let mut lane = Lane { lanes: self.clone(), name: name.to_owned(), _head: None };
        if is_full {
            return Err(ChatError::Busy);
        }
        lane._head = Some(queue.lock_owned().await);
        Ok(lane)
    }

    pub(super) fn is_in_use(&self, name: &str) -> bool {
        self.all().contains_key(name)
    }

    fn all(&self) -> MutexGuard<'_, Queues> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Lane {
    fn drop(&mut self) {
        let mut lanes = self.lanes.all();
        match lanes.get_mut(&self.name) {
            Some((_, length @ 2..)) => *length -= 1,
            _ => drop(lanes.remove(&self.name)),
        }
    }
}
