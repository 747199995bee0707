//! Tells beforehand whether a value's mismatches can be listed.
//!
//! The library decides quickly whether a value fits. To say why not, it keeps an error for each way
//! through the schema, and in a recursive `anyOf` these double with every level of the value.

use serde_json::Value;

const MAX_REFS: usize = 20_000;
const MAX_DEPTH: usize = 400;

/// Keywords whose schemas apply to the value itself.
const BESIDE: [&str; 7] = ["allOf", "anyOf", "else", "if", "not", "oneOf", "then"];
/// Those whose schemas apply to some of its items or fields. Here they count for all.
const BELOW: [&str; 7] = [
    "additionalItems",
    "additionalProperties",
    "contains",
    "items",
    "prefixItems",
    "unevaluatedItems",
    "unevaluatedProperties",
];

pub(super) fn is_bearable(schema: &Value, value: &Value) -> bool {
    Walk { root: schema, refs_left: MAX_REFS }.visit(schema, value, 0).is_some()
}

struct Walk<'a> {
    root: &'a Value,
    refs_left: usize,
}

impl Walk<'_> {
    /// `None` once it is too much.
    fn visit(&mut self, schema: &Value, value: &Value, depth: usize) -> Option<()> {
        let depth = Some(depth + 1).filter(|depth| *depth < MAX_DEPTH)?;
        let keywords = match schema {
            Value::Object(keywords) => keywords,
            Value::Array(all) => return all.iter().try_for_each(|it| self.visit(it, value, depth)),
            _ => return Some(()),
        };
        for (keyword, inner) in keywords {
            let mut named = inner.as_object().into_iter().flatten();
            match keyword.as_str() {
                "$ref" | "$dynamicRef" | "$recursiveRef" => {
                    self.refs_left = self.refs_left.checked_sub(1)?;
                    let pointer = inner.as_str().and_then(|target| target.strip_prefix('#'));
                    // A name is taken for the whole schema.
                    let target = pointer.and_then(|it| self.root.pointer(it)).unwrap_or(self.root);
                    self.visit(target, value, depth)
                }
                "properties" => named.try_for_each(|(name, schema)| {
                    value.get(name).map_or(Some(()), |field| self.visit(schema, field, depth))
                }),
                "dependentSchemas" => named.try_for_each(|(_, it)| self.visit(it, value, depth)),
                "patternProperties" => named.try_for_each(|(_, it)| self.below(it, value, depth)),
                keyword if BESIDE.contains(&keyword) => self.visit(inner, value, depth),
                keyword if BELOW.contains(&keyword) => self.below(inner, value, depth),
                _ => Some(()),
            }?;
        }
        Some(())
    }

    fn below(&mut self, schema: &Value, value: &Value, depth: usize) -> Option<()> {
        let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
        let mut parts = value.as_array().into_iter().flatten().chain(fields);
        parts.try_for_each(|part| self.visit(schema, part, depth))
    }
}
