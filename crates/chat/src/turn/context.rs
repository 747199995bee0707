//! The context builder: what the model is told of where the conversation stands.
//!
//! Whatever a user or a tool wrote is given as JSON, so it cannot pass for a line of ours.

use std::fmt::Write;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Map, Value, json};
use tackroom_core::text;

use super::prompts::{Reading, describe, quoted};
use super::resolver::Data;
use crate::contract::{Item, UseCase};
use crate::state::{State, Task};
use crate::{Origin, Role};

/// What all the items of one catalog may take up. Metadata gives way first.
const CATALOG_BYTES: usize = 24 << 10;
const METADATA_BYTES: usize = 400;
const ATTACHMENT_BYTES: usize = 6 << 10;

pub(super) fn for_routing(state: &State) -> String {
    let mut told = String::new();
    if let Some(result) = state.ended.as_ref().and_then(|ended| ended.result.as_ref()) {
        writeln!(told, "Result of the last action: {result}").ok();
    }
    talk(&mut told, state);
    told.trim_end().to_owned()
}

/// The lines that change least come first.
pub(super) fn for_reading(
    reading: &Reading,
    use_case: &UseCase,
    task: &Task,
    data: &Data,
    state: &State,
    now: Timestamp,
) -> String {
    let mut told = format!("{}{}", reading.task, describe(&data.form));
    let is_date = |format: &Value| format == "date" || format == "date-time";
    if data.fields(use_case).any(|field| is_date(&field.each()["format"])) {
        writeln!(told, "Today's date is {}.", TimeZone::UTC.to_datetime(now).date()).ok();
    }
    for field in data.fields(use_case).filter(|field| !field.is_read_only) {
        if let Some(items) = data.items(field) {
            writeln!(told, "Items for {}:", field.id).ok();
            let room = METADATA_BYTES.min(CATALOG_BYTES / items.len().max(1));
            told.extend(items.iter().map(|item| format!("{}\n", listed(item, room))));
        }
    }
    for file in &state.attachments {
        let said = file.text.as_deref().map(|said| text::clip(said, ATTACHMENT_BYTES));
        writeln!(told, "Attachment: {}", json!({ "name": file.handle(), "text": said })).ok();
    }
    talk(&mut told, state);
    // What the backend knows of the user is not the model's business.
    let known = task.facts.iter().filter(|(_, fact)| fact.origin != Origin::Backend);
    let known: Map<_, _> = known.map(|(id, fact)| (id.clone(), fact.value.clone())).collect();
    if !known.is_empty() {
        writeln!(told, "Known: {}", Value::from(known)).ok();
    }
    if let Some(asked) = task.asked.as_deref().or(task.pending.as_ref().map(|_| "to confirm")) {
        writeln!(told, "You asked: {asked}").ok();
    }
    told.trim_end().to_owned()
}

/// The request to translate `phrases`, which are numbered so that none can slip into another's place.
pub(super) fn for_translating(phrases: &[String], language: &str) -> String {
    let numbered: Map<_, _> = (1..)
        .zip(phrases)
        .map(|(n, phrase): (usize, _)| (n.to_string(), phrase.as_str().into()))
        .collect();
    format!(
        "Under \"phrases\", translate these into the language `{language}`, keeping each hole such as {{1}}: {}",
        Value::from(numbered)
    )
}

fn talk(told: &mut String, state: &State) {
    if let Some(language) = &state.language {
        writeln!(told, "The conversation's language: {language}").ok();
    }
    for (role, said) in &state.recent {
        let who = if *role == Role::User { "the user" } else { "you" };
        writeln!(told, "Earlier, {who} said: {}", quoted(said)).ok();
    }
}

fn listed(item: &Item, room: usize) -> Value {
    let mut shown = json!({ "id": item.id, "label": text::headline(&item.label, 120) });
    match item.metadata.to_string() {
        _ if item.metadata.is_null() => {}
        whole if whole.len() <= room => shown["metadata"] = item.metadata.clone(),
        long => shown["metadata"] = text::headline(&long, room).into(),
    }
    if !item.can_deliver {
        shown["canDeliver"] = false.into();
    }
    shown
}
