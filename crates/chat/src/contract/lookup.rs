//! A call that only reads: for a catalog, a form or what the backend already knows.

use indexmap::IndexMap;
use serde_json::{Map, Value};
use tackroom_core::{Diagnostic, Diagnostics, Expr, Scope, Spanned};

use super::known_tool;
use super::names::{Names, fields_read};
use crate::Backend;

#[derive(Debug)]
pub(crate) struct Lookup {
    pub(crate) tool: String,
    with: Vec<(String, Expr)>,
    /// The fields that must be known first.
    needs: Vec<String>,
}

impl Lookup {
    /// `names` holds the fields that can be known before its answer is needed.
    pub(super) fn new(
        tool: &Spanned<String>,
        with: &IndexMap<String, Spanned<String>>,
        tools: &dyn Backend,
        names: Names<'_>,
    ) -> Result<Self, Diagnostics> {
        let mut found = Diagnostics::default();
        let wanted = found.take(known_tool(tool, tools)).into_iter().flatten();
        for name in wanted.filter(|name| !with.contains_key(*name)) {
            let lacking = tool.span.error(format!("the URL of `{}` needs `{name}`", tool.value));
            found.push(lacking.help(format!("add `with: {{ {name}: fields.{name} }}`")));
        }
        let names = names.seeing(&["fields", "user"]);
        let with: Vec<_> = (with.iter())
            .filter_map(|(name, text)| Some((name.clone(), found.take(names.expr(text))?)))
            .collect();
        let needs = with.iter().flat_map(|(_, expr)| fields_read(expr)).flatten().collect();
        found.or(Self { tool: tool.value.clone(), with, needs })
    }

    /// `None` until the fields that they are made of are known.
    pub(crate) fn arguments(
        &self,
        fields: Map<String, Value>,
        user: &Value,
    ) -> Option<Result<Map<String, Value>, Diagnostic>> {
        if !self.needs.iter().all(|field| fields.contains_key(field)) {
            return None;
        }
        let scope = Scope::from_iter([
            ("fields".to_owned(), fields.into()),
            ("user".to_owned(), user.clone()),
        ]);
        Some(self.with.iter().map(|(name, expr)| Ok((name.clone(), expr.eval(&scope)?))).collect())
    }
}
