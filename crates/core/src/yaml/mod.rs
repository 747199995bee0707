//! Reads YAML into plain structs that remember where each value stood.

mod explain;
mod spanned;
mod word_or;

use std::cell::RefCell;

use serde::de::DeserializeOwned;
use serde_saphyr::{Budget, Location, Options};

pub use self::spanned::Spanned;
pub use self::word_or::WordOr;
use crate::{Diagnostic, Source, Span};

const MAX_DEPTH: usize = 64;
/// Keys count as values too.
const MAX_VALUES: usize = 2_000_000;
const MAX_TEXT_BYTES: usize = 64 << 20;
/// Aliases may repeat this many values, and one more for each byte of the document.
const FREE_REPEATS: usize = 100_000;

thread_local! {
    /// The text that `parse` is reading. Serde has no way to hand context to a nested value.
    static READING: RefCell<Option<Span>> = const { RefCell::new(None) };
}

/// Parses one YAML (or JSON) document.
pub fn parse<T: DeserializeOwned>(source: &Source) -> Result<T, Diagnostic> {
    parse_part(&source.whole())
}

/// Parses a document that is part of a file, such as one line of JSONL.
pub fn parse_part<T: DeserializeOwned>(source: &Span) -> Result<T, Diagnostic> {
    let outer = READING.replace(Some(source.clone()));
    let parsed = serde_saphyr::from_str_with_options(source.text(), options(source.text().len()));
    READING.set(outer);
    parsed.map_err(|error| explain::explain(source, error.original_error()))
}

fn options(bytes: usize) -> Options {
    let mut budget = Budget::default();
    budget.max_depth = MAX_DEPTH;
    budget.max_nodes = MAX_VALUES;
    budget.max_total_scalar_bytes = MAX_TEXT_BYTES;
    // The limits above imply these. A suite may well use one anchor in each of its cases.
    budget.max_events = usize::MAX;
    budget.max_aliases = usize::MAX;
    budget.max_merge_keys = usize::MAX;
    budget.enforce_alias_anchor_ratio = false;

    let mut options = Options::default();
    options.budget = Some(budget);
    options.alias_limits.max_total_replayed_events = FREE_REPEATS + bytes;
    options.strict_booleans = true;
    // Otherwise `when: !res.ok && x` is read as a tag, and silently becomes `x`.
    options.reject_unsupported_tags = true;
    options.with_snippet = false;
    options
}

fn locate(within: &Span, location: Location) -> Span {
    let (span, text) = (location.span(), within.text());
    let (offset, length) = match span.byte_offset().zip(span.byte_len()) {
        Some((offset, length)) => (offset as usize, length as usize),
        // The place of a mistake in the syntax is known only in characters.
        None => (text.char_indices().nth(span.offset() as usize).map_or(text.len(), |it| it.0), 1),
    };
    let start = within.range.start + offset;
    within.source.span(start..start + length)
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;

    #[derive(Debug, Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Sample {
        when: Option<Spanned<String>>,
        agent: Option<Spanned<WordOr<Box<Sample>>>>,
    }

    fn read(text: &str) -> Result<Sample, Diagnostic> {
        parse(&Source::new("f.yaml", text))
    }

    #[test]
    fn places_count_characters_and_survive_a_byte_order_mark_and_crlf() {
        let sample = read("\u{feff}# été\r\nagent: { when: é }\r\nwhen: x").unwrap();
        assert_eq!(sample.when.unwrap().span.to_string(), "f.yaml:3:7");
        let WordOr::Map(inner) = sample.agent.unwrap().value else { panic!("not a mapping") };
        assert_eq!(inner.when.unwrap().span.to_string(), "f.yaml:2:16");
    }

    #[test]
    fn an_unknown_key_suggests_the_nearest() {
        let error = read("agent:\n  whn: x\n").unwrap_err();
        assert_eq!(error.to_string(), "f.yaml:2:3: unknown key `whn` (did you mean `when`?)");
    }

    #[test]
    fn a_leading_negation_is_not_dropped() {
        let error = read("when: !res.ok && x\n").unwrap_err();
        assert!(error.to_string().contains("put the whole value in quotes"), "{error}");
    }

    #[test]
    fn a_place_covers_the_whole_of_a_block_of_text() {
        let sample = read("when: |\n  one\n  two\n").unwrap();
        assert_eq!(sample.when.unwrap().span.narrow("two").to_string(), "f.yaml:3:3");
    }

    #[test]
    fn off_and_no_are_words() {
        assert!(
            matches!(read("agent: off").unwrap().agent.unwrap().value, WordOr::Word(w) if w == "off")
        );
    }
}
