//! What a gateway knows: its lanes, the tape that it plays, and all that has passed through it.

use std::collections::{BTreeSet, HashSet};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use serde_json::Value;
use tackroom_core::{CommitId, Place};
use tackroom_model::Clients;
use tokio::sync::watch;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use super::Source;
use crate::recording::{Exchange, reply};
use crate::replay::Player;
use crate::tape::Reply;
use crate::wire::{Api, Piece};
use crate::{Caller, Places, Recording};

/// The way of one caller to one provider.
#[derive(Clone, Debug)]
pub(super) struct Lane {
    pub(super) provider: String,
    pub(super) caller: Caller,
    /// Shared by all the lanes of one start of an agent.
    pub(super) is_used: Arc<AtomicBool>,
}

/// A request, and as much of its answer as has come.
#[derive(Debug)]
pub(super) struct Passage {
    pub(super) api: Api,
    pub(super) caller: Caller,
    /// Cut up on another thread, so that the request does not wait for it.
    pub(super) pieces: JoinHandle<Option<Vec<Arc<Piece>>>>,
    pub(super) answer: Arc<Mutex<Answer>>,
    pub(super) asked: u64,
    pub(super) is_live: bool,
}

#[derive(Debug, Default)]
pub(super) struct Answer {
    pub(super) status: u16,
    pub(super) body: Vec<u8>,
    pub(super) ended: u64,
    pub(super) took: Duration,
}

