//! Inputs for the fields that are missing, and the values that come back from them.
//!
//! An input's name says how to read its value, and then names its field. The engine checks them all.

use maud::{Markup, html};
use serde_json::{Map, Value};
use tackroom_chat::FormField;

use crate::ui::Text;

const TEXT: &str = "text:";
const JSON: &str = "json:";
/// JSON, and one of an array.
const ITEM: &str = "item:";

pub(super) fn input(field: &FormField) -> Markup {
    let FormField { field_id: id, schema, .. } = field;
    let title = schema["title"].as_str().map_or_else(|| id.replace('_', " "), str::to_owned);
    let (choices, kind) = (choices(field), schema["type"].as_str().unwrap_or_default());
    let hint = schema["description"].as_str().map(Text);
    html! {
        @if kind == "array" && !choices.is_empty() {
            fieldset.chat-field {
                legend { (Text(title)) }
                @for (value, label) in choices {
                    label.row { input type="checkbox" name={ (ITEM) (id) } value=(value.to_string()); (Text(label)) }
                }
            }
        } @else {
            label.chat-field title=[hint] {
                span { (Text(title)) }
                @if !choices.is_empty() {
                    select name={ (JSON) (id) } {
                        option value="" { "Choose…" }
                        @for (value, label) in choices { option value=(value.to_string()) { (Text(label)) } }
                    }
                } @else if kind == "string" {
                    input type=(if schema["format"] == "date" { "date" } else { "text" }) name={ (TEXT) (id) };
                } @else if matches!(kind, "number" | "integer") {
                    input type="number" step="any" name={ (JSON) (id) };
                } @else {
                    input name={ (JSON) (id) } placeholder="JSON";
                }
            }
        }
    }
}

/// The values that a field can have, each with its label, if they can be listed.
fn choices(FormField { schema, options, .. }: &FormField) -> Vec<(Value, String)> {
    let listed = schema["enum"].as_array().or(schema["items"]["enum"].as_array());
    let labelled = |it: &Value| (it.clone(), it.as_str().map_or(it.to_string(), str::to_owned));
    if !options.is_empty() {
        options.iter().map(|option| (option.id.clone(), option.label.clone())).collect()
    } else if schema["type"] == "boolean" {
        vec![(true.into(), "Yes".to_owned()), (false.into(), "No".to_owned())]
    } else {
        listed.into_iter().flatten().map(labelled).collect()
    }
}

/// The fields that a form has filled in, if any.
pub(super) fn given(form: &[(String, String)]) -> Option<Map<String, Value>> {
    let mut fields = Map::new();
    for (name, text) in form.iter().filter(|(_, text)| !text.trim().is_empty()) {
        // What is not JSON is a string, which the engine refuses in its own words if it must.
        let json = || serde_json::from_str(text).unwrap_or_else(|_| text.as_str().into());
        if let Some(id) = name.strip_prefix(TEXT) {
            fields.insert(id.to_owned(), text.trim().into());
        } else if let Some(id) = name.strip_prefix(JSON) {
            fields.insert(id.to_owned(), json());
        } else if let Some(id) = name.strip_prefix(ITEM)
            && let Value::Array(items) = fields.entry(id).or_insert(Value::Array(Vec::new()))
        {
            items.push(json());
        }
    }
    (!fields.is_empty()).then_some(fields)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_value_has_the_type_that_its_input_names() {
        let form = [
            ("seen", "3"),
            ("text:zip", "01234"),
            ("json:amount", "12.5"),
            ("json:left", " "),
            ("json:odd", "twelve"),
            ("item:files", "\"a\""),
            ("item:files", "7"),
        ];
        let form = form.map(|(name, text)| (name.to_owned(), text.to_owned()));
        let fields = json!({ "zip": "01234", "amount": 12.5, "odd": "twelve", "files": ["a", 7] });
        assert_eq!(given(&form).map(Value::from), Some(fields));
        assert_eq!(given(&form[..1]), None);
    }
}
