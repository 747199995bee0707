//! Carries the replies that no caller is waiting for: in order, at least once, each under one key,
//! and by one process at a time.

use std::collections::HashMap;
use std::sync::{MutexGuard, PoisonError};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Map, json};
use tackroom_core::Activity;
use tackroom_tool::{Call, Effect, Purpose};
use tokio::time::Instant;

use super::{Engine, Result};
use crate::pulse::{LEASE, Pulse, allowing_for_outage};
use crate::state::{Letter, State};
use crate::turn::Stored;

const LONGEST_WAIT: SignedDuration = SignedDuration::from_mins(5);
const GIVE_UP_AFTER: SignedDuration = SignedDuration::from_hours(24);

impl Engine {
    /// What fails here is left for [`Engine::recover`].
    pub(super) fn deliver_soon(&self, conversation: String) {
        let (engine, working) = (self.clone(), self.working.subscribe());
        tokio::spawn(async move {
            engine.deliver(&conversation).await.ok();
            drop(working);
        });
    }

    pub(super) async fn deliver_if_due(&self, conversation: &str) -> Result<usize> {
        let now = (self.parts.clock)();
        self.retries().retain(|_, due| *due > now);
        if self.retries().contains_key(conversation) {
            Ok(0)
        } else {
            self.deliver(conversation).await
        }
    }

    /// Empties the outbox as far as the webhook lets it, unless another process is at that.
    async fn deliver(&self, conversation: &str) -> Result<usize> {
        let _in_order = self.post.enter(conversation).await?;
        if self.next_letter(conversation).await?.is_none() {
            return Ok(0);
        }
        let (store, key) = (&self.parts.store, self.parts.realm.key(conversation));
        let courier = (self.parts.new_id)();
        let claim = |time| store.claim_deliveries(&key, courier.as_str(), time);
        tokio::time::sleep_until(allowing_for_outage(store, Instant::now())).await;
        if !claim(LEASE).await? {
            return Ok(0);
        }
        let (send, mut pulse) = Pulse::during(self.send_letters(conversation));
        let hold = async {
            while pulse.is_due().await {
                claim(LEASE).await.ok();
            }
        };
        let (delivered, ()) = tokio::join!(send, hold);
        claim(Duration::ZERO).await?;
        delivered
    }

    async fn next_letter(&self, conversation: &str) -> Result<Option<(Letter, State)>> {
        let stored = Stored::read(&self.parts, conversation, None).await?;
        Ok(stored.and_then(|Stored { state, .. }| Some((state.outbox.first()?.clone(), state))))
    }

    /// Sends replies until one is not taken, and counts those that were.
    async fn send_letters(&self, conversation: &str) -> Result<usize> {
        let mut delivered = 0;
        while let Some((letter, state)) = self.next_letter(conversation).await? {
            let trouble = self.hand_in(conversation, &state, &letter).await.err();
            let now = (self.parts.clock)();
            let age = now.duration_since(letter.written);
            let will_retry = trouble.is_some() && age < GIVE_UP_AFTER;
            delivered += usize::from(trouble.is_none());
            if !(will_retry && letter.has_failed) {
                self.settle_letter(conversation, letter, trouble, will_retry).await?;
            }
            if will_retry {
                self.retries().insert(conversation.to_owned(), now + LONGEST_WAIT.min(age / 4));
                break;
            }
        }
        Ok(delivered)
    }

    /// Takes a letter out of the outbox, or marks it as having failed. Any trouble goes into the trace.
    async fn settle_letter(
        &self,
        conversation: &str,
        letter: Letter,
        trouble: Option<String>,
        will_retry: bool,
    ) -> Result<()> {
        self.amend(conversation, None, move |recorder, state| {
            let Some(place) = state.outbox.iter().position(|it| it.key == letter.key) else {
                return Ok(false);
            };
            state.outbox[place].has_failed = true;
            if !will_retry {
                state.outbox.remove(place);
            }
            if let Some(why) = &trouble {
                let fate = if will_retry { "will be sent again" } else { "is given up on" };
                let text = format!(
                    "the webhook did not take the reply `{}`, which {fate}: {why}",
                    letter.id
                );
                recorder.did(Activity::Notice { text });
            }
            Ok(true)
        })
        .await
    }

    async fn hand_in(
        &self,
        conversation: &str,
        state: &State,
        letter: &Letter,
    ) -> Result<(), String> {
        let tool =
            self.parts.contracts.settings.webhook.as_ref().ok_or("there is no webhook any more")?;
        let mut message = json!({ "id": letter.id, "from": letter.from, "text": letter.text });
        if !letter.files.is_empty() {
            message["files"] = letter.files.clone().into();
        }
        let body = [
            ("conversation", conversation.into()),
            ("user", state.user.clone()),
            ("message", message),
        ];
        let arguments = Map::from_iter(body.map(|(name, value)| (name.to_owned(), value)));
        let purpose = Purpose::Act { key: &letter.key, again: false };
        let outcome = self
            .parts
            .backend
            .call(tool, Call { arguments: &arguments, user: &state.user, conversation, purpose })
            .await;
        if outcome.effect == Effect::Done { Ok(()) } else { Err(outcome.detail) }
    }

    fn retries(&self) -> MutexGuard<'_, HashMap<String, Timestamp>> {
        self.retries.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
