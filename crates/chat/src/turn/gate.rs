//! The confirmation gate: a yes counts for the exact payload that was shown, and for nothing else.

use jiff::Timestamp;
use serde_json::{Map, Value, json};
use tackroom_core::{Decision, Digest};

use super::workflow::Notes;
use crate::PendingAction;
use crate::message::id_text;
use crate::phrase::Stock;
use crate::state::{State, Task};

pub(super) enum Passage {
    /// The user has said yes to this.
    Confirmed,
    /// The use case asks for no yes.
    Free,
    Unconfirmed,
    Declined,
}

/// The task's serial is in the hash, so a yes to one dispute is not a yes to its twin. So are
/// the labels of chosen items, since the user is shown those and not the ids.
pub(super) fn seal(
    tool: &str,
    payload: Map<String, Value>,
    task: &Task,
    user: &Value,
) -> PendingAction {
    let mut sorted = Value::from(payload.clone());
    sorted.sort_all_objects();
    let parts =
        [task.use_case.clone(), task.serial.to_string(), id_text(&user["id"]).unwrap_or_default()];
    let mut labels: Vec<_> =
        task.facts.values().flat_map(|fact| &fact.items).map(|item| &item.label).collect();
    labels.sort();
    let digest = parts
        .iter()
        .chain(labels)
        .fold(Digest::default(), Digest::part)
        .part(tool)
        .part(sorted.to_string());
    PendingAction { kind: tool.to_owned(), payload_hash: digest.finish(), payload }
}

pub(super) fn pass(task: &mut Task, action: &PendingAction, needs_consent: bool) -> Passage {
    let hash = Some(&action.payload_hash);
    if task.declined.as_ref() == hash {
        Passage::Declined
    } else if task.consent.take().as_ref() == hash && !task.is_in_doubt {
        Passage::Confirmed
    } else if needs_consent || task.needs_consent || task.facts.values().any(|fact| fact.is_unsure)
    {
        Passage::Unconfirmed
    } else {
        Passage::Free
    }
}

/// Notes what a reply has put before the user, unless nobody `is_looking`.
pub(super) fn show(task: &mut Task, now: Timestamp, is_looking: bool) {
    let hash = task.pending.as_ref().map(|action| &action.payload_hash);
    if task.seen.as_ref().map(|(seen, _)| seen) != hash {
        task.seen = hash.filter(|_| is_looking).map(|hash| (hash.clone(), now));
    }
}

/// Words that were written before the proposal was out are no answer to it.
pub(super) fn was_seen(task: &Task, arrived: Timestamp) -> bool {
    task.seen.as_ref().is_some_and(|(_, since)| *since <= arrived)
}

/// A yes in words is a yes to whatever the last reply showed.
pub(super) fn agree(task: &mut Task) -> Result<(), &'static str> {
    task.declined = None;
    task.consent =
        Some(task.pending.as_ref().ok_or("nothing was waiting for a yes")?.payload_hash.clone());
    Ok(())
}

pub(super) fn decline(task: &mut Task) -> Result<(), &'static str> {
    task.declined = Some(task.pending.take().ok_or("nothing was waiting for a no")?.payload_hash);
    (task.consent, task.needs_consent) = (None, true);
    Ok(())
}

/// A yes by button names what it is for.
pub(super) fn press(state: &mut State, hash: &str, notes: &mut Notes) {
    let is_open = state.desk.is_none();
    let refused = match state.tasks.last_mut().filter(|_| is_open) {
        Some(task) if task.pending.as_ref().is_some_and(|shown| shown.payload_hash == hash) => {
            agree(task).err()
        }
        Some(task) => {
            task.doubt();
            task.declined = None;
            notes.say(Stock::Stale);
            Some("that is not the hash of the pending action")
        }
        None => {
            notes.say(Stock::NothingOpen);
            Some("nothing was waiting for a yes")
        }
    };
    let command = json!({ "do": "confirm", "hash": hash });
    notes.decisions.push(Decision::Commanded { command, refused: refused.map(str::to_owned) });
}
