//! Carries the replies that no caller is waiting for: in order, at least once, each under one key.

use std::collections::HashMap;
use std::sync::{MutexGuard, PoisonError};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Map, json};
use tackroom_core::Activity;
use tackroom_tool::{Call, Effect, Purpose};

use super::{Engine, Result};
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

    /// Sends replies until one is not taken, and counts those that were.
    async fn deliver(&self, conversation: &str) -> Result<usize> {
        let (_in_order, mut delivered) = (self.post.enter(conversation).await?, 0);
        while let Some(Stored { state, .. }) = Stored::read(&self.parts, conversation, None).await?
            && let Some(letter) = state.outbox.first().cloned()
        {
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
