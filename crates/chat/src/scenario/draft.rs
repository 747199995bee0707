//! Makes a scenario of a conversation that was had: its messages, its tools' answers and its end.

use indexmap::IndexMap;
use serde_json::{Map, Value, json};
use tackroom_core::{Activity, Decision, Event, EventKind};

use super::Played;
use crate::{Phase, Standing, word};

/// The keys of a case. It expects what happened, so one that went wrong needs its `expect` edited.
/// It stops where a person took over.
pub fn draft(mut trace: Vec<Event>, standing: Standing) -> Map<String, Value> {
    let is_handover =
        |event: &Event| matches!(event.kind, EventKind::Decided(Decision::HandedOver { .. }));
    let standing = match trace.iter().position(is_handover) {
        Some(at) => {
            let is_reply =
                |event: &Event| matches!(event.kind, EventKind::Agent(Activity::Message { .. }));
            trace.truncate(
                trace[at..].iter().position(is_reply).map_or(trace.len(), |reply| at + reply),
            );
            let went_on = standing.phase != Phase::HandedOff;
            Standing {
                phase: Phase::HandedOff,
                ..if went_on { Standing::default() } else { standing }
            }
        }
        None => standing,
    };
    let played = Played { standing, trace, lacking: Vec::new() };
    let (user, turns) = turns(&played);
    let keys = [
        ("user", user),
        ("turns", turns),
        ("fixtures", fixtures(&played)),
        ("expect", expect(&played)),
    ];
    let given = keys.into_iter().filter(|(_, value)| !value.is_null() && *value != json!({}));
    given.map(|(key, value)| (key.to_owned(), value)).collect()
}

fn turns(played: &Played) -> (Value, Value) {
    let (mut user, mut turns, mut shown) = (Value::Null, Vec::new(), None);
    for decision in played.decisions() {
        match decision {
            Decision::Proposed { hash, .. } => shown = Some(hash),
            Decision::Received { message: Value::Object(keys) } => {
                let mut keys = keys.clone();
                keys.shift_remove("id");
                match keys.shift_remove("user") {
                    Some(first) if user.is_null() => user = first,
                    Some(changed) if changed != user => {
                        drop(keys.insert("user".to_owned(), changed))
                    }
                    _ => {}
                }
                if shown.is_some_and(|hash| keys.get("confirm").is_some_and(|given| given == hash))
                {
                    keys["confirm"] = true.into();
                }
                let text = keys.get("text").filter(|_| keys.len() == 1).cloned();
                turns.push(text.unwrap_or(keys.into()));
            }
            _ => {}
        }
    }
    (user, turns.into())
}

fn fixtures(played: &Played) -> Value {
    let (mut answers, mut tool) = (IndexMap::<&str, Vec<Value>>::new(), "");
    for event in &played.trace {
        match &event.kind {
            EventKind::Agent(Activity::ToolCall(call)) => tool = &call.name,
            EventKind::Agent(Activity::ToolResult(result)) => {
                let mut envelope: Map<String, Value> =
                    serde_json::from_str(&result.output).unwrap_or_default();
                envelope.retain(|key, value| !value.is_null() || (key == "data" && result.ok));
                answers.entry(tool).or_default().push(envelope.into());
            }
            EventKind::Decided(Decision::Acted { effect, .. }) if effect == "unknown" => {
                answers
                    .get_mut(tool)
                    .and_then(|all| all.last_mut())
                    .into_iter()
                    .for_each(|last| last["effect"] = json!(effect));
            }
            _ => {}
        }
    }
    let fixture = |(tool, mut all): (&str, Vec<Value>)| {
        while matches!(&all[..], [.., before, last] if before == last) {
            all.pop();
        }
        (tool.to_owned(), if all.len() == 1 { all.remove(0) } else { json!({ "answers": all }) })
    };
    answers.into_iter().map(fixture).collect()
}

fn expect(played: &Played) -> Value {
    let mut expect = json!({ "phase": word(played.standing.phase) });
    match played.subject(None) {
        Some((use_case, fields)) => {
            expect["use_case"] = use_case.into();
            if fields != json!({}) {
                expect["fields"] = fields;
            }
        }
        None if played.standing.phase != Phase::HandedOff => expect["use_case"] = Value::Null,
        None => {}
    }
    expect["actions"] = played
        .deeds()
        .iter()
        .map(|deed| json!({ "tool": deed.tool, "with": deed.payload }))
        .collect();
    expect["confirmed"] = (!played.confirmed().is_empty()).into();
    expect["handed_off"] = played.queues().first().map_or(false.into(), |queue| json!(queue));
    expect
}
