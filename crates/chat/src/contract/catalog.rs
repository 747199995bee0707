//! A list that the user chooses from, and which of its items exist for them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tackroom_core::{Diagnostics, Expr, Scope, Source, Spanned, yaml};

use super::names::Names;
use super::spec::{CatalogSpec, Keys, unplaced};
use super::{Lookup, locate};
use crate::Backend;
use crate::message::id_text;

/// The most that one user may have to choose from, since the model is shown them all.
const MAX_ITEMS: usize = 500;

#[derive(Debug)]
pub(crate) struct Catalog {
    pub(crate) shelf: Shelf,
    filter: Option<Expr>,
}

#[derive(Debug)]
pub(crate) enum Shelf {
    File(Vec<Item>),
    Tool(Lookup),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Item {
    pub(crate) id: Value,
    pub(crate) label: String,
    #[serde(default)]
    pub(crate) metadata: Value,
    #[serde(default = "yes", alias = "can_deliver")]
    pub(crate) can_deliver: bool,
    /// The id of the only user who may see it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    user: Option<Value>,
}

fn yes() -> bool {
    true
}

impl Catalog {
    pub(super) fn new(
        spec: &Spanned<CatalogSpec>,
        root: &Path,
        tools: &dyn Backend,
        names: Names<'_>,
        files: &mut Vec<PathBuf>,
    ) -> Result<Self, Diagnostics> {
        let shelf = match (&spec.file, &spec.tool) {
            (None, Some(tool)) => Shelf::Tool(Lookup::new(tool, &spec.with, tools, names)?),
            (Some(file), None) if spec.with.is_empty() => {
                let file = locate(root, file)?;
                let items = read_file(&Source::read(root, &file)?)?;
                files.push(file);
                Shelf::File(items)
            }
            _ => {
                let either = "a catalog has either a `file`, or a `tool` and perhaps `with`";
                return Err(spec.span.error(either).into());
            }
        };
        let filter = spec.filter.as_ref().map(|text| names.seeing(&["item", "user"]).expr(text));
        Ok(Self { shelf, filter: filter.transpose()? })
    }

    /// The items that exist for `user`. One that the filter cannot judge does not.
    pub(crate) fn scoped(&self, items: &[Item], user: &Value) -> Result<Vec<Item>, String> {
        let own = id_text(&user["id"]);
        let is_theirs = |item: &&Item| {
            let passes = |filter: &Expr| {
                let item = serde_json::to_value(item).unwrap_or_default();
                let scope = Scope::from_iter([
                    ("item".to_owned(), item),
                    ("user".to_owned(), user.clone()),
                ]);
                filter.test(&scope).unwrap_or(false)
            };
            item.user.as_ref().is_none_or(|owner| own.is_some() && id_text(owner) == own)
                && self.filter.as_ref().is_none_or(passes)
        };
        let theirs: Vec<_> = items.iter().filter(is_theirs).take(MAX_ITEMS + 1).cloned().collect();
        let mut ids = HashSet::new();
        for item in &theirs {
            let id = id_text(&item.id).ok_or("an item's `id` must be a string or an integer")?;
            if let Some(id) = ids.replace(id) {
                return Err(format!("two items have the id `{id}`"));
            }
        }
        if theirs.len() > MAX_ITEMS {
            return Err(format!(
                "it has over {MAX_ITEMS} items for one user; narrow it by `with` or `where`"
            ));
        }
        Ok(theirs)
    }
}

impl Item {
    /// The items in a tool's answer: a list, or `{items: […]}`.
    pub(crate) fn list(data: &Value) -> Result<Vec<Self>, String> {
        Vec::deserialize(data.get("items").unwrap_or(data)).map_err(|why| {
            format!("a catalog is a list of {{id, label, metadata, canDeliver}}: {why}")
        })
    }

    pub(crate) fn is(&self, id: &Value) -> bool {
        id_text(id).is_some_and(|id| id_text(&self.id) == Some(id))
    }
}

/// A misspelt `user` or `canDeliver` would offer what must not be, so a file may have no other key.
fn read_file(source: &Source) -> Result<Vec<Item>, Diagnostics> {
    const KEYS: [&str; 5] = ["id", "label", "metadata", "canDeliver", "user"];
    let entries: Vec<Spanned<Keys>> = yaml::parse(source)?;
    let read = |entry: Spanned<Keys>| {
        if let Some((key, value)) = entry.iter().find(|(key, _)| !KEYS.contains(&key.as_str())) {
            return Err(value
                .span
                .key(key)
                .error(format!("unknown key `{key}`"))
                .suggest(key, KEYS));
        }
        let Spanned { value, span } = entry;
        let item = Item::deserialize(Value::from(unplaced(&value)))
            .map_err(|why| span.error(why.to_string()))?;
        id_text(&item.id)
            .map(|_| item)
            .ok_or_else(|| span.error("an `id` is a string or an integer"))
    };
    let mut found = Diagnostics::default();
    let items = entries.into_iter().filter_map(|entry| found.take(read(entry))).collect();
    found.or(items)
}
