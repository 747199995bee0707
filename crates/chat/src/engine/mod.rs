//! The engine: all that can be asked about conversations, from any number of processes at once.
//!
//! A turn reads the state once and commits once, if nobody has committed in between. Otherwise it
//! is taken again: until its intent is committed, a turn has changed nothing.

mod desk;
mod lanes;
mod recovery;
mod webhook;

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use tackroom_core::{Digest, Event, Redactor, RunId};
use tackroom_store::Store;
use tokio::sync::watch;

use self::lanes::Lanes;
use crate::error::Halt;
use crate::message::{check_id, id_text};
use crate::turn::{Stored, Turn};
use crate::{
    Answer, Backend, ChatError, Contracts, History, Interpreter, Message, Outline, Standing,
    Utterance,
};

type Result<T, E = ChatError> = std::result::Result<T, E>;

/// What an engine is made of.
#[derive(Debug)]
pub struct Parts {
    pub contracts: Arc<Contracts>,
    pub interpreter: Arc<dyn Interpreter>,
    pub backend: Arc<dyn Backend>,
    pub store: Store,
    pub realm: Realm,
    pub redactor: Redactor,
    pub clock: fn() -> Timestamp,
    /// Each id must be new: idempotency keys are made from them.
    pub new_id: fn() -> RunId,
    pub observer: Option<Observer>,
}

/// Whose conversations they are. Engines that share a store see only those of their own realm.
#[derive(Clone, Debug)]
pub struct Realm(String);

/// A conversation at a glance.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Listed {
    pub conversation: String,
    pub changed: Timestamp,
    pub state: Standing,
}

/// Is told of a conversation's events once they are stored.
#[derive(Clone)]
pub struct Observer(pub Arc<Watching>);

type Watching = dyn Fn(&str, &[Event]) + Send + Sync;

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

impl Parts {
    /// With the system's clock, random ids, no observer, and no secrets but those of known shapes.
    pub fn new(
        name: &str,
        contracts: Contracts,
        interpreter: impl Interpreter + 'static,
        backend: impl Backend + 'static,
        store: Store,
    ) -> Self {
        Self {
            contracts: contracts.into(),
            interpreter: Arc::new(interpreter),
            backend: Arc::new(backend),
            store,
            realm: Realm::new(name),
            redactor: Redactor::default(),
            clock: Timestamp::now,
            new_id: || RunId::new(uuid::Uuid::new_v4().simple().to_string()),
            observer: None,
        }
    }
}

impl Realm {
    pub fn new(name: impl AsRef<[u8]>) -> Self {
        Self(format!("{}/", &Digest::of(name)[..8]))
    }

    /// What the store calls a conversation.
    pub(crate) fn key(&self, conversation: &str) -> String {
        [&self.0, conversation].concat()
    }

    fn own(&self, key: &str) -> Option<String> {
        key.strip_prefix(&self.0).map(str::to_owned)
    }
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

    pub async fn standing(&self, conversation: &str) -> Result<Standing> {
        Ok(existing(&self.parts, conversation, None).await?.state.standing())
    }

    /// The ones that changed last.
    pub async fn conversations(&self, limit: usize) -> Result<Vec<Listed>> {
        let all = self.parts.store.conversations(u32::MAX).await?.into_iter();
        let own = all.filter_map(|(key, _, changed)| Some((self.parts.realm.own(&key)?, changed)));
        let mut listed = Vec::new();
        for (conversation, changed) in own.take(limit) {
            // One that is damaged is listed all the same, so that it can be deleted.
            let state = self.standing(&conversation).await.unwrap_or_default();
            listed.push(Listed { conversation, changed, state });
        }
        Ok(listed)
    }

    /// Whether the store's latest conversations are all of other realms, as they are after a
    /// project that has no `chat.name` has moved.
    pub async fn seems_moved(&self) -> Result<bool> {
        let latest = self.parts.store.conversations(1000).await?;
        Ok(!latest.is_empty() && latest.iter().all(|(key, ..)| self.parts.realm.own(key).is_none()))
    }

    pub async fn history(&self, conversation: &str) -> Result<History> {
        let state = self.standing(conversation).await?;
        let messages = self.trace(conversation).await?.iter().filter_map(Utterance::of).collect();
        Ok(History { state, messages })
    }

    pub async fn trace(&self, conversation: &str) -> Result<Vec<Event>> {
        let mut trace = Vec::new();
        for entry in self.parts.store.entries(&self.parts.realm.key(conversation)).await? {
            trace.extend(serde_json::from_str::<Vec<Event>>(&entry)?);
        }
        if trace.is_empty() { Err(ChatError::no_conversation(conversation)) } else { Ok(trace) }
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
    let key = Stored::key(false, &message.id);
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

async fn existing(parts: &Parts, conversation: &str, key: Option<&str>) -> Result<Stored> {
    Stored::read(parts, conversation, key)
        .await?
        .ok_or_else(|| ChatError::no_conversation(conversation))
}

impl fmt::Debug for Observer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Observer")
    }
}
