//! The values that expressions and prompts see.

use serde_json::{Value, json};
use tackroom_core::{Cost, Scope};

use crate::definition::{Flow, Step};
use crate::state::{Phase, State, Visit};

/// `ctx` and `steps`, and within a visit its own names too. `changed` is what the run has changed.
pub(crate) fn scope(
    flow: &Flow,
    state: &State,
    visit: Option<&Visit>,
    changed: &[String],
) -> Scope {
    let start = &state.start;
    let ctx = json!({ "work": start.work, "base": start.base, "branch": start.branch, "changed": changed });
    let steps =
        flow.steps.iter().map(|step| (step.id.as_str(), history(flow, step, state))).collect();
    let mut names = vec![("ctx", ctx), ("steps", steps)];
    if let Some(visit) = visit {
        let ok = visit.ended_ok().unwrap_or_else(|| visit.succeeded());
        names.extend([
            ("inputs", visit.inputs.clone()),
            ("prepared", visit.prepared.clone()),
            ("output", json!(visit.output())),
            ("res", json!({ "ok": ok, "log": visit.log(), "output": visit.output() })),
        ]);
    }
    names.into_iter().map(|(name, value)| (name.to_owned(), value)).collect()
}

/// Counts and commits cover all visits; the answer is that of the last one to end.
fn history(flow: &Flow, step: &Step, state: &State) -> Value {
    let visits = || state.visits_to(&step.id);
    let last = visits().rfind(|visit| matches!(visit.phase, Phase::Ended { .. }));
    let mut history = json!({
        "visits": visits().count(),
        "ok": last.and_then(Visit::ended_ok).unwrap_or(false),
        "log": last.map_or("", Visit::log),
        "output": last.and_then(Visit::output),
        "commits": visits().filter_map(Visit::commit).collect::<Vec<_>>(),
        "cost_usd": visits().map(|visit| visit.used.cost).sum::<Cost>().usd(),
    });
    let given = flow.grading.history.get(step.id.as_str()).and_then(Value::as_object);
    for (name, value) in given.filter(|_| last.is_none()).into_iter().flatten() {
        history[name] = match (name.as_str(), value.as_array(), state.inherited.as_ref()) {
            // In a trial, all the commits of earlier steps are one.
            ("commits", Some(commits), Some(one)) => commits.iter().map(|_| json!(one)).collect(),
            _ => value.clone(),
        };
    }
    history
}
