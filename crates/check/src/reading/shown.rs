//! The text that reached a model, and the ways in which tools dress a file's lines.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use tackroom_core::Activity;

use crate::trace::exchanges;

/// What tools put in front of a line: its number, its file and number, its file, or a diff's mark.
static GUTTERS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let gutters = [r"^ *L?([0-9]+) ?[\t→:|│ -]", r"^[^ :]+?[:-]([0-9]+)[:-]", "^[^ :]+:", "^[+-]"];
    gutters.into_iter().flat_map(Regex::new).collect()
});

/// A prompt, or a tool's result.
pub(super) struct Passage<'a> {
    pub(super) text: &'a str,
    /// What the model wrote in the call that this answers.
    pub(super) written: String,
}

/// Each passage once: the same call with the same result shows nothing new.
pub(super) fn passages(trace: &[Activity]) -> Vec<Passage<'_>> {
    let told = trace.iter().filter_map(|activity| match activity {
        Activity::Prompt { text } | Activity::Instructions { text, .. } => Some((text, None)),
        _ => None,
    });
    let results = exchanges(trace).into_iter();
    let results = results.filter_map(|it| Some((&it.result?.output, Some(&it.call.input))));
    let mut known = HashSet::new();
    (told.chain(results).filter(|passage| known.insert(*passage)))
        .map(|(text, input)| Passage { text, written: input.map(strings).unwrap_or_default() })
        .collect()
}

fn strings(value: &Value) -> String {
    match value {
        Value::String(text) => format!("{text}\n"),
        Value::Array(items) => items.iter().map(strings).collect(),
        Value::Object(fields) => fields.values().map(strings).collect(),
        _ => String::new(),
    }
}

/// A line without its indentation, line end or byte order mark.
pub(super) fn bare(line: &str) -> &str {
    line.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
}

/// What line of a file `line` could be, the likeliest first, each with its number if one is shown.
pub(super) fn readings(line: &str) -> impl Iterator<Item = (&str, Option<usize>)> {
    // `cat -n` shows a blank line as a number and a tab, which is not a line that holds a number.
    let whole = (!line.ends_with('\t')).then(|| (bare(line), None));
    let undressed = GUTTERS.iter().filter_map(move |gutter| {
        let found = gutter.captures(line)?;
        let number = found.get(1).and_then(|number| number.as_str().parse().ok());
        Some((bare(&line[found.get(0)?.end()..]), number))
    });
    whole.into_iter().chain(undressed).chain([(bare(line), None)])
}
