//! Structured output: a schema in the form that every API takes, and the way back from it.

use serde_json::{Value, json};
use tackroom_core::Schema;

use crate::Tool;

/// APIs want an object at the root, so any other value travels in this field of one.
const WRAPPER: &str = "output";

#[derive(Clone, Debug)]
pub struct Format {
    schema: Schema,
    object: Value,
    wrapped: bool,
    /// The same system prompt comes with many questions, so it is worth caching.
    pub(crate) routine: bool,
    /// The likeliest answer is wanted, not a sample.
    pub(crate) greedy: bool,
}

impl Format {
    /// The name of the tool by which a model that has tools gives its final answer.
    pub const TOOL: &str = "finish";

    pub fn new(schema: &Schema) -> Self {
        let mut object = schema.json().clone();
        if let Some(keywords) = object.as_object_mut() {
            keywords.retain(|keyword, _| keyword != "$schema" && keyword != "$id");
        }
        let combines = ["anyOf", "oneOf", "allOf", "enum", "not"].map(|key| object.get(key));
        let wrapped = object["type"] != "object" || combines.iter().any(Option::is_some);
        if wrapped {
            move_references(&mut object);
            object =
                json!({"type": "object", "properties": {WRAPPER: object}, "required": [WRAPPER]});
        } else if object.get("properties").is_none() {
            object["properties"] = json!({});
        }
        Self { schema: schema.clone(), object, wrapped, routine: false, greedy: false }
    }

    /// For a question that is asked again and again under one system prompt. If `greedy`, a server
    /// of chat completions is asked for temperature 0, which some models refuse.
    #[must_use]
    pub fn routine(self, greedy: bool) -> Self {
        Self { routine: true, greedy, ..self }
    }

    pub fn tool(&self) -> Tool {
        Tool {
            name: Self::TOOL.to_owned(),
            description: "Give your final answer. Call it once, when the work is done.".to_owned(),
            parameters: self.object.clone(),
        }
    }

    /// For a prompt without tools. Some servers neither enforce a schema nor show it to the model.
    pub fn instructions(&self) -> String {
        format!("Answer with one JSON object and nothing else. Its JSON Schema:\n{}", self.object)
    }

    /// The value in the arguments of a call to [`Self::tool`], or where it does not fit.
    pub fn accept(&self, arguments: &Value) -> Result<Value, String> {
        let value = if self.wrapped { arguments.get(WRAPPER) } else { Some(arguments) };
        let value = value.ok_or_else(|| format!("\"{WRAPPER}\" is a required property"))?;
        self.schema.check(value).map(|()| value.clone())
    }

    /// The value in a reply that is JSON alone, fenced or not. It may not fit the schema.
    pub fn read(&self, reply: &str) -> Option<Value> {
        let reply = reply.trim();
        let fenced = reply.strip_prefix("```").and_then(|rest| rest.strip_suffix("```"));
        let json = fenced.map_or(reply, |inside| inside.strip_prefix("json").unwrap_or(inside));
        let value: Value = serde_json::from_str(json).ok()?;
        Some(value.get(WRAPPER).filter(|_| self.wrapped).cloned().unwrap_or(value))
    }

    pub(crate) fn wrap(&self, value: Value) -> Value {
        if self.wrapped { json!({WRAPPER: value}) } else { value }
    }

    pub(crate) fn object(&self) -> &Value {
        &self.object
    }

    /// Whether strict decoding can take it without refusing it or changing what it means.
    pub(crate) fn is_plain(&self, optional_fields: bool) -> bool {
        is_plain(&self.object, optional_fields)
    }
}

fn is_plain(schema: &Value, optional_fields: bool) -> bool {
    let Some(keywords) = schema.as_object() else { return false };
    let required =
        |name: &str| schema["required"].as_array().is_some_and(|all| all.contains(&name.into()));
    let complete = match schema["type"].as_str() {
        Some("object") => schema["properties"].as_object().is_some_and(|all| !all.is_empty()),
        Some("array") => keywords.contains_key("items"),
        other => other.is_some(),
    };
    complete
        && keywords.iter().all(|(keyword, value)| match keyword.as_str() {
            "type" | "required" | "enum" | "title" | "description" => true,
            "additionalProperties" => value == false,
            "items" => is_plain(value, optional_fields),
            "properties" => value.as_object().into_iter().flatten().all(|(name, field)| {
                (optional_fields || required(name)) && is_plain(field, optional_fields)
            }),
            _ => false,
        })
}

/// Points references to the root, and to paths from it, at the place where the root now stands.
fn move_references(schema: &mut Value) {
    match schema {
        Value::Object(keywords) => {
            for (keyword, value) in keywords {
                match value.as_str().and_then(|target| target.strip_prefix('#')) {
                    Some(path)
                        if keyword == "$ref" && (path.is_empty() || path.starts_with('/')) =>
                    {
                        *value = format!("#/properties/{WRAPPER}{path}").into();
                    }
                    _ => move_references(value),
                }
            }
        }
        Value::Array(items) => items.iter_mut().for_each(move_references),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn format(schema: Value) -> Format {
        Format::new(&Schema::new(schema).unwrap())
    }

    #[test]
    fn a_list_is_wrapped_and_keeps_its_references() {
        let defs = json!({"n": {"type": "integer"}});
        let list = format(json!({"type": "array", "items": {"$ref": "#/$defs/n"}, "$defs": defs}));
        let sent = Schema::new(list.tool().parameters).unwrap();
        assert!(sent.check(&json!({"output": [1]})).is_ok());
        assert!(sent.check(&json!({"output": ["one"]})).is_err());
        assert_eq!(list.accept(&json!({"output": [1]})), Ok(json!([1])));
        assert!(list.accept(&json!({"output": ["one"]})).is_err());
    }

    #[test]
    fn only_a_reply_that_is_json_alone_is_read() {
        let any = format(json!({"type": "object"}));
        assert_eq!(any.read("```json\n{\"ok\": false}\n```\n"), Some(json!({"ok": false})));
        assert_eq!(any.read("I would never answer {\"ok\": true}"), None);
    }
}
