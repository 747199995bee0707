//! Adds an entry to a YAML file that a person wrote, and keeps every byte of theirs.

use serde_json::{Value, json};
use tackroom_core::{Source, yaml};

/// `text` with `name: value` in its top-level mapping `key`, which it need not have yet.
///
/// Each place that might suit is tried, and the parser says whether it does.
pub(super) fn with_entry(text: &str, key: &str, name: &str, value: &Value) -> Option<String> {
    let read = |text: &str| yaml::parse::<Value>(&Source::new("", text)).ok();
    let mut wanted = read(text).filter(|it| it.is_object() || it.is_null())?;
    let mapping = Some(&mut wanted[key]).filter(|it| it.is_object() || it.is_null())?;
    mapping[name] = value.clone();

    let (heading, end) = (format!("{key}:"), if text.contains("\r\n") { "\r\n" } else { "\n" });
    let line = |indent: &str| format!("{indent}{name}: {value}{end}");
    let mut places = vec![
        (text.len(), format!("{end}{heading}{end}{}", line("  "))),
        (text.len(), format!("{end}{}", line("  "))),
    ];
    for (at, _) in text.match_indices(&heading) {
        let Some((_, below)) = text[at..].split_once('\n') else { continue };
        let first = below.lines().find(|it| it.trim_start().starts_with(|c| c != '#'));
        let indent = first.map_or(0, |it| it.len() - it.trim_start().len());
        let indent = " ".repeat(if indent == 0 { 2 } else { indent });
        places.insert(0, (text.len() - below.len(), line(&indent)));
    }
    let brace_after = |at: usize| Some(at + text[at..].find('{')? + 1);
    let (entry, whole) = (format!("{}: {value}, ", json!(name)), json!({ name: value }));
    let within = text.match_indices(key).filter_map(|(at, _)| brace_after(at));
    places.extend(within.map(|at| (at, entry.clone())));
    places.extend(brace_after(0).map(|at| (at, format!("{}: {whole}, ", json!(key)))));

    let mut tried = places.into_iter().map(|(at, new)| [&text[..at], &new, &text[at..]].concat());
    tried.find(|text| read(text).as_ref() == Some(&wanted))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_is_added_however_the_file_is_laid_out() {
        let layouts = [
            ("", "\ntools:\n  new: 1\n"),
            ("# tools: none\na: b", "# tools: none\na: b\ntools:\n  new: 1\n"),
            ("\u{feff}a: é\r\n", "\u{feff}a: é\r\n\r\ntools:\r\n  new: 1\r\n"),
            ("tools:\n# soon\na: b\n", "tools:\n  new: 1\n# soon\na: b\n"),
            ("tools: # ours\n  # x\n    x: 2\n", "tools: # ours\n    new: 1\n  # x\n    x: 2\n"),
            ("a:\n  tools: []\ntools: {x: 2}\n", "a:\n  tools: []\ntools: {\"new\": 1, x: 2}\n"),
            ("{\"a\": {}}", "{\"tools\": {\"new\":1}, \"a\": {}}"),
        ];
        for (before, after) in layouts {
            assert_eq!(with_entry(before, "tools", "new", &json!(1)).as_deref(), Some(after));
        }
    }

    #[test]
    fn no_entry_is_added_where_it_would_change_another() {
        assert_eq!(with_entry("a: &same {x: 2}\ntools: *same\n", "tools", "new", &json!(1)), None);
    }
}
