//! What is known about a value before any run: which fields it can have.

use std::rc::Rc;

use indexmap::IndexMap;
use serde_json::Value;

/// How many `$ref`s and combinators are followed in a row, which ends circular ones.
const MAX_HOPS: usize = 16;

#[derive(Clone, Debug)]
pub(super) enum Shape<'a> {
    Any,
    /// Text, a number or a boolean.
    Plain,
    List(Box<Shape<'a>>),
    /// Shared, since `steps` has one for each step of a flow.
    Fields(Rc<IndexMap<&'a str, Shape<'a>>>),
    /// Whatever fits one of `nodes`, which are parts of the JSON Schema `root`.
    Schema {
        root: &'a Value,
        nodes: Vec<&'a Value>,
    },
    /// There is no such value here, for this reason.
    Absent(String),
}

impl<'a> Shape<'a> {
    pub(super) fn fields(fields: impl IntoIterator<Item = (&'a str, Shape<'a>)>) -> Self {
        Self::Fields(Rc::new(fields.into_iter().collect()))
    }

    pub(super) fn texts() -> Self {
        Self::List(Box::new(Self::Plain))
    }

    /// The shape of a field, or of an element for `[]`. If it has none, the fields that it has.
    pub(super) fn get(&self, segment: &str) -> Result<Self, Vec<&'a str>> {
        match self {
            Self::Any => Ok(Self::Any),
            Self::List(element) if segment == "[]" => Ok((**element).clone()),
            // A macro over a map runs through its keys.
            Self::Fields(_) if segment == "[]" => Ok(Self::Plain),
            Self::Fields(fields) => {
                fields.get(segment).cloned().ok_or_else(|| fields.keys().copied().collect())
            }
            Self::Schema { root, nodes } => in_schema(root, nodes, segment),
            Self::Plain | Self::List(_) | Self::Absent(_) => Err(Vec::new()),
        }
    }
}

fn in_schema<'a>(
    root: &'a Value,
    nodes: &[&'a Value],
    segment: &str,
) -> Result<Shape<'a>, Vec<&'a str>> {
    let mut parts = nodes.to_vec();
    let mut unexpanded = 0;
    for _ in 0..MAX_HOPS {
        let more: Vec<_> =
            parts[unexpanded..].iter().flat_map(|node| alternatives(root, node)).collect();
        unexpanded = parts.len();
        for node in more {
            if !parts.iter().any(|known| std::ptr::eq(*known, node)) {
                parts.push(node);
            }
        }
    }
    let said = |keyword: &'static str| parts.iter().filter_map(move |node| node.get(keyword));
    let nodes: Vec<_> = match segment {
        "[]" => said("items").collect(),
        field => said("properties").filter_map(|properties| properties.get(field)).collect(),
    };
    if !nodes.is_empty() {
        return Ok(Shape::Schema { root, nodes });
    }
    let known: Vec<_> =
        said("properties").filter_map(Value::as_object).flat_map(|map| map.keys()).collect();
    let open =
        said("additionalProperties").chain(said("patternProperties")).any(|more| more != false);
    let typed = said("type").next().is_some();
    let may_be_object = !typed || said("type").any(|kind| kind == "object" || kind.is_array());
    if segment == "[]" || open || (known.is_empty() && may_be_object) {
        return Ok(Shape::Any);
    }
    Err(known.into_iter().map(String::as_str).collect())
}

fn alternatives<'a>(root: &'a Value, node: &'a Value) -> impl Iterator<Item = &'a Value> {
    let referred = node["$ref"].as_str().and_then(|target| root.pointer(target.strip_prefix('#')?));
    let listed =
        ["allOf", "anyOf", "oneOf"].into_iter().filter_map(|keyword| node[keyword].as_array());
    let branches = ["then", "else"].into_iter().filter_map(|keyword| node.get(keyword));
    referred.into_iter().chain(listed.flatten()).chain(branches)
}
