//! What one file adds to the counts, kept small until it is known what other files repeat.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use tackroom_core::text;

use super::Detail;
use crate::item::{Header, Item, Key, Listener, Outcome, Spot, Tokens};
use crate::lines::Lines;
use crate::reader::{self, Clock};
use crate::{Agent, Damage, Turn};

pub(super) const TITLE_CHARS: usize = 80;

#[derive(Default)]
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

pub(super) struct Response {
    pub(super) key: Key,
    pub(super) at: Option<Timestamp>,
    pub(super) tokens: Tokens,
    pub(super) worked_ms: u32,
    /// Its place among the digest's models.
    pub(super) model: u16,
    pub(super) is_nested: bool,
}

pub(super) struct Mark {
    pub(super) key: Key,
    pub(super) at: Option<Timestamp>,
    pub(super) what: What,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum What {
    Call,
    NestedCall,
    Failure,
    Refusal,
    Interrupt,
}

impl Digest {
    pub(super) fn of(lines: &mut Lines, file: &Path, detail: Detail) -> Self {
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
    fn hear(&mut self, spot: Spot, item: Item<'_>) {
        let (at, is_nested) = (spot.at, spot.voice.is_nested());
        if let Some(at) = at {
            let (first, last) = self.period.unwrap_or((at, at));
            self.period = Some((first.min(at), last.max(at)));
        }
        let worked_ms = self.clock.tick(spot, &item);
        let (key, what) = match item {
            Item::Typed(mut turn) => {
                if self.detail == Detail::Counts {
                    (turn.text, turn.before) =
                        (text::headline(&turn.text, TITLE_CHARS), String::new());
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
