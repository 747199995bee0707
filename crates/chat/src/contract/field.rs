//! One typed field, from a use case's file or from a backend's form.

use serde::Deserialize;
use serde_json::{Map, Value};
use tackroom_core::{Diagnostic, Schema};

const MAX_FORM_FIELDS: usize = 100;
const MIN_CONFIDENCE: f64 = 0.5;

const OUR_KEYS: [&str; 6] =
    ["optional", "ask", "catalog", "min_confidence", "verbatim", "attachment"];

/// A schema ignores a key that it does not know, so a misspelt limit would be no limit.
#[rustfmt::skip]
const SCHEMA_KEYS: [&str; 47] = [
    "type", "enum", "const", "title", "description", "default", "examples", "readOnly", "writeOnly",
    "deprecated", "$comment", "$defs", "$ref", "$schema", "format", "pattern", "minLength",
    "maxLength", "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "items",
    "prefixItems", "contains", "minContains", "maxContains", "minItems", "maxItems", "uniqueItems",
    "properties", "patternProperties", "additionalProperties", "propertyNames", "required",
    "dependentRequired", "minProperties", "maxProperties", "allOf", "anyOf", "oneOf", "not", "if",
    "then", "else", "contentMediaType",
];

#[derive(Clone, Debug)]
pub(crate) struct Field {
    pub(crate) id: String,
    /// What it is called in a list.
    pub(crate) title: String,
    pub(crate) description: Option<String>,
    pub(crate) ask: Option<String>,
    pub(crate) schema: Schema,
    pub(crate) kind: Kind,
    pub(crate) is_required: bool,
    /// Only `prefill` may fill it.
    pub(crate) is_read_only: bool,
    pub(crate) default: Option<Value>,
    /// Whether the value must stand in the user's words as it is. By default its type decides.
    pub(crate) verbatim: Option<bool>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Kind {
    /// The user states it.
    Stated,
    /// The user picks it, or several if it is an array.
    Chosen {
        catalog: String,
        min_confidence: f64,
    },
    Attached,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Extras {
    optional: bool,
    ask: Option<String>,
    catalog: Option<String>,
    min_confidence: Option<f64>,
    verbatim: Option<bool>,
    attachment: bool,
}

/// What is wrong with a field, and under which of its keys.
pub(crate) type Flaw = (String, Box<Diagnostic>);

fn flaw(key: &str, problem: Diagnostic) -> Flaw {
    (key.to_owned(), problem.into())
}

impl Field {
    pub(crate) fn new(
        id: &str,
        spec: &Map<String, Value>,
        catalogs: &[&str],
    ) -> Result<Self, Flaw> {
        let (ours, keywords): (Map<_, _>, Map<_, _>) =
            spec.clone().into_iter().partition(|(key, _)| OUR_KEYS.contains(&key.as_str()));
        for (key, value) in &ours {
            Extras::deserialize(serde_json::json!({ key: value }))
                .map_err(|why| flaw(key, Diagnostic::new(format!("`{key}` has an {why}"))))?;
        }
        let extras = Extras::deserialize(Value::from(ours)).unwrap_or_default();
        let schema = Schema::with_formats(keywords.into()).map_err(|error| flaw("", error))?;
        let keyword = |key: &str| schema.json().get(key);
        let text = |key: &str| keyword(key).and_then(Value::as_str).map(str::to_owned);
        let kind = extras.kind(catalogs)?;
        let default = keyword("default").cloned();
        if let Some(value) = &default {
            let unfit = match kind {
                Kind::Stated => schema.check(value).err(),
                Kind::Chosen { .. } | Kind::Attached => {
                    Some("only the user can give this field".to_owned())
                }
            };
            if let Some(why) = unfit {
                return Err(flaw(
                    "default",
                    Diagnostic::new(format!("this default does not fit: {why}")),
                ));
            }
        }
        Ok(Self {
            id: id.to_owned(),
            title: text("title").unwrap_or_else(|| id.replace('_', " ")),
            description: text("description"),
            ask: extras.ask,
            is_required: !extras.optional && default.is_none(),
            is_read_only: keyword("readOnly") == Some(&Value::Bool(true)),
            verbatim: extras.verbatim,
            default,
            kind,
            schema,
        })
    }

    /// The first key of a field in a file that would have no effect.
    pub(super) fn check_keys(spec: &Map<String, Value>) -> Result<(), Flaw> {
        let known = || OUR_KEYS.iter().chain(&SCHEMA_KEYS);
        let is_unknown =
            |key: &&String| !key.starts_with("x-") && !known().any(|known| known == key);
        match spec.keys().find(is_unknown) {
            Some(key) => Err(flaw(
                key,
                Diagnostic::new(format!("unknown key `{key}`")).suggest(key, known()),
            )),
            None => Ok(()),
        }
    }

    /// The fields of a backend's form: `{fields: {NAME: …}}`, or the JSON Schema of an object.
    pub(crate) fn of_form(form: &Value, catalogs: &[&str]) -> Result<Vec<Self>, String> {
        let listed =
            form.get("fields").or_else(|| form.get("properties")).and_then(Value::as_object);
        let listed = listed.ok_or("a form needs an object under `fields` or `properties`")?;
        if listed.len() > MAX_FORM_FIELDS {
            return Err(format!("a form may have at most {MAX_FORM_FIELDS} fields"));
        }
        let is_optional = |id: &str| match form["required"].as_array() {
            Some(required) => !required.iter().any(|name| name == id),
            None => form.get("fields").is_none(),
        };
        let read = |(id, spec): (&String, &Value)| {
            let spec =
                spec.as_object().ok_or_else(|| format!("the field `{id}` is not an object"))?;
            let mut field = Self::new(id, spec, catalogs)
                .map_err(|(_, why)| format!("the field `{id}`: {why}"))?;
            field.is_required &= !is_optional(id);
            Ok(field)
        };
        listed.iter().map(read).collect()
    }

    pub(crate) fn takes_several(&self) -> bool {
        self.schema.json()["type"] == "array"
    }

    pub(crate) fn is_free_text(&self) -> bool {
        let schema = self.schema.json();
        schema["type"] == "string"
            && ["enum", "const", "format", "pattern"].iter().all(|key| schema.get(key).is_none())
    }

    /// The schema of one value, whether it takes one or several.
    pub(crate) fn each(&self) -> &Value {
        let schema = self.schema.json();
        if self.takes_several() { &schema["items"] } else { schema }
    }

    /// What the user is asked for, and the model is told to look for.
    pub(crate) fn meaning(&self) -> &str {
        self.description.as_deref().unwrap_or(&self.title)
    }

    pub(crate) fn catalog(&self) -> Option<&str> {
        match &self.kind {
            Kind::Chosen { catalog, .. } => Some(catalog),
            Kind::Stated | Kind::Attached => None,
        }
    }
}

impl Extras {
    fn kind(&self, catalogs: &[&str]) -> Result<Kind, Flaw> {
        let wrong = |key, problem: &str| Err(flaw(key, Diagnostic::new(problem)));
        match (&self.catalog, self.min_confidence) {
            (Some(_), _) if self.attachment => {
                wrong("attachment", "a field has a `catalog` or is an `attachment`, not both")
            }
            (Some(name), _) if !catalogs.contains(&name.as_str()) => {
                let unknown =
                    Diagnostic::new(format!("there is no catalog `{name}` in this use case"));
                Err(flaw("catalog", unknown.suggest(name, catalogs)))
            }
            (Some(_), Some(least)) if !(0.0..=1.0).contains(&least) => {
                wrong("min_confidence", "`min_confidence` lies between 0 and 1")
            }
            (Some(name), least) => Ok(Kind::Chosen {
                catalog: name.clone(),
                min_confidence: least.unwrap_or(MIN_CONFIDENCE),
            }),
            (None, Some(_)) => {
                wrong("min_confidence", "`min_confidence` needs a `catalog` beside it")
            }
            (None, None) if self.attachment => Ok(Kind::Attached),
            (None, None) => Ok(Kind::Stated),
        }
    }
}
