//! The trace recorder: gathers events, and commits them with the state that they led to.

use std::time::Instant;

use serde_json::Value;
use tackroom_core::{Activity, Decision, Digest, Event, EventKind, RunId};
use tackroom_store::{Advance, Entry, HandoverChange};

use crate::error::Halt;
use crate::state::{Letter, State};
use crate::{Answer, ChatError, Parts, Role};

/// A conversation as it was read. At version 0 it does not exist yet.
#[derive(Debug)]
pub(crate) struct Stored {
    /// Tells it from an earlier one of the same id that was deleted.
    pub(crate) run: RunId,
    pub(crate) version: i64,
    pub(crate) state: State,
    /// The answer to the message that it was read for, if that came before.
    pub(crate) answer: Option<String>,
}

pub(crate) struct Recorder<'a> {
    parts: &'a Parts,
    pub(crate) conversation: &'a str,
    pub(crate) run: RunId,
    read_at: i64,
    version: i64,
    began: Instant,
    worked_before: u64,
    calls: u32,
    events: Vec<Event>,
    pub(crate) handover: Option<HandoverChange>,
}

impl Stored {
    /// Users and operators choose their ids apart from each other.
    pub(crate) fn user_key(message: &str) -> String {
        format!("user:{message}")
    }

    pub(crate) fn operator_key(handover: &str, reply: &str) -> String {
        format!("operator:{handover}:{reply}")
    }

    pub(crate) async fn read(
        parts: &Parts,
        conversation: &str,
        key: Option<&str>,
    ) -> Result<Option<Self>, ChatError> {
        let Some(row) = parts.store.conversation(&parts.realm.key(conversation), key).await? else {
            return Ok(None);
        };
        Ok(Some(Self {
            state: State::read(&row.state)?,
            run: row.run,
            version: row.version,
            answer: row.answer,
        }))
    }

    pub(crate) fn fresh(parts: &Parts) -> Self {
        Self { run: (parts.new_id)(), version: 0, state: State::new(), answer: None }
    }
}

impl<'a> Recorder<'a> {
    pub(crate) fn open(parts: &'a Parts, conversation: &'a str, stored: Stored) -> (Self, State) {
        let Stored { run, version, state, .. } = stored;
        let recorder = Self {
            parts,
            conversation,
            run,
            read_at: version,
            version,
            began: Instant::now(),
            worked_before: state.worked_ms,
            calls: 0,
            events: Vec::new(),
            handover: None,
        };
        (recorder, state)
    }

    pub(crate) fn has_committed(&self) -> bool {
        self.version > self.read_at
    }

    pub(crate) fn note(&mut self, decision: Decision) {
        self.record(EventKind::Decided(decision));
    }

    pub(crate) fn did(&mut self, activity: Activity) {
        self.record(EventKind::Agent(activity));
    }

    pub(super) fn did_once(&mut self, activity: Activity) {
        let kind = EventKind::Agent(activity);
        if self.events.iter().all(|event| event.kind != kind) {
            self.record(kind);
        }
    }

    /// Leaves a reply for the webhook, if there is one.
    pub(crate) fn post(
        &self,
        state: &mut State,
        id: &str,
        from: Role,
        text: &str,
        files: &[Value],
    ) {
        if self.parts.contracts.settings.webhook.is_some() {
            let key = self.key_of(&state.next_serial().to_string());
            let (id, text, files) = (id.to_owned(), text.to_owned(), files.to_vec());
            let written = (self.parts.clock)();
            state.outbox.push(Letter { id, key, from, text, files, written, has_failed: false });
        }
    }

    /// The idempotency key of something that is unique within the conversation.
    pub(super) fn key_of(&self, what: &str) -> String {
        let mut key =
            Digest::default().part(self.run.as_str()).part(self.conversation).part(what).finish();
        key.truncate(32);
        key
    }

    pub(super) fn next_call_id(&mut self) -> String {
        self.calls += 1;
        format!("call_{}_{}", self.read_at + 1, self.calls)
    }

    fn record(&mut self, mut kind: EventKind) {
        self.parts.redactor.event(&mut kind);
        self.events.push(Event {
            at: (self.parts.clock)(),
            worked_ms: self.worked_ms(),
            place: None,
            kind,
        });
    }

    fn worked_ms(&self) -> u64 {
        self.worked_before + self.began.elapsed().as_millis() as u64
    }

    pub(super) async fn commit_answer(
        &mut self,
        state: &mut State,
        message: &str,
        answer: &Answer,
    ) -> Result<(), Halt> {
        self.commit(state, Some((Stored::user_key(message), serde_json::to_string(answer)?))).await
    }

    /// Stores all of it or none, unless another process came first. `answered` is a message's key
    /// and what it is to get if it comes again.
    pub(crate) async fn commit(
        &mut self,
        state: &mut State,
        answered: Option<(String, String)>,
    ) -> Result<(), Halt> {
        state.worked_ms = self.worked_ms();
        let has_entry = answered.is_some() || !self.events.is_empty();
        let (message, answer) = answered.unzip();
        let change = Advance {
            conversation: self.parts.realm.key(self.conversation),
            run: self.run.clone(),
            version: self.version,
            state: serde_json::to_string(state)?,
            unsettled: state.is_unsettled(),
            at: (self.parts.clock)(),
            entry: has_entry.then_some(Entry {
                message,
                answer,
                events: serde_json::to_string(&self.events)?,
            }),
            handover: self.handover.take(),
        };
        if !self.parts.store.advance(change).await? {
            return Err(Halt::Overtaken);
        }
        self.version += 1;
        let events = std::mem::take(&mut self.events);
        self.parts.observer.iter().for_each(|observer| observer.0(self.conversation, &events));
        Ok(())
    }
}
