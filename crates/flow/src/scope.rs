//! The values that expressions and prompts see.

use serde_json::{Value, json};
use tackroom_core::{Cost, Expr, Reference, Scope, Template};

use crate::definition::{Flow, Step};
use crate::state::{Frame, Phase, State, Visit};

/// The paths that a scope will be asked for. `ctx.changed` costs a call to git and each of `steps`
/// a pass through the run's visits, so those are worked out only if they are among them.
pub(crate) struct Wanted(Vec<Reference>);

impl Wanted {
    pub(crate) fn everything() -> Self {
        Self(["ctx", "steps"].map(|root| vec![root.to_owned()]).into())
    }

    pub(crate) fn by<'a>(expressions: impl IntoIterator<Item = &'a Expr>) -> Self {
        Self(expressions.into_iter().flat_map(Expr::references).collect())
    }

    pub(crate) fn by_template(template: &Template) -> Self {
        Self(template.mentions().to_vec())
    }

    pub(crate) fn has(&self, root: &str, field: &str) -> bool {
        self.0.iter().any(|path| path[0] == root && path.get(1).is_none_or(|next| next == field))
    }
}

/// What `flow` sees on the walk `frame`, and within a visit that visit's own names too.
/// `changed` is what has changed since the flow's base, if that is wanted.
pub(crate) fn scope(
    flow: &Flow,
    state: &State,
    frame: &Frame,
    visit: Option<&Visit>,
    wanted: &Wanted,
    changed: Option<Vec<String>>,
) -> Scope {
    let part = frame
        .part
        .as_ref()
        .map(|given| json!({ "number": given.part.number, "of": given.part.of }));
    let ctx = json!({
        "work": state.work(frame),
        "part": part,
        "base": state.base(frame).0,
        "branch": state.start.branch,
        "changed": changed,
    });
    let steps = flow.named_steps().filter(|step| wanted.has("steps", step.id.name()));
    let steps = steps.map(|step| (step.id.name(), history(flow, state, frame, step)));
    let mut names =
        vec![("ctx", ctx), ("steps", steps.collect()), ("inputs", json!(inputs(flow, frame)))];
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

/// The flow's own inputs. One that a reload has added since it was called has its default.
pub(crate) fn inputs(flow: &Flow, frame: &Frame) -> Scope {
    let all = flow.inputs.values.iter().chain(frame.inputs.iter().flatten());
    all.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// Counts and commits cover all visits; the answer is that of the last one to end.
pub(crate) fn history(flow: &Flow, state: &State, frame: &Frame, step: &Step) -> Value {
    let visits = || state.visits_in(frame, &step.id);
    let inside = state.visits[frame.first..].iter().filter(|it| step.id.holds(&it.place.step));
    let last = visits().rfind(|visit| matches!(visit.phase, Phase::Ended { .. }));
    let mut history = json!({
        "visits": visits().count(),
        "ok": last.and_then(Visit::ended_ok).unwrap_or(false),
        "log": last.map_or("", Visit::log),
        "output": last.and_then(Visit::output),
        "commits": inside.filter_map(Visit::commit).collect::<Vec<_>>(),
        "cost_usd": visits().map(|visit| visit.used.cost).sum::<Cost>().usd(),
    });
    let given = flow.grading.history.get(step.id.name()).and_then(Value::as_object);
    for (name, value) in given.filter(|_| last.is_none()).into_iter().flatten() {
        history[name] = match (name.as_str(), value.as_array(), state.inherited.as_ref()) {
            // In a trial, all the commits of earlier steps are one.
            ("commits", Some(commits), Some(one)) => commits.iter().map(|_| json!(one)).collect(),
            _ => value.clone(),
        };
    }
    history
}
