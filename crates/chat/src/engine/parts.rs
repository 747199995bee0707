//! What an engine is made of, and whose conversations it holds.

use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use tackroom_core::{Digest, Event, Redactor, RunId};
use tackroom_store::Store;

use crate::{Backend, Contracts, Interpreter};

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

/// Is told of a conversation's events once they are stored.
#[derive(Clone)]
pub struct Observer(pub Arc<Watching>);

type Watching = dyn Fn(&str, &[Event]) + Send + Sync;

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

    /// What all its keys begin with.
    pub(super) fn prefix(&self) -> &str {
        &self.0
    }

    /// The conversation that the store calls `key`, if it is of this realm.
    pub(super) fn own(&self, key: &str) -> Option<String> {
        key.strip_prefix(&self.0).map(str::to_owned)
    }
}

impl fmt::Debug for Observer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Observer")
    }
}
