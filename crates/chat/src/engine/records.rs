//! Reading conversations. Nothing here waits for a turn, or changes anything.

use jiff::Timestamp;
use tackroom_core::Event;
use tackroom_store::Cursor;

use super::{Engine, Result};
use crate::state::State;
use crate::turn::Stored;
use crate::{Answer, ChatError, History, Listed, Message, Page, Paging, Standing, Utterance};

/// How many entries of a history are held at once.
const ENTRIES: u32 = 200;

impl Engine {
    pub async fn standing(&self, conversation: &str) -> Result<Standing> {
        Ok(self.existing(conversation, None).await?.state.standing())
    }

    /// What a message was answered, if it has been.
    pub async fn answer_to(&self, conversation: &str, message: &str) -> Result<Option<Answer>> {
        let stored = self.existing(conversation, Some(&Stored::user_key(message))).await?;
        Ok(stored.answer.as_deref().map(serde_json::from_str).transpose()?)
    }

    /// The message that it began with.
    pub async fn opening(&self, conversation: &str) -> Result<Option<Message>> {
        let first = self.parts.store.entries(&self.parts.realm.key(conversation), 1, 1).await?;
        let events = first.first().map(|(_, events)| serde_json::from_str::<Vec<Event>>(events));
        Ok(events.transpose()?.iter().flatten().find_map(Message::received))
    }

    /// The last changed first.
    pub async fn conversations(&self, paging: &Paging) -> Result<Page<Listed>> {
        let (realm, (after, count)) = (&self.parts.realm, paging.range()?);
        let rows = self.parts.store.conversations(realm.prefix(), after.as_ref(), count).await?;
        let read = |(place, state): (Cursor, String)| {
            let listed = Listed {
                conversation: realm.own(&place.id)?,
                changed: Timestamp::from_microsecond(place.rank).unwrap_or_default(),
                // One that is damaged is listed all the same, so that it can be deleted.
                state: State::read(&state).map(|state| state.standing()).unwrap_or_default(),
            };
            Some((place, listed))
        };
        Ok(paging.page(rows.into_iter().filter_map(read)))
    }

    /// Whether the store has conversations, and all of other realms, as it has after a project
    /// without a `chat.name` has moved.
    pub async fn seems_moved(&self) -> Result<bool> {
        let store = &self.parts.store;
        // In this order, since our own first one may come in between.
        Ok(!store.conversations("", None, 1).await?.is_empty()
            && store.conversations(self.parts.realm.prefix(), None, 1).await?.is_empty())
    }

    /// The first page has the latest messages, and each page has its own in order.
    pub async fn history(&self, conversation: &str, paging: &Paging) -> Result<History> {
        let (after, count) = paging.range()?;
        // A message's place is its entry's version, and its index there.
        let before = match after {
            Some(Cursor { rank, id }) => (rank, id.parse().map_err(|_| Paging::astray())?),
            None => (i64::MAX, 0),
        };
        let (state, key) = (self.standing(conversation).await?, self.parts.realm.key(conversation));
        let (mut found, mut last) = (Vec::new(), before.0);
        while found.len() < count as usize {
            let entries = self.parts.store.entries(&key, last, count.min(ENTRIES)).await?;
            let Some((oldest, _)) = entries.last() else { break };
            last = oldest - 1;
            for (version, events) in entries {
                let events: Vec<Event> = serde_json::from_str(&events)?;
                let earlier = events.iter().enumerate().filter(|(at, _)| (version, *at) < before);
                found.extend(earlier.rev().filter_map(|(index, event)| {
                    Some((Cursor { rank: version, id: index.to_string() }, Utterance::of(event)?))
                }));
            }
        }
        let Page { items, next } = paging.page(found);
        Ok(History { state, messages: items.into_iter().rev().collect(), next })
    }

    pub async fn trace(&self, conversation: &str) -> Result<Vec<Event>> {
        let (key, mut trace) = (self.parts.realm.key(conversation), Vec::new());
        for (_, events) in self.parts.store.entries(&key, i64::MAX, u32::MAX).await?.iter().rev() {
            trace.extend(serde_json::from_str::<Vec<Event>>(events)?);
        }
        if trace.is_empty() { Err(ChatError::no_conversation(conversation)) } else { Ok(trace) }
    }

    async fn existing(&self, conversation: &str, key: Option<&str>) -> Result<Stored> {
        let stored = Stored::read(&self.parts, conversation, key).await?;
        stored.ok_or_else(|| ChatError::no_conversation(conversation))
    }
}
