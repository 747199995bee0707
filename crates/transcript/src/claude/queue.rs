//! Follows what a person typed while claude worked.
//!
//! Most of it is written again once it is delivered. Some versions hand it to the model in
//! mid-turn and write only that the queue shrank, so the queue's own record is all there is.

use std::collections::VecDeque;

use tackroom_core::Digest;

use super::words::Words;
use crate::item::{Spot, Voice};
use crate::json::Json;
use crate::reader::Output;
use crate::{Kind, Turn};

/// A delivery comes soon or never, so it is looked for among this many of the latest.
const RECENT: usize = 64;

#[derive(Default)]
pub(super) struct Queue {
    waiting: VecDeque<Turn>,
    /// Taken from the queue in mid-turn, and not seen again so far.
    taken: Vec<Turn>,
}

impl Queue {
    pub(super) fn read(&mut self, line: u64, record: Json<'_>, out: &Output<'_>) {
        let [operation, content, time] = record.pick(["operation", "content", "timestamp"]);
        let text = match Words::of(record, content) {
            // claude queues commands and its own JSON as well.
            Words::Typed(text) if !text.starts_with(['/', '{']) => Some(text),
            _ => None,
        };
        let named = self.waiting.iter().position(|turn| Some(&turn.text) == text.as_ref());
        match (&*operation.text(), text) {
            ("enqueue", Some(text)) => {
                let key = Digest::default().part(&*time.text()).part(&text).finish();
                let spot = Spot { line, at: time.time(), voice: Voice::Main };
                if self.waiting.len() == RECENT {
                    self.waiting.pop_front();
                }
                self.waiting.push_back(out.turn(spot, Kind::Aside, text, key[..32].to_owned()));
            }
            ("remove", _) if !content.exists() => self.taken.extend(self.waiting.drain(..)),
            ("remove", _) => self.taken.extend(named.and_then(|at| self.waiting.remove(at))),
            // The person took it back to edit it.
            ("popAll", _) => self.waiting.clear(),
            _ => {}
        }
    }

    /// Several that waited may be delivered as one prompt.
    pub(super) fn delivered(&mut self, prompt: &str) {
        let waited = self.waiting.len();
        self.waiting.retain(|turn| !prompt.contains(&turn.text));
        let mut recent = self.taken.iter().enumerate().rev().take(RECENT);
        if let Some((at, _)) = recent.find(|(_, turn)| turn.text == prompt)
            && waited == self.waiting.len()
        {
            self.taken.remove(at);
        }
    }

    pub(super) fn finish(self, out: &mut Output<'_>) {
        self.taken.into_iter().for_each(|turn| out.typed(turn));
    }
}
