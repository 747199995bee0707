//! One issue's file: read, and edited so that all else in it stays as it was saved.

use std::ops::Range;

use serde_json::{Map, Value};
use tackroom_core::{Diagnostic, Source, Span, text, yaml};

use crate::issue::without_reports;

const FENCE: &str = "---";
/// The first is ours. The others are what other tools that keep issues in files write. Case, and
/// what stands between the words, do not count.
const BLOCKER_KEYS: [&str; 7] =
    ["blockedby", "blocker", "blockers", "depends", "dependson", "dependency", "dependencies"];

#[derive(Clone, Debug)]
pub(super) struct Card {
    name: String,
    text: String,
    /// In lower case. Empty if the file has none.
    pub(super) status: String,
    pub(super) run: String,
    pub(super) blocked_by: Vec<String>,
    title: String,
    /// Without the reports of earlier runs.
    pub(super) body: String,
}

impl Card {
    pub(super) fn parse(name: &str, text: String) -> Result<Self, Diagnostic> {
        // Edits go by lines that end in LF.
        let text = if text.contains('\n') { text } else { text.replace('\r', "\n") };
        let source = Source::new(name, &text);
        let (keys, blocked_by, rest) = match front_matter(source.text()) {
            Some((front, rest)) => {
                let front = source.span(front);
                let keys = yaml::parse_part::<Option<Map<_, _>>>(&front)?.unwrap_or_default();
                let blocked_by = blockers(&keys, &front)?;
                (keys, blocked_by, &source.text()[rest..])
            }
            None if source.text().lines().next().is_some_and(is_fence) => {
                let fence = source.span(0..FENCE.len());
                return Err(fence.error("this front matter has no `---` to end it"));
            }
            None => (Map::new(), Vec::new(), source.text()),
        };
        let value = |key| keys.get(key).map(as_text).unwrap_or_default();
        let rest = rest.trim_start_matches('\n');
        let (first, below) = rest.split_once('\n').unwrap_or((rest, ""));
        let heading = first.strip_prefix('#').filter(|rest| rest.starts_with(char::is_whitespace));
        let (title, body) = match (value("title"), heading) {
            (title, Some(heading)) if title.is_empty() => (heading.trim().to_owned(), below),
            (title, _) => (title, rest),
        };
        Ok(Self {
            name: name.to_owned(),
            status: value("status").to_lowercase(),
            run: value("run"),
            blocked_by,
            title,
            body: without_reports(body),
            text,
        })
    }

    pub(super) fn text(&self) -> &str {
        &self.text
    }

    pub(super) fn title_or(&self, id: &str) -> String {
        if self.title.is_empty() { id } else { &self.title }.to_owned()
    }

    pub(super) fn is_closed(&self) -> bool {
        ["done", "closed"].contains(&self.status.as_str())
    }

    /// With a key of the front matter set to a word.
    pub(super) fn with(mut self, key: &str, word: &str) -> Result<Self, Diagnostic> {
        // A run's id may be all digits, or read as a number in some other way.
        let word = if key == "run" { format!("\"{word}\"") } else { word.to_owned() };
        let line = format!("{key}: {word}{}", self.line_end());
        if let Some((front, _)) = front_matter(&self.text) {
            let has_key =
                |line: &str| line.split_once(':').is_some_and(|(it, _)| it.trim_end() == key);
            let old =
                lines(&self.text).find(|(at, line)| front.contains(&at.start) && has_key(line));
            self.text.replace_range(old.map_or(front.end..front.end, |(at, _)| at), &line);
        }
        Self::parse(&self.name, self.text).map_err(|_| {
            Diagnostic::new(format!("cannot set `{key}` in {}", self.name))
                .help("write its front matter with one `key: value` a line")
        })
    }

    /// With a section added at the end.
    pub(super) fn and(mut self, section: &str) -> Result<Self, Diagnostic> {
        let gap = if self.text.ends_with('\n') { "\n" } else { "\n\n" };
        let added = format!("{gap}{}\n", section.trim_end()).replace('\n', self.line_end());
        self.text.push_str(&added);
        Self::parse(&self.name, self.text)
    }

    fn line_end(&self) -> &'static str {
        if self.text.contains("\r\n") { "\r\n" } else { "\n" }
    }
}

fn lines(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    let mut end = 0;
    text.split_inclusive('\n').map(move |line| {
        end += line.len();
        (end - line.len()..end, line)
    })
}

fn is_fence(line: &str) -> bool {
    line.trim_start_matches('\u{feff}').trim_end() == FENCE
}

