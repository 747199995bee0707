//! Fits a conversation into the model's context window, by dropping what is oldest.

use serde_json::Value;
use tackroom_model::{Message, Model, Question};

/// On the low side for code and prose. If a server still reports an overflow, the window narrows.
const BYTES_PER_TOKEN: usize = 3;

/// What an API adds around each message, call or result.
const FRAME_BYTES: usize = 40;

const MIN_RESULT_BYTES: usize = 400;
const MAX_RESULT_BYTES: usize = 48_000;

/// Results and arguments up to this size stay: they say what was done, and cost little.
const SHORT_BYTES: usize = 200;

const DROPPED: &str = "[dropped to save room]";
const TURNS_DROPPED: &str = "[Earlier turns were dropped to save room.]";

#[derive(Debug)]
pub(super) struct Window {
    /// For the whole question.
    bytes: usize,
}

impl Window {
    pub(super) fn new(model: &Model) -> Self {
        let tokens = model.context_window().saturating_sub(model.max_tokens());
        Self { bytes: tokens as usize * BYTES_PER_TOKEN }
    }

    /// The bytes that one result may take, among that many in a turn.
    pub(super) fn room(&self, among: usize) -> usize {
        (self.bytes / 2 / among.max(2)).clamp(MIN_RESULT_BYTES, MAX_RESULT_BYTES)
    }

    /// Takes note that `refused` was too long. False if nothing more can be dropped from it.
    pub(super) fn narrow(&mut self, refused: &Question<'_>, whole: &[Message]) -> bool {
        let refused_bytes = total(refused.messages);
        let mut target = refused_bytes;
        while target > 0 {
            target = target * 2 / 3;
            self.bytes = overhead(refused) + target;
            if total(&self.fit(refused, whole)) < refused_bytes {
                return true;
            }
        }
        false
    }

    /// The messages to send with `question`. The first prompt and the last turn are always whole.
    ///
    /// It replays the conversation's growth and frees much at a time, so that between those
    /// moments each request starts with the one before, and the provider's cache holds.
    pub(super) fn fit(&self, question: &Question<'_>, whole: &[Message]) -> Vec<Message> {
        let limit = self.bytes.saturating_sub(overhead(question));
        let mut kept = Kept::default();
        for message in whole {
            kept.bytes += size(message);
            kept.messages.push(message.clone());
            if matches!(message, Message::User { .. }) && kept.bytes > limit {
                kept.free(limit);
            }
        }
        kept.into_messages()
    }
}

#[derive(Default)]
struct Kept {
    messages: Vec<Message>,
    /// Feedback and rules from turns that were dropped, which outlast those turns.
    carried: Vec<String>,
    dropped_turns: bool,
    bytes: usize,
}

impl Kept {
    fn free(&mut self, limit: usize) {
        let target = limit * 2 / 3;
        let last_turn = self.messages.len().saturating_sub(2);
        for message in &mut self.messages[..last_turn] {
            if self.bytes > target {
                self.bytes -= size(message);
                thin(message);
                self.bytes += size(message);
            }
        }
        if self.bytes <= limit {
            return;
        }
        while self.bytes > target && self.messages.len() > 3 {
            for message in self.messages.drain(1..3) {
                self.bytes -= size(&message);
                if let Message::User { texts, .. } = message {
                    self.bytes += texts.iter().map(String::len).sum::<usize>();
                    self.carried.extend(texts);
                }
            }
            self.dropped_turns = true;
        }
        while self.bytes > limit && !self.carried.is_empty() {
            self.bytes -= self.carried.remove(0).len();
        }
    }

    fn into_messages(mut self) -> Vec<Message> {
        if let (true, Some(Message::User { texts, .. })) =
            (self.dropped_turns, self.messages.first_mut())
        {
            texts.push(TURNS_DROPPED.to_owned());
            texts.extend(self.carried);
        }
        self.messages
    }
}

/// Drops the bulk of a message and keeps its outline.
fn thin(message: &mut Message) {
    let bulk: Vec<&mut String> = match message {
        Message::User { results, .. } => {
            results.iter_mut().map(|result| &mut result.output).collect()
        }
        Message::Assistant(said) => {
            said.reasoning.clear();
            let inputs = said.calls.iter_mut().filter_map(|call| call.input.as_object_mut());
            let arguments = inputs.flat_map(|input| input.values_mut());
            arguments
                .filter_map(|value| if let Value::String(text) = value { Some(text) } else { None })
                .collect()
        }
    };
    for text in bulk.into_iter().filter(|text| text.len() > SHORT_BYTES) {
        DROPPED.clone_into(text);
    }
}

fn overhead(question: &Question<'_>) -> usize {
    let tools = question.tools.iter();
    let tools = tools.map(|tool| tool.description.len() + tool.parameters.to_string().len());
    question.system.len() + tools.map(|bytes| bytes + 2 * FRAME_BYTES).sum::<usize>()
}

fn total(messages: &[Message]) -> usize {
    messages.iter().map(size).sum()
}

fn size(message: &Message) -> usize {
    let parts: Vec<usize> = match message {
        Message::User { results, texts } => {
            results.iter().map(|result| &result.output).chain(texts).map(String::len).collect()
        }
        Message::Assistant(said) => {
            let texts = said.reasoning.iter().map(|reasoning| &reasoning.text).chain([&said.text]);
            let calls = said.calls.iter().map(|call| call.input.to_string().len());
            texts.map(String::len).chain(calls).collect()
        }
    };
    parts.iter().map(|bytes| bytes + FRAME_BYTES).sum()
}
