//! The shapes that the model's answers are asked to have.

use serde_json::{Map, Value, json};
use tackroom_core::{Diagnostic, Schema};

use crate::contract::{Field, Kind, UseCase};

/// `schema` with only these keywords.
pub(super) fn shape(schema: &Value, keep: &[&str]) -> Value {
    let keywords =
        schema.as_object().into_iter().flatten().filter(|(key, _)| keep.contains(&key.as_str()));
    let kept = keywords.map(|(key, value)| match (key.as_str(), value.as_object()) {
        ("items", _) => (key.clone(), shape(value, keep)),
        ("properties", Some(inner)) => (
            key.clone(),
            inner.iter().map(|(name, schema)| (name.clone(), shape(schema, keep))).collect(),
        ),
        _ => (key.clone(), value.clone()),
    });
    Value::Object(kept.collect())
}

pub(crate) fn object<'a>(
    required: impl IntoIterator<Item = (&'a str, Value)>,
    optional: impl IntoIterator<Item = (&'a str, Value)>,
) -> Value {
    let owned = |(name, schema): (&str, Value)| (name.to_owned(), schema);
    let mut properties: Map<_, _> = required.into_iter().map(owned).collect();
    let required: Vec<_> = properties.keys().cloned().collect();
    properties.extend(optional.into_iter().map(owned));
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}

fn one_of(words: &[&str]) -> Value {
    json!({ "type": "string", "enum": words })
}

fn any_text() -> Value {
    json!({ "type": "string" })
}

fn language() -> (&'static str, Value) {
    ("language", json!({ "type": "string", "pattern": "^[a-z]{2,3}$" }))
}

pub(super) fn routing(names: &[&str], asked_about: &[&str]) -> Result<Schema, Diagnostic> {
    let mut intent =
        one_of(&[names, &["out_of_scope", "hand_over", "small_talk", "recap", "clarify"]].concat());
    if !asked_about.is_empty() {
        let question =
            object([("do", one_of(&["side_question"])), ("use_case", one_of(asked_about))], []);
        intent = json!({ "anyOf": [intent, question] });
    }
    let intents = json!({ "type": "array", "items": intent, "minItems": 1, "maxItems": 3 });
    Schema::new(object([("intents", intents)], [language()]))
}

/// Limits such as `maximum` are left out: a decoder that enforced them would bend a value that is
/// wrong into one that the user never gave. `phrases` is how many to translate, for a user whose
/// language is not the use case's.
pub(super) fn reading(
    use_case: &UseCase,
    form: &[Field],
    names: &[&str],
    phrases: Option<usize>,
) -> Result<Schema, Diagnostic> {
    let fields = use_case.fields.iter().chain(form).filter(|field| !field.is_read_only);
    let filling = fields.map(|field| {
        let id = ("field", one_of(&[&field.id]));
        let stating = |value| {
            object(
                [
                    ("do", one_of(&["set", "correct"])),
                    id.clone(),
                    ("quote", any_text()),
                    ("value", value),
                ],
                [],
            )
        };
        match field.kind {
            Kind::Stated => {
                stating(shape(field.schema.json(), &["type", "enum", "items", "properties"]))
            }
            Kind::Attached if field.takes_several() => {
                stating(json!({ "type": "array", "items": any_text() }))
            }
            Kind::Attached => stating(any_text()),
            Kind::Chosen { .. } => {
                let ids = ("ids", json!({ "type": "array", "items": any_text() }));
                let confidence = ("confidence", json!({ "type": "number" }));
                object(
                    [("do", one_of(&["select"])), id, ids, ("reason", any_text()), confidence],
                    [("question", any_text())],
                )
            }
        }
    });
    let mut commands: Vec<_> = filling.collect();
    let most = commands.len() + 2;
    let passage = ("passage", json!({ "type": "integer" }));
    let words =
        ["confirm", "decline", "cancel", "recap", "hand_over", "small_talk", "out_of_scope"];
    commands.extend([
        object([("do", one_of(&words))], []),
        object(
            [("do", one_of(&["side_question"])), passage],
            phrases.map(|_| ("translation", any_text())),
        ),
        object([("do", one_of(&["clarify"]))], [("question", any_text())]),
        object([("do", one_of(&["start"])), ("use_case", one_of(names))], []),
    ]);
    let commands =
        ("commands", json!({ "type": "array", "items": { "anyOf": commands }, "maxItems": most }));
    let phrases = phrases.filter(|count| *count > 0).map(|count| ("phrases", numbered(count)));
    Schema::new(object([commands].into_iter().chain(phrases), [language()]))
}

fn numbered(count: usize) -> Value {
    let numbers: Vec<_> = (1..=count).map(|number| number.to_string()).collect();
    object(numbers.iter().map(|number| (number.as_str(), any_text())), [])
}

pub(super) fn translating(count: usize) -> Result<Schema, Diagnostic> {
    Schema::new(object([("phrases", numbered(count))], []))
}

pub(super) fn consent() -> Result<Schema, Diagnostic> {
    let word = one_of(&["confirm", "decline"]);
    let list = json!({ "type": "array", "items": word, "minItems": 1, "maxItems": 1 });
    Schema::new(object([("commands", list)], []))
}