/// What lies between the fences, and where the text goes on after them.
fn front_matter(text: &str) -> Option<(Range<usize>, usize)> {
    let mut lines = lines(text)
        .skip_while(|(_, line)| line.trim_matches(['\u{feff}', ' ', '\r', '\n']).is_empty());
    let (opening, _) = lines.next().filter(|(_, line)| is_fence(line))?;
    let (closing, _) = lines.find(|(_, line)| is_fence(line))?;
    Some((opening.end..closing.start, closing.end))
}

/// A blocker that went unnoticed would start work too early, so near misses are mistakes.
fn blockers(keys: &Map<String, Value>, front: &Span) -> Result<Vec<String>, Diagnostic> {
    let mut blockers = Vec::new();
    for (key, value) in keys {
        let place = front.narrow(key);
        let word = key.to_lowercase().replace(['_', '-', ' '], "");
        if !BLOCKER_KEYS.contains(&word.as_str()) {
            if text::nearest(&word, [BLOCKER_KEYS[0]]).is_some() && !value.is_boolean() {
                return Err(place.error(format!("unknown key `{key}`")).help("write `blocked_by`"));
            }
            continue;
        }
        let has_comment = || front.text().lines().any(|it| it.starts_with(key) && it.contains('#'));
        let listed = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        if listed.iter().any(Value::is_null) && (value.is_array() || has_comment()) {
            let error = place.error("YAML reads `#` as the start of a comment");
            return Err(error.help("write the ids without it, as in `blocked_by: [3, 4]`"));
        }
        for id in listed {
            blockers.push(as_written(id, front).ok_or_else(|| {
                let error = place.error("YAML reads this id as a number, so 1.10 may be 1.1");
                error.help("put it in quotes, as in `blocked_by: ['1.10']`")
            })?);
        }
    }
    blockers.retain(|id| !id.is_empty());
    Ok(blockers)
}

/// YAML makes numbers of `1.10` and `007`. Nothing, if the text has that number in two spellings.
fn as_written(id: &Value, front: &Span) -> Option<String> {
    if !id.is_f64() {
        return Some(as_text(id));
    }
    let words = front.text().split([' ', '\t', '\n', ',', '[', ']', '}']);
    let mut spellings = words.filter(|word| word.parse().ok() == id.as_f64());
    let first = spellings.next()?;
    spellings.all(|other| other == first).then(|| first.to_owned())
}

fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.trim().to_owned(),
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn card(text: &str) -> Result<Card, Diagnostic> {
        Card::parse("1.md", text.to_owned())
    }

    #[test]
    fn an_edit_keeps_the_byte_order_mark_line_ends_and_other_keys() {
        let saved =
            "\u{feff}---\r\nowner: me # note\r\nstatus: Ready\r\n---\r\n# Mend\r\nstatus: x";
        let read = card(saved).unwrap();
        assert_eq!((&*read.status, &*read.title, &*read.body), ("ready", "Mend", "status: x"));

        let edited = read.with("status", "claimed").unwrap().with("run", "2e5").unwrap();
        assert_eq!(edited.run, "2e5");
        assert_eq!(
            edited.and("Done.\n").unwrap().text(),
            "\u{feff}---\r\nowner: me # note\r\nstatus: claimed\r\nrun: \"2e5\"\r\n---\r\n\
             # Mend\r\nstatus: x\r\n\r\nDone.\r\n"
        );
    }

    #[test]
    fn blockers_are_read_in_every_form_or_refused() {
        let blockers = |line: &str| card(&format!("---\n{line}\n---\n")).map(|it| it.blocked_by);
        assert_eq!(blockers("blocked_by: [3, a-b, '#4']").unwrap(), ["3", "a-b", "#4"]);
        for key in ["depends_on", "depends-on", "dependsOn", "blockers", "blockedBy", "Blocked by"]
        {
            assert_eq!(blockers(&format!("{key}: 3")).unwrap(), ["3"], "{key}");
        }
        assert_eq!(blockers("blocked_by: [1.10, 1.2.3]").unwrap(), ["1.10", "1.2.3"]);
        assert_eq!(blockers("blocked_by: [010, 008]").unwrap(), ["010", "008"]);
        assert_eq!(blockers("blocked_by:").unwrap(), [""; 0]);
        for lost in ["blocked_by: #3", "blocked_by:\n- #3", "bloked_by: 3", "blockers: [1.10, 1.1]"]
        {
            assert!(blockers(lost).is_err(), "{lost}");
        }
    }
}
