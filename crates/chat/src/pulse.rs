//! How a process shows the others that it is still at work on a conversation.

use std::time::Duration;

use tackroom_store::Store;
use tokio::sync::oneshot;
use tokio::time::Instant;

/// A process that has been silent for this long in the middle of its work is taken for dead.
pub(crate) const LEASE: Duration = Duration::from_secs(3);
const INTERVAL: Duration = Duration::from_secs(1);

pub(crate) struct Pulse(oneshot::Receiver<()>);

impl Pulse {
    /// Gives `work` back, to be joined with a loop over [`Self::is_due`]. Side by side, a store that
    /// is slow to take a pulse cannot make a tool's answer come too late.
    pub(crate) fn during<T>(work: impl Future<Output = T>) -> (impl Future<Output = T>, Self) {
        let (working, done) = oneshot::channel();
        let work = async move {
            let _working = working;
            work.await
        };
        (work, Self(done))
    }

    /// Waits until it is time for the next, or says that the work is done.
    pub(crate) async fn is_due(&mut self) -> bool {
        tokio::time::timeout(INTERVAL, &mut self.0).await.is_err()
    }
}

/// `deadline`, or later if the store has just come back: nobody could show a pulse without it.
pub(crate) fn allowing_for_outage(store: &Store, deadline: Instant) -> Instant {
    store.regained().map_or(deadline, |regained| deadline.max(regained + LEASE))
}
