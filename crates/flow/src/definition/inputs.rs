//! What a step or a flow declares that it takes, and the values that are passed to it.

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

/// The values under a `with`.
pub(super) type With = IndexMap<String, Spanned<Value>>;

type Declared<'a> = IndexMap<&'a str, (&'a Span, InputSpec)>;
type Passed<'a> = IndexMap<&'a str, Spanned<Binding>>;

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
    pub(super) fn has(&self, name: &str) -> bool {
        self.by_name().contains_key(name)
    }

    fn by_name(&self) -> Declared<'_> {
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

/// A flow's inputs when no step calls it.
#[derive(Debug, Default)]
pub(crate) struct Given {
    pub(crate) values: Scope,
    /// Those that it needs and was not given. They are null in `values`.
    pub(super) missing: Vec<String>,
}

impl Given {
    /// What a case passes is data, in which `${{ }}` means nothing.
    pub(super) fn load(
        declared: Option<&Declarations>,
        with: &With,
        flow: Spanned<&str>,
    ) -> Result<Self, Diagnostics> {
        let (mut declared, mut missing) =
            (declared.map(Declarations::by_name).unwrap_or_default(), Vec::new());
        for (&name, (_, spec)) in &mut declared {
            if !with.contains_key(name)
                && spec.default.is_none()
                && spec.required.replace(false) != Some(false)
            {
                missing.push(name.to_owned());
            }
        }
        let fixed = |value: &Spanned<Value>| Spanned {
            value: Binding::Fixed(value.value.clone()),
            span: value.span.clone(),
        };
        let passed = with.iter().map(|(name, value)| (name.as_str(), fixed(value))).collect();
        let inputs = Inputs::bind(
            declared,
            passed,
            Taker { kind: "flow", name: flow.value, span: &flow.span },
        )?;
        Ok(Self { values: inputs.eval(&Scope::new())?, missing })
    }
}

/// Whose inputs they are, and where it is named.
#[derive(Clone, Copy)]
struct Taker<'a> {
    kind: &'a str,
    name: &'a str,
    span: &'a Span,
}

impl fmt::Display for Taker<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} `{}`", self.kind, self.name)
    }
}

impl Inputs {
    pub(super) fn of_step(step: &StepSpec, id: &Spanned<String>) -> Result<Self, Diagnostics> {
        let declared = match (&step.inputs, &step.uses) {
            (Some(declared), _) => declared.by_name(),
            (None, Some(_)) => IndexMap::new(),
            // An inline step has one caller, whose `with` says all that there is to declare.
            (None, None) => (step.with.iter().flatten())
                .map(|(name, value)| (name.as_str(), (&value.span, InputSpec::default())))
                .collect(),
        };
        Self::bind(declared, passed_by(step)?, Taker { kind: "step", name: id, span: &id.span })
    }

    /// What `step` passes to `flow`, which has `declared` its inputs.
    pub(super) fn of_call(
        step: &StepSpec,
        flow: &Spanned<String>,
        declared: Option<&Declarations>,
    ) -> Result<Self, Diagnostics> {
        let declared = declared.map(Declarations::by_name).unwrap_or_default();
        Self::bind(declared, passed_by(step)?, Taker { kind: "flow", name: flow, span: &flow.span })
    }

    fn bind(
        declared: Declared<'_>,
        mut passed: Passed<'_>,
        taker: Taker<'_>,
    ) -> Result<Self, Diagnostics> {
        let mut found = Diagnostics::default();
        for (name, value) in passed.iter().filter(|(name, _)| !declared.contains_key(*name)) {
            let error = value.span.key(name).error(format!("{taker} has no input `{name}`"));
            let help = format!("declare it under the {}'s `inputs`", taker.kind);
            found.push(error.help(help).suggest(name, declared.keys()));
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
            let input = found.take(Input::load(name, spec, span, passed.swap_remove(name), taker));
            inputs.extend(input.map(|input| (name.to_owned(), input)));
        }
        found.or(Self(inputs))
    }

    pub(crate) fn eval(&self, scope: &Scope) -> Result<Scope, Diagnostic> {
        self.0.iter().map(|(name, input)| Ok((name.clone(), input.eval(name, scope)?))).collect()
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub(crate) fn expressions(&self) -> impl Iterator<Item = &Expr> {
        self.0.values().flat_map(|input| input.value.expressions())
    }
}

fn passed_by(step: &StepSpec) -> Result<Passed<'_>, Diagnostics> {
    let mut found = Diagnostics::default();
    let passed = step.with.iter().flatten().filter_map(|(name, given)| {
        let value = found.take(Binding::parse(given, &given.span))?;
        Some((name.as_str(), Spanned { value, span: given.span.clone() }))
    });
    let passed = passed.collect();
    found.or(passed)
}

impl Input {
    fn load(
        name: &str,
        spec: InputSpec,
        declared: &Span,
        passed: Option<Spanned<Binding>>,
        taker: Taker<'_>,
    ) -> Result<Self, Diagnostic> {
        const TYPES: [&str; 6] = ["string", "number", "integer", "boolean", "array", "object"];
        let kind = spec.kind.map(|kind| {
            let unknown = || declared.error(format!("unknown type `{kind}`")).suggest(&kind, TYPES);
            Schema::new(json!({ "type": kind })).map_err(|_| unknown())
        });
        let kind = kind.transpose()?;
        let input = match (passed, spec.default, spec.required) {
            (Some(Spanned { value, span }), ..) => Self { value, kind, span },
            (None, Some(default), _) => {
                Self { value: Binding::parse(&default, declared)?, kind, span: declared.clone() }
            }
            (None, None, Some(false)) => {
                Self { value: Binding::Fixed(Value::Null), kind: None, span: declared.clone() }
            }
            (None, None, _) => {
                let about = spec.description.map(|about| format!(": {about}")).unwrap_or_default();
                let error = taker.span.error(format!("{taker} needs the input `{name}`{about}"));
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
