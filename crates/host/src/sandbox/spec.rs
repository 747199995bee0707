//! The `sandbox:` value of the configuration.

use std::borrow::Cow;
use std::path::{Component, Path, PathBuf};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use tackroom_core::yaml::WordOr;
use tackroom_core::{Diagnostic, Spanned};

use crate::{Environment, Sandbox};

/// `off`, `on`, or `{ writable: [...] }`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct SandboxSpec(Option<Spanned<WordOr<Settings>>>);

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
struct Settings {
    /// More files and folders that commands may write. Each starts with `/` or `~/`.
    #[serde(default)]
    writable: Vec<Spanned<String>>,
}

impl SandboxSpec {
    pub fn resolve(&self, environment: &Environment) -> Result<Sandbox, Diagnostic> {
        let Some(spec) = &self.0 else { return Ok(Sandbox::default()) };
        match &spec.value {
            WordOr::Word(word) if word == "off" => Ok(Sandbox::Off),
            WordOr::Word(word) if word == "on" => Ok(Sandbox::default()),
            WordOr::Word(word) => Err((spec.span.error(format!("unknown sandbox `{word}`")))
                .help("write `off`, `on` or `{ writable: [PATH] }`")),
            WordOr::Map(settings) => {
                let writable = settings.writable.iter().map(|path| expand(path, environment));
                Ok(Sandbox::On { writable: writable.collect::<Result<_, _>>()? })
            }
        }
    }
}

fn expand(written: &Spanned<String>, environment: &Environment) -> Result<PathBuf, Diagnostic> {
    let path = Path::new(&written.value);
    let path = match (path.strip_prefix("~"), environment.path("HOME")) {
        (Ok(rest), Some(home)) => home.join(rest),
        (Ok(_), None) => return Err(written.span.error("`~` has no meaning while HOME is unset")),
        (Err(_), _) => path.to_owned(),
    };
    if path.is_relative() || path.components().any(|part| part == Component::ParentDir) {
        return Err((written.span.error(format!("`{}` is not a full path", written.value))).help(
            "start it with `/` or `~/` and leave out `..`; the workspace is writable already",
        ));
    }
    Ok(path)
}

impl JsonSchema for SandboxSpec {
    fn schema_name() -> Cow<'static, str> {
        "Sandbox".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        json_schema!({ "anyOf": [{ "enum": ["off", "on"] }, generator.subschema_for::<Settings>()] })
    }
}
