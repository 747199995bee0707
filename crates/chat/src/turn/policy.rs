//! The policy guard: the first policy that holds decides. One that cannot be judged allows nothing.

use serde_json::{Map, Value};
use tackroom_core::Scope;

use crate::contract::{Policy, UseCase};
use crate::state::Task;

pub(super) enum Ruling<'a> {
    /// No policy holds, or it is too early to tell.
    Open,
    Holds(&'a Policy),
    /// Why a policy could not be evaluated.
    Broken(String),
}

/// What policies and reply templates can see.
pub(super) fn scope(task: &Task, fields: Map<String, Value>, user: &Value) -> Scope {
    let chosen = task.facts.iter().filter(|(_, fact)| !fact.items.is_empty());
    let selected = chosen.map(|(id, fact)| {
        let items = if fact.value.is_array() {
            serde_json::json!(fact.items)
        } else {
            serde_json::json!(fact.items[0])
        };
        (id.clone(), items)
    });
    let known =
        [("fields", fields.into()), ("selected", selected.collect()), ("user", user.clone())];
    let prefill = task.prefill.clone().map(|prefill| ("prefill", prefill));
    known.into_iter().chain(prefill).map(|(name, value)| (name.to_owned(), value)).collect()
}

/// While fields are missing, only policies whose own fields are known can decide. That spares the
/// user questions whose answers would change nothing.
pub(super) fn rule<'a>(
    use_case: &'a UseCase,
    task: &Task,
    scope: &Scope,
    is_complete: bool,
) -> Ruling<'a> {
    for policy in &use_case.policies {
        let is_known =
            |field: &Option<String>| field.as_ref().is_some_and(|id| task.facts.contains_key(id));
        if !is_complete && !policy.reads.iter().all(is_known) {
            break;
        }
        match policy.when.test(scope) {
            Ok(true) => return Ruling::Holds(policy),
            Ok(false) => {}
            Err(why) if is_complete => return Ruling::Broken(why.to_string()),
            Err(_) => break,
        }
    }
    Ruling::Open
}
