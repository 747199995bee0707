//! What a server has to tell whoever runs it.

use std::sync::Arc;
use std::time::Duration;

use tackroom_chat::Observer;
use tackroom_core::{Activity, Decision, Event, EventKind, text};

pub type Log = Arc<dyn Fn(Note<'_>) + Send + Sync>;

#[derive(Clone, Copy, Debug)]
pub enum Note<'a> {
    Answered {
        method: &'a str,
        path: &'a str,
        status: u16,
        took: Duration,
    },
    /// A request could not be answered, for a reason that its caller is not told.
    Failed {
        method: &'a str,
        path: &'a str,
        cause: &'a str,
    },
    /// A turn was answered, though a model or a tool failed in it. Its trace has more.
    Trouble {
        conversation: &'a str,
        what: &'a str,
    },
    /// The store has conversations, but none of this project's.
    SeemsMoved,
    /// This many turns and deliveries that were left unfinished have been finished.
    Recovered(usize),
    RecoveryFailed(&'a str),
    /// The database has gone away, or come back.
    Database(&'a str),
}

/// Has an engine tell `log` of trouble. A log outlives a deleted conversation, so it gets only the
/// first line: what a backend said, which may be about the user, comes after that.
pub fn trouble_to(log: Log) -> Observer {
    Observer(Arc::new(move |conversation, events: &[Event]| {
        for event in events {
            let what = match &event.kind {
                EventKind::Agent(Activity::Notice { text }) => text::headline(text, 200),
                EventKind::Decided(Decision::Unread { reason, outage: true }) => {
                    format!("the model did not read a message: {}", text::headline(reason, 200))
                }
                EventKind::Decided(Decision::Unread { .. }) => {
                    "the model's answer could not be read".to_owned()
                }
                _ => continue,
            };
            log(Note::Trouble { conversation, what: &what });
        }
    }))
}
