//! A server on loopback that stands where a run's providers would.
//!
//! It holds no credentials: a caller sends its own, and they are passed on. It takes only model
//! calls, only at addresses that it gave out, and only until the run ends.

mod deck;
mod relay;
mod serve;

use std::io;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::serve::ListenerExt;
use tackroom_core::{CommitId, Place};
use tackroom_model::{Clients, Model};
use tokio::net::TcpListener;
use tokio_util::sync::{CancellationToken, DropGuard};

use deck::{Deck, Lane};

use crate::{Caller, Places, Recording, Replay};

/// Where replies come from.
#[derive(Debug)]
pub enum Source {
    Live,
    /// From the tape, for as long as the model would see what it saw then.
    Tape(Replay),
    /// The same for agents, but every judge is asked live.
    JudgedLive(Replay),
    /// From the tape, whatever the model would see.
    Rehearsal(Replay),
    /// As a rehearsal, but the tape's last reply is asked for live.
    LastLive(Replay),
}

#[derive(Debug)]
pub struct Gateway {
    tap: Tap,
    _closes: DropGuard,
}

impl Gateway {
    pub async fn open(source: Source, places: Places, clients: Arc<Clients>) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let token = uuid::Uuid::new_v4().simple().to_string();
        let address = format!("http://{}/{token}", listener.local_addr()?);
        let closed = CancellationToken::new();
        let deck = Arc::new(Deck::new(source, places, clients, token, closed.clone()));

        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let app = axum::Router::new().fallback(serve::serve).with_state(deck.clone());
        let server = axum::serve(listener, app);
        tokio::spawn(server.with_graceful_shutdown(closed.clone().cancelled_owned()).into_future());
        Ok(Self { tap: Tap { deck, address: address.into() }, _closes: closed.drop_guard() })
    }

    pub fn tap(&self) -> Tap {
        self.tap.clone()
    }

    pub async fn close(self) -> Recording {
        let deck = self.tap.deck.clone();
        drop(self);
        deck.finish().await
    }
}

/// What a run needs of its gateway. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Tap {
    deck: Arc<Deck>,
    address: Arc<str>,
}

impl Tap {
    pub fn via(&self, caller: Caller) -> Via {
        Via { tap: self.clone(), caller, is_used: Arc::default() }
    }

    /// Tells it of a commit that the run starts from or has made, whose id the model may be shown.
    pub fn commit(&self, id: &CommitId) {
        self.deck.commit(id);
    }

    /// Once the reply that the run is to stop at has come `to` this visit: what that says in words.
    pub fn last_words(&self, to: &Place) -> Option<String> {
        self.deck.last_words(to)
    }

    /// The ids of the tool calls in the replies before that one.
    pub fn earlier_calls(&self) -> &[String] {
        &self.deck.earlier_calls
    }
}

/// One caller's way through a gateway.
#[derive(Clone, Debug)]
pub struct Via {
    tap: Tap,
    caller: Caller,
    is_used: Arc<AtomicBool>,
}

impl Via {
    /// What a client that insists on a key is given in a replay.
    pub const NO_KEY: &str = "no-key-in-a-replay";

    /// Whether a provider may be called, so that the caller needs its key or login.
    pub fn is_live(&self) -> bool {
        self.tap.deck.is_live || self.is_a_live_judge()
    }

    /// The base URL to call in place of `provider`, by a program that might not do so.
    pub fn instead_of(&self, provider: &str) -> String {
        let (caller, is_used) = (self.caller.clone(), self.is_used.clone());
        let lane = self.tap.deck.open(Lane { provider: provider.to_owned(), caller, is_used });
        format!("{}/{lane}", self.tap.address)
    }

    /// The name of the subscription that claude is to run under, since its prompt and default model
    /// depend on that: the user's own, which a tape keeps, or in a replay the tape's.
    pub fn plan(&self, users: impl FnOnce() -> Option<String>) -> Option<String> {
        if self.is_a_live_judge() { users() } else { self.tap.deck.plan(users) }
    }

    /// The same model, asked through the gateway.
    pub fn model(&self, model: &Model) -> Model {
        self.is_used.store(true, Ordering::Relaxed);
        model.through(|provider| self.instead_of(provider), self.is_live())
    }

    fn is_a_live_judge(&self) -> bool {
        self.caller.is_judge && self.tap.deck.asks_judges
    }
}
