//! The life of `serve`: answers requests, finishes what others left undone, and winds down.

use std::num::NonZeroU32;
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tackroom_chat::Engine;
use tokio::time::MissedTickBehavior;
use tokio_util::sync::CancellationToken;

use crate::{Listener, Log, Note, Token, api};

const RECOVERY_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub body_bytes: usize,
    /// From all callers together.
    pub requests_per_second: NonZeroU32,
    /// Of messages that a model must read, for each user and for each conversation.
    pub texts_per_minute: NonZeroU32,
    /// How long the turns under way may take once the service is asked to stop.
    pub grace: Duration,
}

#[expect(missing_debug_implementations, reason = "the log is a function")]
pub struct Service {
    pub engine: Engine,
    pub token: Token,
    pub limits: Limits,
    pub log: Log,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Every turn that had begun was finished.
    Drained,
    /// The grace ran out. Nothing that was answered is lost, and the next start finishes actions.
    CutShort,
}

impl Service {
    /// Serves until `stop` is cancelled.
    pub async fn run(self, listener: Listener, stop: CancellationToken) -> Ending {
        let drained = async {
            tokio::join!(listener.serve(api::router(&self), &stop), self.recover(&stop));
            self.engine.close().await;
        };
        let overdue = async {
            stop.cancelled().await;
            tokio::time::sleep(self.limits.grace).await;
        };
        tokio::select! {
            never = self.engine.store().report_outages(|news| (self.log)(Note::Database(news))) => match never {},
            () = drained => Ending::Drained,
            () = overdue => Ending::CutShort,
        }
    }

    /// Rounds overlap, so that one slow backend holds up no other conversation's recovery.
    async fn recover(&self, stop: &CancellationToken) {
        if matches!(self.engine.seems_moved().await, Ok(true)) {
            (self.log)(Note::SeemsMoved);
        }
        let (mut rounds, mut last_failure) = (FuturesUnordered::new(), None);
        let mut clock = tokio::time::interval(RECOVERY_INTERVAL);
        clock.set_missed_tick_behavior(MissedTickBehavior::Delay);
        // Without the database, a round cannot end.
        while !(stop.is_cancelled() && self.engine.store().is_away()) {
            tokio::select! {
                Some(_) = stop.run_until_cancelled(clock.tick()) => rounds.push(self.engine.recover()),
                () = stop.cancelled(), if !stop.is_cancelled() => {}
                Some(round) = rounds.next() => match round.map_err(|error| error.to_string()) {
                    Ok(0) => last_failure = None,
                    Ok(count) => (self.log)(Note::Recovered(count)),
                    Err(cause) if last_failure.as_ref() == Some(&cause) => {}
                    Err(cause) => (self.log)(Note::RecoveryFailed(last_failure.insert(cause))),
                },
                else => break,
            }
        }
    }
}
