//! What an engine is made of.

use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use tackroom_core::{Event, Redactor, RunId};
use tackroom_store::Store;

use crate::{Backend, Contracts, Interpreter, Realm};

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

impl fmt::Debug for Observer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Observer")
    }
}
