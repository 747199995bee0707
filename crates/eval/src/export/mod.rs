//! The trace of a run or a transcript in other tools' formats.

mod atif;
mod otlp;
mod span;
mod turns;

use std::collections::HashSet;

use serde_json::Value;
use tackroom_core::{Activity, Event, EventKind, Start};

pub use atif::atif;
pub use otlp::otlp;

fn start(trace: &[Event]) -> Option<&Start> {
    trace.iter().find_map(|event| match &event.kind {
        EventKind::RunStarted(start) => Some(&**start),
        _ => None,
    })
}

/// The agent and the session's id, if the trace is a transcript's and so has no start.
fn session(trace: &[Event]) -> Option<(&str, &str)> {
    match &trace.first()?.kind {
        EventKind::Agent(Activity::Session { agent, id, .. }) => Some((agent, id.as_deref()?)),
        _ => None,
    }
}

/// The id of the run or the session.
fn id(trace: &[Event]) -> Option<&str> {
    start(trace).map(|start| start.run.as_str()).or(session(trace).map(|(_, id)| id))
}

/// The positions of the events that no rewind has undone.
fn standing(trace: &[Event]) -> HashSet<usize> {
    tackroom_flow::in_effect(trace).into_iter().map(|(index, _)| index).collect()
}

/// An object without its null fields. What is not known is left out, and never written as zero.
fn known(mut object: Value) -> Value {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
    }
    object
}
