//! Fits a user's JSON Schema to what a CLI accepts, and the answer back to the user's schema.
//!
//! The fitted schema only guides the model, since the engine checks the answer against the
//! original. So what a dialect cannot say is told to the model in a description.

use serde_json::{Map, Value, json};

use super::items;

/// Holds an answer that is not an object, which both APIs demand.
const WRAPPER: &str = "value";
const NUMERIC: [&str; 7] = [
    "minimum",
    "maximum",
    "exclusiveMinimum",
    "exclusiveMaximum",
    "multipleOf",
    "minItems",
    "maxItems",
];
/// Keywords that say nothing about the value.
const BOOKKEEPING: [&str; 6] = ["$schema", "$id", "$comment", "$defs", "definitions", "title"];
/// Keywords that can add to the properties or items that a schema lists itself.
const COMPOSING: [&str; 8] = [
    "$ref",
    "allOf",
    "anyOf",
    "oneOf",
    "if",
    "dependentSchemas",
    "patternProperties",
    "prefixItems",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    /// Draft 7 with no unknown keyword, for claude.
    Plain,
    /// OpenAI's strict mode: every value has a type, every object is closed and all of it required.
    Strict,
}

#[derive(Debug)]
pub(crate) struct OutputSchema {
    pub(crate) json: Value,
    wrapped: bool,
    undo: Undo,
}

/// How to get from a value of the fitted schema to one of the original.
#[derive(Debug, PartialEq)]
enum Undo {
    Nothing,
    /// It was asked for as JSON in a string.
    Parse,
    /// Null stands for leaving the property out.
    Optional(Box<Undo>),
    Properties(Vec<(String, Undo)>),
    Items(Box<Undo>),
}

impl OutputSchema {
    pub(crate) fn new(root: &Value, dialect: Dialect) -> Self {
        let (json, undo) = Fitter { root, dialect, entered: Vec::new() }.fit(root);
        if json["type"] == "object" {
            return Self { json, wrapped: false, undo };
        }
        let json = json!({
            "type": "object",
            "properties": { WRAPPER: json },
            "required": [WRAPPER],
            "additionalProperties": false,
        });
        Self { json, wrapped: true, undo }
    }

    /// What does not have the fitted form is left as it is, for the engine to judge.
    pub(crate) fn restore(&self, mut answer: Value) -> Value {
        let is_wrapper = self.wrapped && answer.as_object().is_some_and(|it| it.len() == 1);
        if let Some(inner) = answer.get_mut(WRAPPER).filter(|_| is_wrapper) {
            answer = inner.take();
        }
        self.undo.apply(&mut answer);
        answer
    }
}

impl Undo {
    fn apply(&self, value: &mut Value) {
        match (self, &mut *value) {
            (Self::Parse, Value::String(text)) => {
                if let Ok(parsed) = serde_json::from_str(text) {
                    *value = parsed;
                }
            }
            (Self::Optional(undo), _) => undo.apply(value),
            (Self::Items(undo), Value::Array(list)) => {
                list.iter_mut().for_each(|it| undo.apply(it))
            }
            (Self::Properties(undos), Value::Object(object)) => {
                for (name, undo) in undos {
                    match (undo, object.get_mut(name)) {
                        (Self::Optional(_), Some(Value::Null)) => drop(object.shift_remove(name)),
                        (_, Some(property)) => undo.apply(property),
                        (_, None) => {}
                    }
                }
            }
            _ => {}
        }
    }
}

type Keywords = Map<String, Value>;

struct Fitter<'a> {
    root: &'a Value,
    dialect: Dialect,
    /// The references being written out, to notice a schema that contains itself.
    entered: Vec<String>,
}

