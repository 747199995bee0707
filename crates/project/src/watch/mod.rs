//! `watch`: works through a tracker's ready issues, a few at a time.
//!
//! `queue` says which issue is next, and `purse` what may still be spent.

mod purse;
mod queue;
mod tally;

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures::stream::FuturesUnordered;
use futures::{Stream, StreamExt};
use tackroom_core::{Diagnostic, Event, RunId, Status};
use tackroom_flow::{Report, Standing};
use tackroom_host::{Lock, LockError};
use tackroom_tracker::Ready;
use tokio_util::sync::CancellationToken;

use self::purse::Purse;
use self::queue::{Job, Queue};
pub use self::tally::{Ending, Handled, Tally};
use crate::backlog::Dockets;
use crate::{Attendant, Error, Order, Result, Runs};

/// So many errors in a row lie with the machine, and more issues would only be spoilt.
const MAX_ERRORS_IN_A_ROW: usize = 3;

/// What `tackroom watch` is asked to do.
#[derive(Debug)]
pub struct WatchOrder {
    pub flow: String,
    pub agent: Option<String>,
    /// How many issues at a time.
    pub jobs: usize,
    pub max_cost_usd: Option<f64>,
    /// Forget what was spent before a restart.
    pub fresh: bool,
    /// How often to ask for new issues. Without it, the watch ends when none can be started.
    pub every: Option<Duration>,
}

/// Whoever keeps a watch: is told how it goes, and may interrupt it.
#[derive(Clone)]
pub struct Lookout {
    pub observer: Arc<dyn Fn(Sighting<'_>) + Send + Sync>,
    pub interrupt: CancellationToken,
}

impl std::fmt::Debug for Lookout {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Lookout").finish_non_exhaustive()
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Sighting<'a> {
    Event {
        issue: &'a str,
        run: &'a RunId,
        event: &'a Event,
    },
    Handled(&'a Handled),
    Note {
        issue: Option<&'a str>,
        text: &'a str,
    },
    /// Nothing is running. These are ready, but blocked.
    Idle(&'a [Ready]),
}

impl Lookout {
    fn note(&self, text: &str) {
        (self.observer)(Sighting::Note { issue: None, text });
    }

    fn attendant(&self, issue: Option<&str>, purse: &Purse, stop: &CancellationToken) -> Attendant {
        let issue = issue.map(str::to_owned);
        let (told, about, purse) = (self.observer.clone(), issue.clone(), purse.clone());
        let observer = Arc::new(move |run: &RunId, event: &Event| {
            event.kind.spend().into_iter().for_each(|spend| purse.pay(spend.cost));
            told(Sighting::Event { issue: about.as_deref().unwrap_or_default(), run, event });
        });
        let told = self.observer.clone();
        let herald = Arc::new(move |text: String| {
            told(Sighting::Note { issue: issue.as_deref(), text: &text });
        });
        Attendant { observer, herald, interrupt: stop.child_token() }
    }
}

impl Runs {
    /// Nobody is there to tidy, so a run that is done is cleaned.
    async fn run_and_clean(&self, order: &Order, attendant: &Attendant) -> Result<Report> {
        let report = self.run(order, attendant).await?;
        if report.status == Standing::Stopped(Status::Done) {
            self.clean(vec![report.run.clone()]).await;
        }
        Ok(report)
    }

    /// Each issue goes as `run --issue` would take it, here or on the command's cluster.
    pub async fn watch(&self, order: &WatchOrder, lookout: &Lookout) -> Result<Tally> {
        let repository = self.repository_here().await?;
        let folder = Dockets::of(&self.home, repository.root()).watch_folder();
        let _lock = Lock::acquire(&folder).await.map_err(|error| match error {
            LockError::Held { pid } => {
                Diagnostic::new(format!("process {pid} watches this checkout"))
                    .help("one watch is enough: give it more `--jobs`")
                    .into()
            }
            other => Error::Unusable(other.to_string()),
        })?;
        let stop = lookout.interrupt.child_token();
        let purse = Purse::open(&folder, order, stop.clone())?;
        let clerk = lookout.attendant(None, &purse, &stop);
        let mut queue = Queue::open(self, repository, order, clerk).await?;
        purse.carried_over().into_iter().for_each(|text| lookout.note(&text));

        let start = |Job { issue, title, order }| {
            let attendant = lookout.attendant(Some(&issue), &purse, &stop);
            Box::pin(async move {
                Handled::new(issue, title, self.run_and_clean(&order, &attendant).await)
            })
        };
        let (mut running, mut issues) = (FuturesUnordered::new(), Vec::new());
        let (mut ending, mut was_idle) = (None, None);
        loop {
            let mut ended = Vec::new();
            ending = ending.or_else(|| why_stop(lookout, &purse, &issues));
            let mut trouble = None;
            if ending.is_none() && running.len() < order.jobs {
                let survey = stop.run_until_cancelled(queue.survey());
                trouble = alongside(&mut running, &mut ended, survey).await.flatten();
                let may_start = why_stop(lookout, &purse, &issues).is_none() && ended.is_empty();
                let room = if may_start { order.jobs - running.len() } else { 0 };
                running.extend(std::iter::from_fn(|| queue.next()).take(room).map(start));
            }
            if ended.is_empty() {
                if running.is_empty() {
                    ending = ending.or_else(|| why_stop(lookout, &purse, &issues));
                    if ending.is_some() || order.every.is_none() {
                        ending = ending.or(trouble.map(Ending::Trouble));
                        break;
                    }
                    if was_idle.replace(queue.blocked().to_vec()).as_deref()
                        != Some(queue.blocked())
                    {
                        (lookout.observer)(Sighting::Idle(queue.blocked()));
                    }
                }
                tokio::select! {
                    Some(handled) = running.next() => ended.push(handled),
                    () = tokio::time::sleep(order.every.unwrap_or_default()), if order.every.is_some() => queue.forgive(),
                    () = stop.cancelled(), if running.is_empty() => {}
                }
            }
            for handled in ended {
                queue.settle(&handled);
                if handled.still_waits(&issues) {
                    continue;
                }
                (lookout.observer)(Sighting::Handled(&handled));
                issues.push(handled);
                was_idle = None;
            }
        }
        let ending = ending.unwrap_or(Ending::Drained);
        if ending == Ending::Drained {
            purse.close()?;
        }
        Ok(Tally::new(issues, ending, purse.spent(), queue.blocked()))
    }
}

fn why_stop(lookout: &Lookout, purse: &Purse, issues: &[Handled]) -> Option<Ending> {
    let errors = (tally::errors_in_a_row(issues) >= MAX_ERRORS_IN_A_ROW).then(|| {
        Ending::Trouble(format!("{MAX_ERRORS_IN_A_ROW} issues in a row ended in an error"))
    });
    lookout.interrupt.is_cancelled().then_some(Ending::Interrupted).or(purse.ending()).or(errors)
}

/// Awaits `work` while the runs go on, since a tracker may keep us waiting for an hour.
async fn alongside<T, S: Stream + Unpin>(
    running: &mut S,
    ended: &mut Vec<S::Item>,
    work: impl Future<Output = T>,
) -> T {
    let mut work = pin!(work);
    loop {
        tokio::select! {
            done = &mut work => return done,
            Some(item) = running.next() => ended.push(item),
        }
    }
}
