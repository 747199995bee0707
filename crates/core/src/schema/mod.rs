//! JSON Schemas of what must come back from a model.

mod effort;

use std::sync::Arc;

use jsonschema::{ValidationOptions, Validator};
use serde_json::Value;

use crate::{Diagnostic, text};

/// How many mismatches one message lists.
const MAX_LISTED: usize = 10;

/// A schema that is known to be valid.
#[derive(Clone, Debug)]
pub struct Schema(Arc<(Value, Validator)>);

impl Schema {
    pub fn new(json: Value) -> Result<Self, Diagnostic> {
        Self::build(json, jsonschema::options())
    }

    /// One in which `format`, such as `date` or `email`, is a rule and not only a remark.
    pub fn with_formats(json: Value) -> Result<Self, Diagnostic> {
        Self::build(json, jsonschema::options().should_validate_formats(true))
    }

    fn build(json: Value, options: ValidationOptions<'_>) -> Result<Self, Diagnostic> {
        let validator = options.build(&json).map_err(|error| {
            Diagnostic::new(format!("this is not a valid JSON Schema: {}", describe(&error)))
        })?;
        Ok(Self(Arc::new((json, validator))))
    }

    pub fn json(&self) -> &Value {
        &self.0.0
    }

    /// Says where `value` does not fit, one mismatch a line.
    pub fn check(&self, value: &Value) -> Result<(), String> {
        let (schema, validator) = &*self.0;
        if validator.is_valid(value) {
            return Ok(());
        }
        if !effort::is_bearable(schema, value) {
            return Err(
                "it does not fit, and the schema's `$ref`s branch too often to say where".into()
            );
        }
        let errors = validator.iter_errors(value).take(MAX_LISTED);
        Err(errors.map(|error| describe(&error)).collect::<Vec<_>>().join("\n"))
    }
}

fn describe(error: &jsonschema::ValidationError<'_>) -> String {
    let what = text::clip(&error.to_string(), 300).replace('\n', " ");
    match error.instance_path().as_str() {
        "" => what,
        path => format!("at {path}: {what}"),
    }
}
