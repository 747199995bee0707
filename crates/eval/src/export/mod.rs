//! A run's trace in other tools' formats.

mod atif;
mod otlp;
mod span;
mod turns;

use std::collections::HashSet;

use serde_json::Value;
use tackroom_core::{Event, EventKind, Start};

pub use atif::atif;
pub use otlp::otlp;

fn start(trace: &[Event]) -> Option<&Start> {
    trace.iter().find_map(|event| match &event.kind {
        EventKind::RunStarted(start) => Some(&**start),
        _ => None,
    })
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
