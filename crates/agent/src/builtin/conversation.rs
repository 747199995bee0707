//! The conversation that a trace describes. It is built the same way live and from storage.

use std::collections::HashSet;

use tackroom_core::{Activity, REDACTED, ToolResult};
use tackroom_model::{Call, Message, Reasoning, Said};

use super::KIND;

/// The longest id of a call that every API takes back.
const MAX_ID_BYTES: usize = 40;

#[derive(Debug, Default)]
pub(super) struct Conversation {
    system: Vec<String>,
    messages: Vec<Message>,
    /// A reply whose `Spent` has not come. If it never does, the model is asked again.
    draft: Said,
    /// The prompt that began the latest attempt, and the index of the message that holds it.
    opening: Option<(String, usize)>,
    /// Whether a prompt now would begin an attempt, rather than prod the model within one.
    at_opening: bool,
    sources: HashSet<String>,
    ids: HashSet<String>,
}

/// A reply and the results of its calls.
#[derive(Clone, Copy)]
pub(super) struct Turn<'a> {
    pub(super) said: &'a Said,
    results: &'a [ToolResult],
}

impl<'a> Turn<'a> {
    pub(super) fn answered(self) -> impl DoubleEndedIterator<Item = (&'a Call, &'a ToolResult)> {
        // Calls are run, and so answered, in order.
        self.said.calls.iter().zip(self.results)
    }
}

impl Conversation {
    pub(super) fn rebuild(history: &[Activity]) -> Self {
        let mut conversation = Self::default();
        // What another kind of agent did, before the step was given to us, is not our conversation.
        let mut ours = true;
        for activity in history {
            if let Activity::Session { agent, .. } = activity {
                ours = agent == KIND;
            }
            if ours { conversation.add(activity) } else { conversation = Self::default() }
        }
        conversation
    }

    pub(super) fn add(&mut self, activity: &Activity) {
        match activity {
            Activity::Session { .. } => {
                if self.messages.is_empty() {
                    *self = Self::default();
                }
                self.draft = Said::default();
                self.at_opening = true;
            }
            Activity::Instructions { source, text } => {
                self.sources.insert(source.clone());
                // Later ones join the messages, so that the cached start of the request stays.
                if self.messages.is_empty() {
                    self.system.push(text.clone())
                } else {
                    self.tell(text)
                }
            }
            Activity::Prompt { text } => {
                self.tell(text);
                if std::mem::take(&mut self.at_opening) {
                    self.opening = Some((text.clone(), self.messages.len() - 1));
                }
            }
            Activity::Reasoning { text, opaque } => {
                // A provider refuses reasoning that no longer fits its signature.
                let intact = !text.contains(REDACTED);
                let opaque = opaque.clone().filter(|o| intact && !o.to_string().contains(REDACTED));
                self.draft.reasoning.push(Reasoning { text: text.clone(), opaque });
            }
            Activity::Message { text } => self.draft.text.push_str(text),
            Activity::ToolCall(call) => {
                self.ids.insert(call.id.clone());
                let (id, name, input) = (call.id.clone(), call.name.clone(), call.input.clone());
                self.draft.calls.push(Call { id, name, input });
            }
            Activity::Spent(spend) if spend.calls > 0 => {
                self.at_opening = false;
                self.messages.push(Message::Assistant(std::mem::take(&mut self.draft)));
            }
            Activity::ToolResult(result) => match self.messages.last_mut() {
                Some(Message::User { results, .. }) => results.push(result.clone()),
                _ => self
                    .messages
                    .push(Message::User { results: vec![result.clone()], texts: vec![] }),
            },
            Activity::Spent(_) | Activity::Notice { .. } => {}
        }
    }

    fn tell(&mut self, text: &str) {
        match self.messages.last_mut() {
            Some(Message::User { texts, .. }) => texts.push(text.to_owned()),
            _ => self.messages.push(Message::user(text)),
        }
    }

    /// `id`, unless it is unfit or taken: some servers give every call the same one, or none.
    pub(super) fn claim(&mut self, mut id: String) -> String {
        let legal = id.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-');
        let mut fit = legal && (1..=MAX_ID_BYTES).contains(&id.len());
        let mut number = self.ids.len();
        while !(fit && self.ids.insert(id.clone())) {
            number += 1;
            (id, fit) = (format!("call_{number}"), true);
        }
        id
    }

    pub(super) fn system(&self) -> String {
        self.system.join("\n\n")
    }

    pub(super) fn messages(&self) -> &[Message] {
        &self.messages
    }

    pub(super) fn has_instructions(&self, source: &str) -> bool {
        self.sources.contains(source)
    }

    pub(super) fn opening_prompt(&self) -> Option<&str> {
        self.opening.as_ref().map(|(prompt, _)| prompt.as_str())
    }

    /// The turns of the latest attempt.
    pub(super) fn turns(&self) -> Vec<Turn<'_>> {
        self.turns_from(self.opening.as_ref().map_or(0, |(_, index)| *index)).collect()
    }

    /// The first call without a result, and how many calls its reply made.
    pub(super) fn unanswered(&self) -> Option<(&Call, usize)> {
        let Turn { said, results } = self.turns_from(0).next_back()?;
        Some((said.calls.get(results.len())?, said.calls.len()))
    }

    fn turns_from(&self, start: usize) -> impl DoubleEndedIterator<Item = Turn<'_>> {
        (start..self.messages.len()).filter_map(|index| match &self.messages[index..] {
            [Message::Assistant(said), Message::User { results, .. }, ..] => {
                Some(Turn { said, results })
            }
            [Message::Assistant(said), ..] => Some(Turn { said, results: &[] }),
            _ => None,
        })
    }
}
