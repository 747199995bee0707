//! Stores what attempts do as they do it, and stops each at a limit.
//!
//! The work of several goes on at once, but only the driver's one loop touches the run.

use std::time::Duration;

use futures::FutureExt;
use futures::future::{BoxFuture, join_all, select_all};
use tackroom_agent::{Outcome, Signal, Sink};
use tackroom_core::EventKind;
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::attempt::Postponed;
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

/// An attempt's work, not yet begun, and our end of the line to it.
pub(super) struct Job<'a> {
    work: BoxFuture<'a, ()>,
    line: Line<'a>,
}

struct Line<'a> {
    step: &'a Step,
    signals: mpsc::Receiver<Signal>,
    /// Closed with nothing sent if the work did not end even when it was stopped.
    outcome: oneshot::Receiver<Outcome>,
    stop: CancellationToken,
    heard: Instant,
    cause: Option<Cause>,
}

enum News {
    Signals(Vec<Signal>),
    Ended(Option<Outcome>),
    Silence(Duration),
    /// Only time has passed.
    None,
}

impl<'a> Job<'a> {
    /// The work reports to the sink, and ends early once the token is cancelled.
    pub(super) fn new(
        step: &'a Step,
        work: impl FnOnce(Sink, CancellationToken) -> BoxFuture<'a, Outcome>,
    ) -> Self {
        let ((sink, signals), (ended, outcome)) = (Sink::new(), oneshot::channel());
        let stop = CancellationToken::new();
        let (work, stopped) = (work(sink, stop.clone()), stop.clone());
        let work = async move {
            let overdue = async {
                stopped.cancelled().await;
                sleep(GRACE).await;
            };
            tokio::select! {
                outcome = work => drop(ended.send(outcome)),
                () = overdue => {}
            }
        };
        let line = Line { step, signals, outcome, stop, heard: Instant::now(), cause: None };
        Self { work: work.boxed(), line }
    }
}

impl Line<'_> {
    async fn news(&mut self, idle: Duration) -> News {
        let mut batch = Vec::new();
        tokio::select! {
            biased;
            1.. = self.signals.recv_many(&mut batch, usize::MAX) => News::Signals(batch),
            outcome = &mut self.outcome => News::Ended(outcome.ok()),
            () = sleep_until(self.heard + idle), if self.cause.is_none() => News::Silence(idle),
        }
    }

    /// The first cause stands.
    fn stop(&mut self, cause: Cause) {
        self.cause.get_or_insert(cause);
        self.stop.cancel();
    }
}

impl<'a> Driver<'a> {
    /// Runs the jobs at the same time, and records the end of each as it comes.
    pub(super) async fn watch(
        &mut self,
        jobs: Vec<Job<'a>>,
    ) -> Vec<Result<Option<Postponed<'a>>, Halt>> {
        let (work, lines): (Vec<_>, _) = jobs.into_iter().map(|job| (job.work, job.line)).unzip();
        tokio::join!(join_all(work), self.listen(lines)).1
    }

    async fn listen(
        &mut self,
        mut lines: Vec<Line<'a>>,
    ) -> Vec<Result<Option<Postponed<'a>>, Halt>> {
        // An agent that only calls a model starts no process, and may share its shell with others.
        let starts_processes = (lines.iter())
            .any(|line| line.step.agent_work().is_none_or(|work| work.agent.needs_workspace()));
        let allowed = self.time_left(&lines).unwrap_or(Duration::MAX);
        let tick = (allowed / 10).clamp(Duration::from_millis(100), TICK);
        lines.iter_mut().for_each(|line| line.heard = Instant::now());
        let mut endings = Vec::new();
        while !lines.is_empty() {
            let (index, news) = self.next_news(&mut lines, tick).await;
            // It goes to the back, so that a talkative one holds up no other.
            let mut line = lines.remove(index);
            let stored = match news {
                News::Ended(outcome) => {
                    if lines.is_empty() && starts_processes {
                        self.shell.settled().await;
                    }
                    endings.push(self.end_attempt(line.step, outcome, line.cause).await);
                    continue;
                }
                News::Signals(batch) => {
                    let stored = self.take_in(line.step, batch, tick).await;
                    line.heard = Instant::now();
                    stored.map_err(Cause::Halt)
                }
                News::Silence(idle) => Err(Cause::Idle(idle)),
                News::None => self.take_in(line.step, Vec::new(), tick).await.map_err(Cause::Halt),
            };
            stored.unwrap_or_else(|cause| line.stop(cause));
            lines.push(line);
            lines.iter_mut().for_each(|line| self.stop_if_due(line));
        }
        endings
    }

    /// Waits until there is something to store or to look at, and says on which line.
    async fn next_news(&self, lines: &mut [Line<'a>], tick: Duration) -> (usize, News) {
        let is_going = lines.iter().any(|line| line.cause.is_none());
        let until_tick = tick.saturating_sub(self.run.journal.unrecorded());
        let wake = self.time_left(lines).unwrap_or(tick).min(until_tick) + Duration::from_millis(1);
        let all =
            lines.iter_mut().map(|line| line.news(self.limits(Some(line.step)).idle()).boxed());
        tokio::select! {
            biased;
            () = self.interrupt.cancelled(), if is_going => (0, News::None),
            (news, index, _) = select_all(all) => (index, news),
            () = sleep(wake), if is_going => (0, News::None),
        }
    }

    /// Until the first of those that are still going reaches a time limit.
    fn time_left(&self, lines: &[Line<'a>]) -> Option<Duration> {
        let going = lines.iter().filter(|line| line.cause.is_none());
        going.filter_map(|line| Some(self.bounds(Some(line.step)).time()?.1)).min()
    }

    fn stop_if_due(&self, line: &mut Line<'a>) {
        let bounds = self.bounds(Some(line.step));
        if self.interrupt.is_cancelled() {
            line.stop(Cause::Halt(Halt::interrupted()));
        } else if let Some(bound) = bounds.passed(line.step.agent_work().is_some()) {
            line.stop(Cause::Limit(bound.clone()));
        }
    }

    /// Stores a batch in one transaction, so that a tool's result and its snapshot land together.
    async fn take_in(
        &mut self,
        step: &'a Step,
        batch: Vec<Signal>,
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
