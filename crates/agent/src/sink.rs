//! The channel on which an agent reports what it does, while it does it.

use tackroom_core::Activity;
use tokio::sync::{mpsc, oneshot};

/// How far an agent may run ahead of whoever stores its trace.
const BACKLOG: usize = 64;

#[derive(Debug)]
pub enum Signal {
    Did(Activity),
    /// Bytes are arriving, though nothing is complete yet. Resets the idle clock.
    Alive,
    /// Answer once all that came before is stored, after a snapshot if `changed_files`.
    Flush {
        changed_files: bool,
        done: oneshot::Sender<()>,
    },
}

/// The agent's end. If the other end has gone the run is stopping, so failed sends are ignored.
#[derive(Clone, Debug)]
pub struct Sink(mpsc::Sender<Signal>);

impl Sink {
    pub fn new() -> (Self, mpsc::Receiver<Signal>) {
        let (sender, receiver) = mpsc::channel(BACKLOG);
        (Self(sender), receiver)
    }

    pub async fn record(&self, activity: Activity) {
        self.0.send(Signal::Did(activity)).await.ok();
    }

    pub fn alive(&self) {
        self.0.try_send(Signal::Alive).ok();
    }

    /// Waits until all that was recorded is durable: intent must be, before its side effect starts.
    pub async fn flush(&self, changed_files: bool) {
        let (done, stored) = oneshot::channel();
        self.0.send(Signal::Flush { changed_files, done }).await.ok();
        stored.await.ok();
    }
}
