//! Reads YAML into plain structs that remember where each value stood.

use std::borrow::Cow;
use std::cell::RefCell;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use schemars::{JsonSchema, SchemaGenerator};
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, DeserializeOwned, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_saphyr::{Error, Location, MessageFormatter, Options, UserMessageFormatter};

use crate::{Diagnostic, Source, Span};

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
    let mut options = Options::default();
    options.strict_booleans = true;
    // Otherwise `when: !res.ok && x` is read as a tag, and silently becomes `x`.
    options.reject_unsupported_tags = true;
    let outer = READING.replace(Some(source.clone()));
    let parsed = serde_saphyr::from_str_with_options(source.text(), options);
    READING.set(outer);
    parsed.map_err(|error| explain(source, error.original_error()))
}

fn explain(source: &Span, error: &Error) -> Diagnostic {
    let diagnostic = match error {
        Error::SerdeUnknownField { field, expected, .. } => {
            Diagnostic::new(format!("unknown key `{field}`")).suggest(field, expected)
        }
        Error::SerdeUnknownVariant { variant, expected, .. } => {
            Diagnostic::new(format!("unknown value `{variant}`")).suggest(variant, expected)
        }
        Error::UnsupportedTag { .. } => Diagnostic::new("YAML reads a leading `!` as a tag")
            .help("put the whole value in quotes"),
        other => Diagnostic::new(UserMessageFormatter.format_message(other)),
    };
    diagnostic.at(&error.location().map_or_else(|| source.clone(), |at| locate(source, at)))
}

fn locate(within: &Span, location: Location) -> Span {
    let span = location.span();
    let start = within.range.start + span.byte_offset().unwrap_or_default() as usize;
    within.source.span(start..start + span.byte_len().unwrap_or_default() as usize)
}

/// A value and its place in the file. Serde's `flatten` and `untagged` lose the place: avoid them.
#[derive(Clone, Debug)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}

impl<T> Spanned<T> {
    /// A value that we supply ourselves, and that stands in no file.
    pub fn given(value: T) -> Self {
        Self { value, span: Source::new("(built in)", "").whole() }
    }
}

impl<T> Deref for Spanned<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl From<&Source> for Spanned<String> {
    fn from(source: &Source) -> Self {
        Self { value: source.text().to_owned(), span: source.whole() }
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for Spanned<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let read = serde_saphyr::Spanned::<T>::deserialize(deserializer)?;
        let span = READING
            .with_borrow(|source| source.as_ref().map(|source| locate(source, read.defined)))
            .ok_or_else(|| {
                de::Error::custom("a value with a place must come from `yaml::parse`")
            })?;
        Ok(Self { value: read.value, span })
    }
}

impl<T: Serialize> Serialize for Spanned<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.value.serialize(serializer)
    }
}

impl<T: JsonSchema> JsonSchema for Spanned<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        T::schema_name()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> schemars::Schema {
        generator.subschema_for::<T>()
    }
}

/// A value that may be written as a word or as a mapping, such as `agent: NAME` or `agent: {…}`.
#[derive(Clone, Debug, JsonSchema)]
#[schemars(untagged, inline)]
pub enum WordOr<T> {
    Word(String),
    Map(T),
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for WordOr<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Either<T>(PhantomData<T>);

        impl<'de, T: Deserialize<'de>> Visitor<'de> for Either<T> {
            type Value = WordOr<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a word or a mapping")
            }

            fn visit_str<E: de::Error>(self, word: &str) -> Result<Self::Value, E> {
                Ok(WordOr::Word(word.to_owned()))
            }

            fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
                T::deserialize(MapAccessDeserializer::new(map)).map(WordOr::Map)
            }
        }

        deserializer.deserialize_any(Either(PhantomData))
    }
}

#[cfg(test)]
mod tests {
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
