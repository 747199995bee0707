//! Which of a flow's checks a case can hold as its own.
//!
//! A case's checks grade once, at the end, on all that the trial did. A copy is made only where
//! that asks the same as the original did, so that no copy fails work that the flow accepts.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tackroom_check::CheckSpec;
use tackroom_core::{Expr, Redactor, Spanned};
use tackroom_flow::{Outline, StepOutline};

use super::passage::{Passage, Stay};

/// What a command is given by the step that it belongs to.
const STEP_VARIABLES: [&str; 3] = ["TACKROOM_STEP", "TACKROOM_INPUTS", "INPUT_"];

#[derive(Debug, Default)]
pub struct Copies {
    pub checks: Vec<Value>,
    /// The names of those that only the flow holds.
    pub left: Vec<String>,
}

/// What a check's verdict rests on.
#[derive(Clone, Copy, PartialEq)]
enum Reach {
    Files,
    /// The files, and that the agent saw them.
    Reading,
    Change,
    /// One visit's answer, output or conduct.
    Visit,
    /// Something that a case's checks are not given.
    Step,
}

struct Written {
    json: Value,
    name: String,
    reach: Reach,
}

impl Copies {
    /// `held` are the checks that the case has already, as it does if it is made of a trial.
    pub fn new(
        outline: &Outline,
        passage: &Passage<'_>,
        held: &[Value],
        redactor: &Redactor,
    ) -> Self {
        let (stays, mut checks, mut left) = (passage.stays(), Vec::new(), Vec::new());
        let mut sort = |check: Written, holds: bool| {
            let is_safe = !redactor.finds_secret(&check.json.to_string());
            if !(holds && is_safe && check.reach != Reach::Step) {
                left.push(check);
            } else if !checks.contains(&check.json) {
                checks.push(check.json);
            }
        };
        let writers = writers(outline, passage, &stays);
        let all_writers_have = |check: &Written| {
            writers.iter().all(|step| written(&step.checks).any(|own| own.json == check.json))
        };

        // A step on its own meets the flow's checks only if it changes files, and they then look
        // at the work of earlier steps too.
        let is_whole = passage.visit.is_none();
        let is_first = *passage.before == passage.state.start.base_tree;
        for check in written(&outline.checks).filter(|_| is_whole || !writers.is_empty()) {
            let holds = is_whole || is_first || check.reach == Reach::Files;
            sort(check, holds);
        }
        let is_alone = !is_whole || outline.steps.len() == 1;
        for step in &outline.steps {
            let Some(stay) = stays.iter().rfind(|stay| *stay.step == step.id) else { continue };
            let is_final = passage.is_finished() && stay.after == Some(&passage.state.tree);
            for check in written(&step.checks) {
                let holds = match check.reach {
                    Reach::Files => is_alone || is_final || all_writers_have(&check),
                    Reach::Reading => stay.agent_ran && (is_alone || is_final),
                    Reach::Change => is_alone || all_writers_have(&check),
                    Reach::Visit | Reach::Step => {
                        is_alone && (stay.agent_ran || !check.needs_agent())
                    }
                };
                sort(check, holds);
            }
        }
        // A check may be written in several places, and one copy of it is enough.
        left.retain(|check| !checks.contains(&check.json) && !held.contains(&check.json));
        let left = BTreeSet::from_iter(left.into_iter().map(|check| check.name));
        Self { checks, left: Vec::from_iter(left) }
    }

    /// A Stop gate's checks judge one prompt's work as a whole, just as a case's do.
    pub fn of_gate(specs: &[Spanned<CheckSpec>], redactor: &Redactor) -> Self {
        let is_safe = |check: &Written| !redactor.finds_secret(&check.json.to_string());
        let (safe, secret): (Vec<_>, Vec<_>) = written(specs).partition(is_safe);
        let checks = safe.into_iter().map(|check| check.json).collect();
        Self { checks, left: secret.into_iter().map(|check| check.name).collect() }
    }
}

/// The steps that changed files or, if the passage was cut short, that still might have.
fn writers<'a>(
    outline: &'a Outline,
    passage: &Passage<'_>,
    stays: &[Stay<'_>],
) -> Vec<&'a StepOutline> {
    let writes = |step: &&StepOutline| {
        let mut own = stays.iter().filter(|stay| *stay.step == step.id).peekable();
        let is_ahead = own.peek().is_none() && passage.visit.is_none() && !passage.is_finished();
        step.may_write && (is_ahead || own.any(|stay| stay.after != Some(stay.before)))
    };
    outline.steps.iter().filter(writes).collect()
}

/// Budgets are left out, since a case gets its own.
fn written(specs: &[Spanned<CheckSpec>]) -> impl Iterator<Item = Written> {
    specs.iter().filter_map(|spec| {
        let mut json = json!(spec);
        drop_defaults(&mut json);
        // Nobody is there to ask in a trial, and nothing is sent back.
        json.as_object_mut()?.shift_remove("on_fail");
        let (key, value) = json.as_object()?.iter().find(|(key, _)| *key != "name")?;
        let reach = match key.as_str() {
            "max_cost_usd" | "max_seconds" | "max_turns" => return None,
            "run" if STEP_VARIABLES.iter().any(|name| value.to_string().contains(name)) => {
                Reach::Step
            }
            "run" if value.to_string().contains("TACKROOM_OUTPUT") => Reach::Visit,
            "expr" | "covers"
                if [value, &value["list"], &value["items"]].into_iter().any(reads_the_step) =>
            {
                Reach::Step
            }
            "run" | "tests" | "tests_can_fail" => Reach::Files,
            "read_fully" => Reach::Reading,
            "original_tests" | "fails_before" | "tests_intact" | "unchanged" | "changed_only"
            | "no_secrets" => Reach::Change,
            _ => Reach::Visit,
        };
        let name = json["name"].as_str().unwrap_or(key).to_owned();
        Some(Written { json, name, reach })
    })
}

impl Written {
    fn needs_agent(&self) -> bool {
        let keys = ["tools", "skills", "commands", "tested_after_edit", "includes", "matches"];
        keys.iter().any(|key| self.json.get(key).is_some())
    }
}

fn reads_the_step(source: &Value) -> bool {
    let expr = source.as_str().and_then(|text| Expr::parse(&Spanned::given(text.to_owned())).ok());
    let references = expr.map(|expr| expr.references()).unwrap_or_default();
    references.iter().any(|path| matches!(path[0].as_str(), "inputs" | "prepared"))
}

fn drop_defaults(json: &mut Value) {
    if let Some(fields) = json.as_object_mut() {
        fields.retain(|_, value| !matches!(value, Value::Null | Value::Bool(false)));
        fields.values_mut().for_each(drop_defaults);
    }
}