/// What is to become of a request.
pub(super) enum Fate {
    Relay,
    Play(usize),
    Refuse(&'static str),
}

#[derive(Debug)]
pub(super) struct Deck {
    pub(super) clients: Arc<Clients>,
    pub(super) token: String,
    pub(super) is_live: bool,
    /// Set if judges are live though agents are not.
    pub(super) asks_judges: bool,
    pub(super) closed: CancellationToken,
    /// Set if the run is over with the tape's last reply.
    stops: bool,
    pub(super) earlier_calls: Vec<String>,
    places: Places,
    /// Counts all that happens, to give it an order.
    clock: AtomicU64,
    /// Each piece is kept once, however many requests repeat it.
    pieces: Mutex<HashSet<Arc<Piece>>>,
    state: Mutex<State>,
    progressed: watch::Sender<()>,
}

#[derive(Debug, Default)]
struct State {
    lanes: Vec<Lane>,
    commits: Vec<CommitId>,
    plan: Option<String>,
    credentials: BTreeSet<String>,
    passages: Vec<Passage>,
    player: Option<Player>,
    /// The request that the run stops at, once it has come, and whose it is.
    last: Option<(Vec<Arc<Piece>>, Caller)>,
}

impl Deck {
    pub(super) fn new(
        source: Source,
        places: Places,
        clients: Arc<Clients>,
        token: String,
        closed: CancellationToken,
    ) -> Self {
        let asks_judges = matches!(source, Source::JudgedLive(_));
        let (replay, is_strict, is_live) = match source {
            Source::Live => (None, false, true),
            Source::Tape(replay) | Source::JudgedLive(replay) => (Some(replay), true, false),
            Source::Rehearsal(replay) => (Some(replay), false, false),
            Source::LastLive(replay) => (Some(replay), false, true),
        };
        let stops = replay.as_ref().is_some_and(|replay| replay.stops || is_live);
        let mut replies = replay.iter().flat_map(|it| it.tape.replies()).collect::<Vec<_>>();
        replies.pop();
        let plan = replay.as_ref().and_then(|replay| replay.tape.header.plan.clone());
        let player = replay.map(|replay| Player::new(replay, &places, is_strict));
        Self {
            clients,
            token,
            is_live,
            asks_judges,
            closed,
            stops,
            earlier_calls: replies.into_iter().flat_map(|(_, ids)| ids).collect(),
            places,
            clock: AtomicU64::new(0),
            pieces: Mutex::default(),
            state: Mutex::new(State { player, plan, ..State::default() }),
            progressed: watch::Sender::new(()),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub(super) fn tick(&self) -> u64 {
        self.clock.fetch_add(1, Ordering::Relaxed)
    }

    pub(super) fn open(&self, lane: Lane) -> usize {
        let mut state = self.state();
        state.lanes.push(lane);
        state.lanes.len() - 1
    }

    pub(super) fn lane(&self, number: usize) -> Option<Lane> {
        self.state().lanes.get(number).cloned()
    }

    pub(super) fn commit(&self, id: &CommitId) {
        let mut state = self.state();
        if !state.commits.contains(id) {
            state.player.iter_mut().for_each(|player| player.lens.handles.commit(id.as_str()));
            state.commits.push(id.clone());
        }
    }

    pub(super) fn plan(&self, users: impl FnOnce() -> Option<String>) -> Option<String> {
        let mut state = self.state();
        if self.is_live {
            state.plan = users();
        }
        state.plan.clone()
    }

    pub(super) fn has_tape(&self) -> bool {
        self.state().player.is_some()
    }

    pub(super) fn cut_up(&self, api: Api, request: Value) -> Vec<Arc<Piece>> {
        let pieces = api.pieces(request);
        let mut known = lock(&self.pieces);
        let share = |piece: Piece| {
            known.get(&piece).cloned().unwrap_or_else(|| {
                let piece = Arc::new(piece);
                known.insert(piece.clone());
                piece
            })
        };
        pieces.into_iter().map(share).collect()
    }

    /// For a gateway that has a tape.
    pub(super) fn fate(&self, api: Api, caller: &Caller, pieces: &[Arc<Piece>]) -> Fate {
        let State { player: Some(player), last, .. } = &mut *self.state() else {
            return Fate::Relay;
        };
        // A step that works beside the one that decides has its replies up to the cut, and no more.
        let is_beside = self.stops && player.is_beside_the_last(caller);
        match last {
            _ if self.asks_judges && caller.is_judge => return Fate::Relay,
            _ if is_beside && player.has_more_for(caller) => {}
            _ if is_beside => return Fate::Refuse("the case ends with a reply to another step"),
            // The case's judges come after the end of the tape, and an outage brings a request again.
            Some((asked, _)) if self.is_live && (caller.is_judge || asked == pieces) => {
                return Fate::Relay;
            }
            Some(_) if !caller.is_judge => {
                return Fate::Refuse("the case ends with the last reply");
            }
            _ => {}
        }
        let found = player.find(api, caller, pieces);
        self.progressed.send_replace(());
        let Some(index) = found else {
            return Fate::Refuse("the tape has no reply to this request");
        };
        if self.stops && player.is_last(index) {
            *last = Some((pieces.to_vec(), caller.clone()));
            if self.is_live {
                player.play(index);
                return Fate::Relay;
            }
        }
        Fate::Play(index)
    }

    /// The reply, once it is its turn, and how long it first took.
    pub(super) async fn play(&self, index: usize) -> Option<(Reply, Duration)> {
        let (least, most) = self.state().player.as_ref()?.delay(index);
        let is_due = || self.state().player.as_ref().is_none_or(|it| it.is_due(index));
        let turn = async {
            if !least.is_zero() {
                tokio::time::sleep(least).await;
            }
            let mut progress = self.progressed.subscribe();
            while !is_due() && progress.changed().await.is_ok() {}
        };
        self.closed.run_until_cancelled(tokio::time::timeout(most, turn)).await?.ok();
        let played = self.state().player.as_mut()?.play(index);
        self.progressed.send_replace(());
        Some(played)
    }

    pub(super) fn note(&self, passage: Passage, credentials: impl Iterator<Item = String>) {
        let mut state = self.state();
        state.passages.push(passage);
        state.credentials.extend(credentials);
    }

    pub(super) fn last_words(&self, to: &Place) -> Option<String> {
        let state = self.state();
        let (_, caller) = state.last.as_ref().filter(|(_, it)| it.place.as_ref() == Some(to))?;
        let passage = state.passages.iter().rfind(|passage| passage.caller == *caller)?;
        let Reply { reply, refused } = passage.reply()?;
        refused.is_none().then(|| passage.api.words(&reply))
    }

    pub(super) async fn finish(&self) -> Recording {
        let State { lanes, commits, plan, credentials, passages, player, .. } =
            std::mem::take(&mut *self.state());
        let mut exchanges = Vec::new();
        for passage in passages {
            let Some(reply) = passage.reply() else { continue };
            let Passage { api, caller, pieces, answer, asked, is_live } = passage;
            let Ok(Some(pieces)) = pieces.await else { continue };
            let Answer { ended, took, .. } = *lock(&answer);
            exchanges.push(Exchange { api, caller, pieces, reply, is_live, asked, ended, took });
        }
        exchanges.sort_by_key(|exchange| exchange.ended);
        Recording {
            exchanges,
            places: self.places.clone(),
            commits,
            plan,
            credentials,
            was_bypassed: lanes.iter().any(|lane| !lane.is_used.load(Ordering::Relaxed)),
            mismatch: player.and_then(Player::finish),
        }
    }
}

impl Passage {
    fn reply(&self) -> Option<Reply> {
        let answer = lock(&self.answer);
        reply(self.api, answer.status, &String::from_utf8_lossy(&answer.body))
    }
}

pub(super) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
