//! Keeps a run's state and its stored trace in step.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use tackroom_core::{Event, EventKind, Place, Redactor, RunId, Start};
use tackroom_store::{Lease, Store};

use super::RunError;
use super::travel::Outlet;
use crate::State;

/// Is told of each event once it is stored.
pub type Observer = Arc<dyn Fn(&RunId, &Event) + Send + Sync>;

/// What events are stamped and cleaned with, and who is told of them.
#[derive(Clone)]
pub struct Recorder {
    pub redactor: Redactor,
    pub clock: fn() -> Timestamp,
    pub observer: Observer,
}

impl std::fmt::Debug for Recorder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Recorder").finish_non_exhaustive()
    }
}

/// Events take effect on the state at once, as they are, and are stored in batches, redacted.
/// Whoever is about to cause a side effect calls [`Journal::flush`] first.
#[derive(Debug)]
pub struct Journal {
    recorder: Recorder,
    /// A trial has none: its trace is stored when it has ended, together with others.
    store: Option<(Store, Lease)>,
    outlet: Option<Outlet>,
    state: State,
    unstored: Vec<Event>,
    /// The working time at `since`. The monotonic clock ignores a sleeping machine.
    worked: Duration,
    since: Instant,
}

impl Journal {
    /// Stores a new run.
    pub async fn begin(
        store: Store,
        recorder: Recorder,
        start: Start,
        command_key: String,
    ) -> Result<Self, RunError> {
        let lease = Lease::first(start.run.clone(), command_key);
        let mut journal = Self::new(recorder, Some((store, lease)), State::new(start.clone()));
        journal.record(None, EventKind::RunStarted(Box::new(start))).await?;
        Ok(journal)
    }

    /// Goes on with a stored run, as the store gave it to its only writer.
    pub fn resume(
        store: Store,
        recorder: Recorder,
        run: &RunId,
        (lease, trace): (Lease, Vec<Event>),
    ) -> Result<Self, RunError> {
        Ok(Self::new(recorder, Some((store, lease)), State::of(run, &trace)?))
    }

    /// A new run whose events are kept for [`Self::into_trace`], and announced at once.
    pub(super) fn unstored(recorder: Recorder, start: Start) -> Self {
        let mut journal = Self::new(recorder, None, State::new(start.clone()));
        journal.note(None, EventKind::RunStarted(Box::new(start)));
        journal
    }

    fn new(recorder: Recorder, store: Option<(Store, Lease)>, state: State) -> Self {
        let worked = Duration::from_millis(state.used.worked_ms);
        let (unstored, since) = (Vec::new(), Instant::now());
        Self { recorder, store, outlet: None, state, unstored, worked, since }
    }

    pub(super) fn send_through(&mut self, outlet: Outlet) {
        self.outlet = Some(outlet);
    }

    pub(super) fn into_trace(self) -> Vec<Event> {
        self.unstored
    }

    pub fn state(&self) -> &State {
        &self.state
    }

    pub(super) fn redactor(&self) -> &Redactor {
        &self.recorder.redactor
    }

    pub(super) fn learn_secrets(&mut self, secrets: Vec<String>) {
        self.recorder.redactor = self.recorder.redactor.and(secrets);
    }

    pub(super) fn now(&self) -> Timestamp {
        (self.recorder.clock)()
    }

    /// The working time that has passed since the last event.
    pub(super) fn unrecorded(&self) -> Duration {
        (self.worked + self.since.elapsed())
            .saturating_sub(Duration::from_millis(self.state.used.worked_ms))
    }

    /// Leaves the time since the last event out of the working time.
    pub(super) fn discount_wait(&mut self) {
        (self.worked, self.since) =
            (Duration::from_millis(self.state.used.worked_ms), Instant::now());
    }

    pub(super) fn note(&mut self, place: Option<&Place>, kind: EventKind) {
        let worked_ms = (self.worked + self.since.elapsed()).as_millis() as u64;
        let mut event = Event { at: self.now(), worked_ms, place: place.cloned(), kind };
        self.state.apply(&event);
        self.recorder.redactor.event(&mut event.kind);
        if self.store.is_none() {
            (self.recorder.observer)(&self.state.start.run, &event);
        }
        self.unstored.push(event);
    }

    pub(super) async fn record(
        &mut self,
        place: Option<&Place>,
        kind: EventKind,
    ) -> Result<(), RunError> {
        self.note(place, kind);
        self.flush().await
    }

    pub(super) async fn flush(&mut self) -> Result<(), RunError> {
        let Some((store, lease)) = self.store.as_mut().filter(|_| !self.unstored.is_empty()) else {
            return Ok(());
        };
        if let Some(outlet) = &mut self.outlet {
            outlet.send(&self.unstored, &self.state, &self.recorder.redactor).await?;
        }
        let mut progress = self.state.progress();
        progress.reason = self.recorder.redactor.text(&progress.reason).into_owned();
        store.append(lease, &self.unstored, &progress).await?;
        self.unstored
            .drain(..)
            .for_each(|event| (self.recorder.observer)(&self.state.start.run, &event));
        Ok(())
    }

    /// The whole trace so far.
    pub(super) async fn trace(&mut self) -> Result<Vec<Event>, RunError> {
        self.flush().await?;
        match &self.store {
            Some((store, _)) => Ok(store.events(&self.state.start.run).await?),
            None => Ok(self.unstored.clone()),
        }
    }

    /// The state as any other process would read it: redacted, and as of the last flush.
    pub(super) async fn stored_state(&self) -> Result<State, RunError> {
        let run = &self.state.start.run;
        Ok(match &self.store {
            Some((store, _)) => State::of(run, &store.events(run).await?)?,
            None => State::of(run, &self.unstored)?,
        })
    }

    /// Undoes all but the first `keep` events.
    pub(super) async fn rewind(&mut self, keep: usize) -> Result<(), RunError> {
        self.record(None, EventKind::Rewound { keep }).await?;
        let trace = self.trace().await?;
        self.state = State::of(&self.state.start.run, &trace)?;
        Ok(())
    }
}
