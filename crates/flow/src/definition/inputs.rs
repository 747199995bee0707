//! What a step declares that it takes, and the values that its flow passes.

use std::fmt;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};
use tackroom_core::yaml::WordOr;
use tackroom_core::{Diagnostic, Diagnostics, Expr, Schema, Scope, Span, Spanned};

use super::StepSpec;
use super::binding::Binding;
use super::step::is_name;

/// A list of names, or names with a type or more to each.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(untagged)]
pub(super) enum Declarations {
    Names(Vec<Spanned<String>>),
    Described(IndexMap<String, Spanned<Option<WordOr<InputSpec>>>>),
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct InputSpec {
    /// A JSON Schema type, such as `string`, `integer` or `array`. By default, any.
    #[serde(rename = "type")]
    kind: Option<String>,
    description: Option<String>,
    /// The value if the flow passes none.
    default: Option<Value>,
    /// `false` makes it null if the flow passes none.
    required: Option<bool>,
}

impl<'de> Deserialize<'de> for Declarations {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either;

        impl<'de> Visitor<'de> for Either {
            type Value = Declarations;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a list of names, or a mapping from names")
            }

            fn visit_seq<A: SeqAccess<'de>>(self, names: A) -> Result<Self::Value, A::Error> {
                Deserialize::deserialize(SeqAccessDeserializer::new(names)).map(Declarations::Names)
            }

            fn visit_map<A: MapAccess<'de>>(self, names: A) -> Result<Self::Value, A::Error> {
                Deserialize::deserialize(MapAccessDeserializer::new(names))
                    .map(Declarations::Described)
            }
        }

        deserializer.deserialize_any(Either)
    }
}

impl Declarations {
    fn by_name(&self) -> IndexMap<&str, (&Span, InputSpec)> {
        let described = |spec: &Option<WordOr<InputSpec>>| match spec.clone() {
            Some(WordOr::Map(spec)) => spec,
            Some(WordOr::Word(kind)) => InputSpec { kind: Some(kind), ..InputSpec::default() },
            None => InputSpec::default(),
        };
        match self {
            Self::Names(names) => {
                names.iter().map(|name| (name.as_str(), (&name.span, described(&None)))).collect()
            }
            Self::Described(specs) => specs
                .iter()
                .map(|(name, spec)| (name.as_str(), (&spec.span, described(spec))))
                .collect(),
        }
    }
}

/// A value for every input of a step.
#[derive(Debug, Default)]
pub(crate) struct Inputs(IndexMap<String, Input>);

#[derive(Debug)]
struct Input {
    value: Binding,
    kind: Option<Schema>,
    span: Span,
}

impl Inputs {
    pub(super) fn load(step: &StepSpec, id: &Spanned<String>) -> Result<Self, Diagnostics> {
        let passed = || step.with.iter().flatten();
        let declared = match (&step.inputs, &step.uses) {
            (Some(declared), _) => declared.by_name(),
            (None, Some(_)) => IndexMap::new(),
            // An inline step has one caller, whose `with` says all that there is to declare.
            (None, None) => passed()
                .map(|(name, value)| (name.as_str(), (&value.span, InputSpec::default())))
                .collect(),
        };
        let mut found = Diagnostics::default();
        for (name, value) in passed().filter(|(name, _)| !declared.contains_key(name.as_str())) {
            let error =
                value.span.key(name).error(format!("step `{}` has no input `{name}`", id.value));
            found.push(
                error.help("declare it under the step's `inputs`").suggest(name, declared.keys()),
            );
        }
        let mut inputs: IndexMap<String, Input> = IndexMap::new();
        for (name, (span, spec)) in declared {
            if !is_name(name) {
                found.push(
                    span.key(name).error("an input's name is made of letters, digits, `_` and `-`"),
                );
            } else if let Some(other) =
                inputs.keys().find(|other| variable(other) == variable(name))
            {
                found.push(
                    span.key(name)
                        .error(format!("`{other}` and `{name}` would both be ${}", variable(name))),
                );
            }
            let value = step.with.as_ref().and_then(|with| with.get(name));
            inputs.extend(
                found
                    .take(Input::load(name, spec, span, value, id))
                    .map(|input| (name.to_owned(), input)),
            );
        }
        found.or(Self(inputs))
    }

    pub(crate) fn eval(&self, scope: &Scope) -> Result<Value, Diagnostic> {
        self.0.iter().map(|(name, input)| Ok((name, input.eval(name, scope)?))).collect()
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub(super) fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.0.values().flat_map(|input| input.value.expressions())
    }
}

impl Input {
    fn load(
        name: &str,
        spec: InputSpec,
        declared: &Span,
        passed: Option<&Spanned<Value>>,
        step: &Spanned<String>,
    ) -> Result<Self, Diagnostic> {
        const TYPES: [&str; 6] = ["string", "number", "integer", "boolean", "array", "object"];
        let kind = spec.kind.map(|kind| {
            let unknown = || declared.error(format!("unknown type `{kind}`")).suggest(&kind, TYPES);
            Schema::new(json!({ "type": kind })).map_err(|_| unknown())
        });
        let kind = kind.transpose()?;
        let input = match (passed, spec.default, spec.required) {
            (Some(value), ..) => {
                Self { value: Binding::parse(value, &value.span)?, kind, span: value.span.clone() }
            }
            (None, Some(default), _) => {
                Self { value: Binding::parse(&default, declared)?, kind, span: declared.clone() }
            }
            (None, None, Some(false)) => {
                Self { value: Binding::Fixed(Value::Null), kind: None, span: declared.clone() }
            }
            (None, None, _) => {
                let about = spec.description.map(|about| format!(": {about}")).unwrap_or_default();
                let error = step
                    .span
                    .error(format!("step `{}` needs the input `{name}`{about}", step.value));
                return Err(error.help("pass it under `with`"));
            }
        };
        if input.value.expressions().is_empty() {
            input.eval(name, &Scope::new())?;
        }
        Ok(input)
    }

    fn eval(&self, name: &str, scope: &Scope) -> Result<Value, Diagnostic> {
        let value = self.value.eval(scope)?;
        let fits = self.kind.as_ref().map_or(Ok(()), |kind| kind.check(&value));
        fits.map(|()| value).map_err(|why| self.span.error(format!("input `{name}`: {why}")))
    }
}

/// The environment variable in which commands find the input `name`.
pub(crate) fn variable(name: &str) -> String {
    format!("INPUT_{}", name.to_ascii_uppercase().replace('-', "_"))
}
