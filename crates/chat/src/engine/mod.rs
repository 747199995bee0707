//! The engine: all that can be asked about conversations, from any number of processes at once.
//!
//! A turn reads the state once and commits once, if nobody has committed in between. Otherwise it
//! is taken again: until its intent is committed, a turn has changed nothing.

mod desk;
mod lanes;
mod parts;
mod realm;
mod records;
mod recovery;
mod webhook;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use tackroom_store::Store;
use tokio::sync::watch;

use self::lanes::Lanes;
pub use self::parts::{Observer, Parts};
pub use self::realm::Realm;
use crate::error::Halt;
use crate::message::{check_id, id_text};
use crate::turn::{Stored, Turn};
use crate::{Answer, ChatError, Message, Outline};

type Result<T, E = ChatError> = std::result::Result<T, E>;

/// Cheap to clone.
#[derive(Clone, Debug)]
pub struct Engine {
    parts: Arc<Parts>,
    lanes: Arc<Lanes>,
    /// Orders the deliveries to the webhook, which may itself send the conversation a message.
    post: Arc<Lanes>,
    /// When to try again, for each conversation whose reply the webhook did not take.
    retries: Arc<Mutex<HashMap<String, Timestamp>>>,
    /// Each piece of work under way holds a receiver.
    working: watch::Sender<()>,
}

impl Engine {
    pub fn new(parts: Parts) -> Self {
        Self {
            parts: parts.into(),
            lanes: Arc::default(),
            post: Arc::default(),
            retries: Arc::default(),
            working: watch::Sender::new(()),
        }
    }

    /// Answers once the turn is durable. A turn that has begun goes on if this future is dropped.
    pub async fn send(&self, conversation: &str, mut message: Message) -> Result<Answer> {
        message.check()?;
        let arrived = (self.parts.clock)();
        if let Some(name) =
            message.start.as_ref().filter(|name| self.parts.contracts.get(name).is_none())
        {
            let known = self.parts.contracts.names().collect::<Vec<_>>().join(", ");
            return Err(ChatError::Invalid(format!(
                "there is no use case `{name}`; there are: {known}"
            )));
        }
        let attached = message.attachments.iter_mut().map(|file| &mut file.text);
        for text in attached.chain([&mut message.text]).flatten() {
            *text = self.parts.redactor.text(text).into_owned();
        }
        self.alone(conversation, |parts, conversation| async move {
            answer(&parts, &conversation, &message, arrived).await
        })
        .await
    }

    /// Deletes its state, messages, trace and handovers. An action under way is finished first.
    pub async fn delete(&self, conversation: &str) -> Result<()> {
        self.alone(conversation, |parts, conversation| async move {
            match recovery::settled(&parts, &conversation, None).await {
                Ok(_) | Err(ChatError::Damaged(_)) => {}
                Err(error) => return Err(error),
            }
            let was_there =
                parts.store.delete_conversation(&parts.realm.key(&conversation)).await?;
            if was_there { Ok(()) } else { Err(ChatError::no_conversation(&conversation)) }
        })
        .await
    }

    pub fn use_cases(&self) -> Vec<Outline> {
        self.parts.contracts.outlines()
    }

    pub fn store(&self) -> &Store {
        &self.parts.store
    }

    /// Waits for the work under way, and closes the store.
    pub async fn close(&self) {
        self.working.closed().await;
        self.parts.store.close().await;
    }

    /// Does `work` when it is the conversation's turn, in a task that no caller can cancel.
    async fn alone<T, F>(
        &self,
        conversation: &str,
        work: impl FnOnce(Arc<Parts>, String) -> F,
    ) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        check_id("a conversation's id", conversation)?;
        let held = (self.working.subscribe(), self.lanes.enter(conversation).await?);
        let work = Box::pin(work(self.parts.clone(), conversation.to_owned()));
        let done = tokio::spawn(async move {
            let _held = held;
            work.await
        });
        done.await.map_err(|error| ChatError::Damaged(error.to_string()))?
    }
}

async fn answer(
    parts: &Parts,
    conversation: &str,
    message: &Message,
    arrived: Timestamp,
) -> Result<Answer> {
    let key = Stored::user_key(&message.id);
    // The conversation in which this message has led to an intent.
    let mut acted_in = None;
    loop {
        let stored = recovery::settled(parts, conversation, Some(&key)).await?;
        if acted_in.is_some() && acted_in.as_ref() != stored.as_ref().map(|stored| &stored.run) {
            return Err(ChatError::NotFound(
                "the conversation was deleted during this turn".to_owned(),
            ));
        }
        if let (Some(stored), Some(user)) = (&stored, &message.user)
            && user.get("id").and_then(id_text) != id_text(&stored.state.user["id"])
        {
            return Err(ChatError::Forbidden);
        }
        let stored = stored.unwrap_or_else(|| Stored::fresh(parts));
        if let Some(answer) = &stored.answer {
            return Ok(serde_json::from_str(answer)?);
        }
        let run = stored.run.clone();
        let mut turn = Turn::new(parts, conversation, stored);
        match turn.take(message, arrived).await {
            Ok(answer) => return Ok(answer),
            Err(Halt::Failed(error)) => return Err(error),
            Err(Halt::Overtaken) => acted_in = turn.has_committed().then_some(run),
        }
    }
}
