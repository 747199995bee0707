//! Whoever waits for a run.

use std::sync::Arc;

use tackroom_flow::{INTERRUPTED, Observer};
use tackroom_tracker::Herald;
use tokio_util::sync::CancellationToken;

use crate::{Error, Result};

/// Is shown a run's events, and may interrupt it.
#[derive(Clone)]
pub struct Attendant {
    pub observer: Observer,
    /// For what is worth knowing and is no event of a run, such as that the tracker is busy.
    pub herald: Herald,
    pub interrupt: CancellationToken,
}

impl Attendant {
    pub(crate) fn absent() -> Self {
        let (observer, herald) = (Arc::new(|_: &_, _: &_| {}), Arc::new(drop));
        Self { observer, herald, interrupt: CancellationToken::new() }
    }

    pub(crate) async fn unless_interrupted<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        let done = self.interrupt.run_until_cancelled(Box::pin(work)).await;
        done.ok_or_else(|| Error::Unusable(INTERRUPTED.to_owned()))
    }
}

impl std::fmt::Debug for Attendant {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Attendant").finish_non_exhaustive()
    }
}
