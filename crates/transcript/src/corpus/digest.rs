//! What one file adds to the counts, kept small until it is known what other files repeat.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};
use std::thread;

use jiff::Timestamp;
use tackroom_core::text;

use super::Detail;
use crate::item::{Header, Item, Key, Listener, Outcome, Spot, Tokens};
use crate::lines::Lines;
use crate::prices::Prices;
use crate::reader::{self, Clock};
use crate::{Agent, Damage, Turn};

pub(super) const TITLE_CHARS: usize = 80;
/// More would only wait for the disk.
const MOST_THREADS: usize = 8;

#[derive(Clone, Debug, Default)]
pub(super) struct Digest {
    pub(super) file: PathBuf,
    pub(super) agent: Option<Agent>,
    pub(super) header: Header,
    pub(super) damage: Damage,
    pub(super) turns: Vec<Turn>,
    pub(super) responses: Vec<Response>,
    pub(super) marks: Vec<Mark>,
    pub(super) models: Vec<String>,
    /// The first and last times in it.
    pub(super) period: Option<(Timestamp, Timestamp)>,
    detail: Detail,
    clock: Clock,
}

#[derive(Clone, Debug)]
pub(super) struct Response {
    pub(super) key: Key,
    pub(super) at: When,
    pub(super) tokens: Tokens,
    pub(super) worked_ms: u32,
    /// Its place among the digest's models.
    pub(super) model: u16,
    pub(super) is_nested: bool,
}

#[derive(Clone, Debug)]
pub(super) struct Mark {
    pub(super) key: Key,
    pub(super) at: When,
    pub(super) what: What,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum What {
    Call,
    NestedCall,
    Failure,
    Refusal,
    Interrupt,
}

/// A time, if there is one, in a third of the room.
#[derive(Clone, Copy, Debug)]
pub(super) struct When(i64);

impl When {
    fn new(at: Option<Timestamp>) -> Self {
        Self(at.map_or(i64::MIN, Timestamp::as_millisecond))
    }

    pub(super) fn get(self) -> Option<Timestamp> {
        (self.0 != i64::MIN).then(|| Timestamp::from_millisecond(self.0).ok())?
    }
}

/// The digest of each file, in their order.
pub(super) fn digests(files: &[PathBuf], detail: Detail) -> Vec<Digest> {
    let (next, all) = (AtomicUsize::new(0), Mutex::new(Vec::with_capacity(files.len())));
    let work = || {
        let mut lines = Lines::default();
        while let Some(file) = files.get(next.fetch_add(1, Ordering::Relaxed)) {
            let digest = Digest::of(&mut lines, file, detail);
            all.lock().unwrap_or_else(PoisonError::into_inner).push(digest);
        }
    };
    let threads = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| {
        for _ in 1..threads.min(MOST_THREADS).min(files.len()) {
            scope.spawn(work);
        }
        // Decoding the prices takes more memory than it keeps, which this thread then reuses.
        Prices::prepare();
        work();
    });
    let mut all = all.into_inner().unwrap_or_else(PoisonError::into_inner);
    all.sort_unstable_by(|a, b| a.file.cmp(&b.file));
    all
}

impl Digest {
    fn of(lines: &mut Lines, file: &Path, detail: Detail) -> Self {
        let mut digest = Self { file: file.to_owned(), detail, ..Self::default() };
        let reading = reader::read(lines, file, &mut digest);
        digest.turns.sort_by_key(|turn| turn.line);
        digest.turns.shrink_to_fit();
        digest.responses.shrink_to_fit();
        digest.marks.shrink_to_fit();
        Self { agent: reading.agent, header: reading.header, damage: reading.damage, ..digest }
    }

    fn model(&mut self, name: &str) -> u16 {
        const MOST: usize = 1000;
        let name = if self.models.len() < MOST { name } else { "" };
        let known = self.models.iter().position(|known| known == name);
        known.unwrap_or_else(|| {
            self.models.push(name.to_owned());
            self.models.len() - 1
        }) as u16
    }
}

impl Listener for Digest {
    fn wants_context(&self) -> bool {
        self.detail == Detail::Words
    }

    fn hear(&mut self, spot: Spot, item: Item<'_>) {
        let (at, is_nested) = (When::new(spot.at), spot.voice.is_nested());
        if let Some(at) = spot.at {
            let (first, last) = self.period.unwrap_or((at, at));
            self.period = Some((first.min(at), last.max(at)));
        }
        let worked_ms = self.clock.tick(spot, &item);
        let (key, what) = match item {
            Item::Typed(mut turn) => {
                if self.detail == Detail::Counts {
                    let text = text::headline(&turn.text, TITLE_CHARS);
                    *turn = Turn { text, id: None, cwd: None, branch: None, ..*turn };
                }
                return self.turns.push(*turn);
            }
            Item::Response { key, model, tokens } => {
                if let Some(last) = self.responses.last_mut().filter(|last| last.key == key) {
                    last.worked_ms = last.worked_ms.saturating_add(worked_ms);
                    last.is_nested &= is_nested;
                    return last.tokens.raise_to(tokens);
                }
                let model = self.model(model.unwrap_or_default());
                return self.responses.push(Response {
                    key,
                    at,
                    tokens,
                    worked_ms,
                    model,
                    is_nested,
                });
            }
            Item::Call { key, .. } => (key, if is_nested { What::NestedCall } else { What::Call }),
            Item::Result { key, outcome: Outcome::Refused, .. } => (key, What::Refusal),
            Item::Result {
                key,
                outcome: Outcome::Failed | Outcome::Malformed | Outcome::Denied,
                ..
            }
            | Item::Outage { key, .. } => (key, What::Failure),
            Item::Interrupt(key) => (key, What::Interrupt),
            _ => return,
        };
        self.marks.push(Mark { key, at, what });
    }
}
