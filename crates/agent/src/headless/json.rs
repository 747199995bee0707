//! Reads the CLIs' JSON, any part of which may be missing or have another type in another version.

use std::path::Path;

use serde_json::Value;

/// The CLIs read past a byte order mark.
pub(crate) fn parse_json(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(text.trim_start_matches('\u{feff}'))
}

/// Null for a file that is missing or damaged, which the CLIs pass over too.
pub(crate) fn read_json(file: &Path) -> Value {
    parse_json(&std::fs::read_to_string(file).unwrap_or_default()).unwrap_or_default()
}

/// The string in a field, if it is one.
pub(crate) fn string(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

/// The items in a field, if it is an array.
pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The entries in a field, if it is an object.
pub(crate) fn entries(table: &Value) -> impl Iterator<Item = (&String, &Value)> {
    table.as_object().into_iter().flatten()
}

/// The texts in content that is either one string or a list of blocks.
pub(crate) fn texts(content: &Value) -> Vec<&str> {
    let blocks = items(content).iter().filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(blocks).collect()
}