impl Fitter<'_> {
    fn fit(&mut self, schema: &Value) -> (Value, Undo) {
        let mut rest = schema.as_object().cloned().unwrap_or_default();
        rest.retain(|keyword, _| !BOOKKEEPING.contains(&keyword.as_str()));
        let description = rest.shift_remove("description");
        let mut unsaid = rest.clone();
        let (mut fitted, undo) = match self.express(&mut unsaid) {
            Some(expressed) => expressed,
            None => {
                unsaid = rest;
                match self.dialect {
                    Dialect::Plain => (json!({}), Undo::Nothing),
                    Dialect::Strict => {
                        let description = "A JSON value, written out as a string.";
                        (json!({ "type": "string", "description": description }), Undo::Parse)
                    }
                }
            }
        };
        let unsaid = (!unsaid.is_empty()).then(|| self.explain(&unsaid.into()));
        let parts = [description.as_ref(), fitted.get("description"), unsaid.as_ref()];
        let parts: Vec<_> = parts.into_iter().flatten().filter_map(Value::as_str).collect();
        if !parts.is_empty() {
            fitted["description"] = parts.join(" ").into();
        }
        (fitted, undo)
    }

    /// Takes from `rest` what the dialect can say. `None` if it cannot say what form the value has.
    fn express(&mut self, rest: &mut Keywords) -> Option<(Value, Undo)> {
        let has_form = ["properties", "items"].iter().any(|keyword| rest.contains_key(*keyword));
        if !has_form && let Some(Value::String(reference)) = rest.shift_remove("$ref") {
            return self.follow(reference);
        }
        if !has_form
            && let Some(branches) =
                rest.shift_remove("anyOf").or_else(|| rest.shift_remove("oneOf"))
        {
            return self.union(items(&branches));
        }
        let composed = COMPOSING.iter().any(|keyword| rest.contains_key(*keyword));
        if composed && self.dialect == Dialect::Strict {
            return None;
        }
        if let Some(only) = rest.shift_remove("const") {
            rest.insert("enum".into(), json!([only]));
        }
        let kind = rest.shift_remove("type").or_else(|| implied_type(rest))?;
        let allows = |name: &str| kind == name || items(&kind).contains(&name.into());
        let mut fitted = json!({ "type": kind });
        rest.retain(|keyword, value| {
            let kept =
                keyword == "enum" || NUMERIC.contains(&keyword.as_str()) && value.is_number();
            if kept {
                fitted[keyword] = value.take();
            }
            !kept
        });
        let undo = match (allows("object"), allows("array")) {
            (true, false) => self.object(rest, &mut fitted)?,
            (false, true) if !composed => {
                let (item, undo) = self.fit(&rest.shift_remove("items").unwrap_or_default());
                fitted["items"] = item;
                if undo == Undo::Nothing { undo } else { Undo::Items(undo.into()) }
            }
            (false, false) => Undo::Nothing,
            _ => (self.dialect == Dialect::Plain).then_some(Undo::Nothing)?,
        };
        Some((fitted, undo))
    }

    fn object(&mut self, rest: &mut Keywords, fitted: &mut Value) -> Option<Undo> {
        let strict = self.dialect == Dialect::Strict;
        let listed = rest.shift_remove("properties").unwrap_or_else(|| json!({}));
        let listed = listed.as_object()?;
        let required = rest.shift_remove("required").unwrap_or_else(|| json!([]));
        let others = rest.get("additionalProperties");
        let closed = others == Some(&json!(false)) && !rest.contains_key("patternProperties");
        // An object that merely allows other properties can be closed; one that invites them cannot.
        let invites = !closed && (listed.is_empty() || others.is_some());
        let unlisted = |name: &Value| !listed.contains_key(name.as_str().unwrap_or_default());
        if strict && (invites || items(&required).iter().any(unlisted)) {
            return None;
        }
        let (mut properties, mut undos) = (Map::new(), Vec::new());
        for (name, schema) in listed {
            let (mut property, mut undo) = self.fit(schema);
            if strict && !items(&required).contains(&json!(name)) && !allows_null(&property) {
                property = json!({ "anyOf": [property, { "type": "null" }] });
                undo = Undo::Optional(undo.into());
            }
            properties.insert(name.clone(), property);
            undos.extend((undo != Undo::Nothing).then(|| (name.clone(), undo)));
        }
        fitted["properties"] = properties.into();
        fitted["required"] = if strict { listed.keys().cloned().collect() } else { required };
        if strict || closed {
            rest.shift_remove("additionalProperties");
            fitted["additionalProperties"] = false.into();
        }
        Some(if undos.is_empty() { Undo::Nothing } else { Undo::Properties(undos) })
    }

    fn union(&mut self, branches: &[Value]) -> Option<(Value, Undo)> {
        let (fitted, undos): (Vec<_>, Vec<_>) = branches.iter().map(|it| self.fit(it)).unzip();
        let undo = undos.into_iter().find(|undo| *undo != Undo::Nothing);
        // With two real branches, nothing tells which of them an answer is to be undone as.
        let is_ambiguous = fitted.iter().filter(|branch| branch["type"] != "null").count() > 1;
        (undo.is_none() || !is_ambiguous)
            .then(|| (json!({ "anyOf": fitted }), undo.unwrap_or(Undo::Nothing)))
    }

    fn follow(&mut self, reference: String) -> Option<(Value, Undo)> {
        let target = self.root.pointer(reference.strip_prefix('#')?)?;
        if self.entered.contains(&reference) {
            return None;
        }
        self.entered.push(reference);
        let fitted = self.fit(target);
        self.entered.pop();
        Some(fitted)
    }

    fn explain(&self, unsaid: &Value) -> Value {
        let mut text = format!("It must fit this JSON Schema: {unsaid}");
        if text.contains("\"$ref\"") {
            text += &format!(" References point into: {}", self.root);
        }
        text.into()
    }
}

fn implied_type(keywords: &Keywords) -> Option<Value> {
    if keywords.contains_key("properties") {
        return Some("object".into());
    }
    let choices = keywords.get("enum")?.as_array()?;
    let all = |is: fn(&Value) -> bool| choices.iter().all(is);
    let kinds = [
        ("string", all(Value::is_string)),
        ("number", all(Value::is_number)),
        ("boolean", all(Value::is_boolean)),
    ];
    kinds.into_iter().find_map(|(kind, fits)| fits.then(|| kind.into()))
}

fn allows_null(fitted: &Value) -> bool {
    let typed = fitted["type"] == "null" || items(&fitted["type"]).contains(&"null".into());
    let listed = fitted.get("enum").is_none_or(|choices| items(choices).contains(&Value::Null));
    typed && listed || items(&fitted["anyOf"]).iter().any(allows_null)
}
