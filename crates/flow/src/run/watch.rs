//! Stores what an attempt does as it does it, and stops it at a limit.

use std::time::Duration;

use tackroom_agent::Signal;
use tackroom_core::EventKind;
use tokio::sync::mpsc::Receiver;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::bounds::Bound;
use super::driver::Driver;
use super::error::Halt;
use crate::definition::Step;

/// How long a stopped agent gets to report what it spent.
const GRACE: Duration = Duration::from_secs(6);

/// The most working time that a crash can hide from the limits.
const TICK: Duration = Duration::from_secs(30);

/// Why we stopped an attempt.
#[derive(Debug)]
pub(super) enum Cause {
    Limit(Bound),
    Idle(Duration),
    Halt(Halt),
}

impl<'a> Driver<'a> {
    /// Waits for `work`, which reports on `signals` and ends early once `stop` is cancelled.
    /// Its result is missing if it did not end even then.
    pub(super) async fn watch<T>(
        &mut self,
        step: &'a Step,
        work: impl Future<Output = T>,
        signals: Receiver<Signal>,
        stop: &CancellationToken,
    ) -> (Option<T>, Option<Cause>) {
        let ended = CancellationToken::new();
        let work = async {
            let _ended = ended.drop_guard_ref();
            let overdue = async {
                stop.cancelled().await;
                sleep(GRACE).await;
            };
            tokio::select! {
                result = work => Some(result),
                () = overdue => None,
            }
        };
        let watched = tokio::join!(work, self.listen(step, signals, stop, &ended));
        // An agent that only calls a model starts no process, and may share its shell with others.
        if step.agent_work().is_none_or(|work| work.agent.needs_workspace()) {
            self.shell.settled().await;
        }
        watched
    }

    async fn listen(
        &mut self,
        step: &'a Step,
        mut signals: Receiver<Signal>,
        stop: &CancellationToken,
        ended: &CancellationToken,
    ) -> Option<Cause> {
        let idle = self.limits(Some(step)).idle();
        let allowed = self.bounds(Some(step)).time().map_or(Duration::MAX, |(_, left)| left);
        let tick = (allowed / 10).clamp(Duration::from_millis(100), TICK);
        let mut heard = Instant::now();
        let mut cause = None;
        let mut batch = Vec::new();
        loop {
            let left = self.bounds(Some(step)).time().map_or(tick, |(_, left)| left);
            let wake = left.min(tick.saturating_sub(self.run.journal.unrecorded()))
                + Duration::from_millis(1);
            let found = tokio::select! {
                biased;
                () = self.interrupt.cancelled(), if cause.is_none() => Some(Cause::Halt(Halt::interrupted())),
                1.. = signals.recv_many(&mut batch, usize::MAX) => {
                    let stored = self.take_in(step, batch.drain(..), tick).await;
                    heard = Instant::now();
                    stored.err().map(Cause::Halt)
                }
                () = ended.cancelled() => return cause,
                () = sleep_until(heard + idle), if cause.is_none() => Some(Cause::Idle(idle)),
                () = sleep(wake), if cause.is_none() => self.take_in(step, [].into_iter(), tick).await.err().map(Cause::Halt),
            };
            let limit = || {
                self.bounds(Some(step))
                    .passed(step.agent_work().is_some())
                    .cloned()
                    .map(Cause::Limit)
            };
            cause = cause.or(found).or_else(limit);
            if cause.is_some() {
                stop.cancel();
            }
        }
    }

    /// Stores a batch in one transaction, so that a tool's result and its snapshot land together.
    async fn take_in(
        &mut self,
        step: &'a Step,
        batch: impl Iterator<Item = Signal>,
        tick: Duration,
    ) -> Result<(), Halt> {
        let mut waiting = Vec::new();
        for signal in batch {
            match signal {
                Signal::Did(activity) => self.note(Some(step), EventKind::Agent(activity)),
                Signal::Alive => {}
                Signal::Flush { changed_files, done } => {
                    waiting.push(done);
                    if changed_files {
                        let tree = self.run.snapshot().await?;
                        if tree != self.state().tree {
                            self.note(Some(step), EventKind::Snapshot { tree });
                        }
                    }
                }
            }
        }
        if self.run.journal.unrecorded() >= tick {
            self.note(Some(step), EventKind::Tick);
        }
        self.run.journal.flush().await?;
        for done in waiting {
            done.send(()).ok();
        }
        Ok(())
    }
}
