//! Checks written in CEL: `expr` and `covers`.

use std::collections::HashMap;

use serde_json::Value;
use tackroom_core::{Diagnostic, Expr, Scope, text};

use crate::ruling::{Objection, Ruling, refuse};

pub(crate) fn holds(expr: &Expr, scope: &Scope) -> Ruling {
    match expr.test(scope).map_err(|error| blame(expr, scope, &error))? {
        true => Ok(format!("`{}` is true", expr.source())),
        false => Err(Objection::Fail(format!("`{}` must be true, and is false.", expr.source()))),
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Covers {
    pub(crate) list: Expr,
    pub(crate) items: Expr,
    pub(crate) allow_empty: bool,
}

impl Covers {
    /// The log holds only counts: with the names, an agent could pass without looking.
    pub(crate) fn rule(&self, scope: &Scope) -> Ruling {
        let items = tally(&self.items, scope)?;
        if items.is_empty() && !self.allow_empty {
            return Err(Objection::Error(format!(
                "`{}` is empty, so there is nothing to cover. Mend its source, or set \
                 `allow_empty: true` if that can be right.",
                self.items.source()
            )));
        }
        let listed = tally(&self.list, scope)?;
        let missing = items.keys().filter(|item| !listed.contains_key(*item)).count();
        let repeated = items.iter().filter(|(item, times)| listed.get(*item) > Some(times)).count();
        let unknown = listed.keys().filter(|entry| !items.contains_key(*entry)).count();

        let mut problems = Vec::new();
        if missing > 0 {
            problems.push(format!("missing: {missing}"));
        }
        if repeated > 0 {
            problems.push(format!("named more than once: {repeated}"));
        }
        if missing > 0 && unknown > 0 {
            problems.push(format!("entries that match no item, perhaps misspelt: {unknown}"));
        }
        let all = text::count(items.len(), "item");
        let list = self.list.source();
        refuse(&format!("`{list}` must name each of the {all} exactly once:"), &problems)?;
        Ok(format!("{all}, each named once"))
    }
}

/// How often the list that `expr` gives holds each entry.
fn tally(expr: &Expr, scope: &Scope) -> Result<HashMap<String, usize>, Objection> {
    let Value::Array(entries) = expr.eval(scope).map_err(|error| blame(expr, scope, &error))?
    else {
        let error = expr.span().error(format!("`{}` is not a list", expr.source()));
        return Err(blame(expr, scope, &error));
    };
    let mut tally = HashMap::new();
    for mut entry in entries {
        entry.sort_all_objects();
        let name = entry.as_str().map_or_else(|| entry.to_string(), |name| name.trim().to_owned());
        *tally.entry(name).or_default() += 1;
    }
    Ok(tally)
}

/// An agent can mend an output that lacks what is read from it. Any other error is the flow's.
fn blame(expr: &Expr, scope: &Scope, error: &Diagnostic) -> Objection {
    let output = scope.get("output").filter(|output| !output.is_null());
    let lacking = expr.references().into_iter().find(|path| match (path.split_first(), output) {
        (Some((root, fields)), Some(output)) => root == "output" && lacks(output, fields),
        _ => false,
    });
    match lacking {
        Some(path) => Objection::Fail(format!(
            "`{}` must have a value, because `{}` reads it.",
            path.join(".").replace(".[]", "[]"),
            expr.source()
        )),
        None => Objection::Error(error.to_string()),
    }
}

fn lacks(value: &Value, path: &[String]) -> bool {
    match (value, path.split_first()) {
        (Value::Null, _) => true,
        (Value::Array(items), Some((step, rest))) if step == "[]" => {
            items.is_empty() || items.iter().any(|item| lacks(item, rest))
        }
        (Value::Object(fields), Some((name, rest))) => {
            fields.get(name).is_none_or(|field| lacks(field, rest))
        }
        _ => false,
    }
}
