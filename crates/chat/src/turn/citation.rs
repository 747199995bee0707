//! Whether the words that the model cites are there, and whether they bear out its value.
//!
//! This compares the model's claim with the text. It never works out what the text means.

use std::ops::Range;

use serde_json::Value;

use super::spelling::{Folded, numerals, readings};
use crate::contract::Field;
use crate::{Attachment, Origin, Role};

/// Formats that people say in one way and machines write in another.
const SPOKEN_FORMATS: [&str; 4] = ["date", "time", "date-time", "duration"];

/// The texts that a value may come from, the newest first.
pub(super) struct Sources<'a>(Vec<Source<'a>>);

struct Source<'a> {
    text: &'a str,
    origin: Origin,
    is_new: bool,
}

/// Some words of one source.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Place {
    source: usize,
    range: Range<usize>,
}

#[derive(Debug)]
pub(super) struct Cited {
    pub(super) value: Value,
    pub(super) origin: Origin,
    pub(super) quote: String,
    /// It is in this turn's message, not an earlier one.
    pub(super) is_new: bool,
    pub(super) places: Vec<Place>,
    /// The value itself is in the words. Otherwise it is the model's reading of them.
    pub(super) is_literal: bool,
}

impl Place {
    pub(super) fn overlaps(&self, other: &Self) -> bool {
        self.source == other.source
            && self.range.start < other.range.end
            && other.range.start < self.range.end
    }

    pub(super) fn is_within(&self, other: &Self) -> bool {
        self.source == other.source
            && other.range.start <= self.range.start
            && self.range.end <= other.range.end
    }
}

impl<'a> Sources<'a> {
    pub(super) fn new(
        text: &'a str,
        attached: &'a [Attachment],
        recent: &'a [(Role, String)],
        kept: &'a [Attachment],
    ) -> Self {
        let files = |files: &'a [Attachment], is_new| {
            let texts = files.iter().rev().filter_map(|file| file.text.as_deref());
            texts.map(move |text| Source { text, origin: Origin::Attachment, is_new })
        };
        let earlier = recent.iter().rev().filter(|(role, _)| *role == Role::User);
        let earlier = earlier.map(|(_, text)| Source { text, origin: Origin::User, is_new: false });
        let kept = &kept[..kept.len().saturating_sub(attached.len())];
        let message = Source { text, origin: Origin::User, is_new: true };
        Self(
            [message]
                .into_iter()
                .chain(files(attached, true))
                .chain(earlier)
                .chain(files(kept, false))
                .collect(),
        )
    }

    /// The value with its evidence, or why it is not believed. `taken` is what other fields cite.
    pub(super) fn cite(
        &self,
        field: &Field,
        value: &Value,
        quote: &str,
        taken: &[Place],
    ) -> Result<Cited, String> {
        let mut quoted: Vec<_> = self.find(quote, false).collect();
        if quoted.is_empty() {
            quoted.extend(self.find(quote, true));
        }
        let mut search =
            Search { sources: self, quoted, taken, places: Vec::new(), is_literal: true };
        let value = search.bear_out(value, field.schema.json(), field.verbatim)?;
        let Search { mut places, quoted, is_literal, .. } = search;
        if !is_literal || places.is_empty() {
            places.push(quoted.first().cloned().ok_or_else(|| format!("nobody said {quote:?}"))?);
        }
        let first = &places[0];
        let shown = quoted.iter().find(|quoted| first.is_within(quoted)).unwrap_or(first);
        let (origin, quote) = (self.0[shown.source].origin, self.words(shown).to_owned());
        let is_new = places.iter().any(|place| self.0[place.source].is_new);
        Ok(Cited { value, origin, quote, is_new, places, is_literal })
    }

    fn words(&self, place: &Place) -> &str {
        &self.0[place.source].text[place.range.clone()]
    }

    /// Where `words` stand, whatever their case and spacing. If `bare`, punctuation is ignored too.
    fn find(&self, words: &str, bare: bool) -> impl Iterator<Item = Place> {
        let wanted = Folded::new(words, bare).text;
        self.0.iter().enumerate().flat_map(move |(source, Source { text, .. })| {
            let ranges = if wanted.is_empty() {
                Vec::new()
            } else {
                Folded::new(text, bare).find(&wanted, text)
            };
            ranges.into_iter().map(move |range| Place { source, range })
        })
    }
}

struct Search<'a> {
    sources: &'a Sources<'a>,
    /// Each place where the quote stands.
    quoted: Vec<Place>,
    taken: &'a [Place],
    places: Vec<Place>,
    is_literal: bool,
}

impl Search<'_> {
    fn bear_out(
        &mut self,
        value: &Value,
        schema: &Value,
        verbatim: Option<bool>,
    ) -> Result<Value, String> {
        let format = schema["format"].as_str();
        let is_closed = schema.get("enum").or(schema.get("const")).is_some();
        let (found, may_be_read) = match value {
            Value::Array(items) => {
                return items
                    .iter()
                    .map(|item| self.bear_out(item, &schema["items"], verbatim))
                    .collect();
            }
            Value::Object(parts) => {
                let part = |(name, part): (&String, _)| {
                    Ok((name.clone(), self.bear_out(part, &schema["properties"][name], verbatim)?))
                };
                return parts.iter().map(part).collect::<Result<_, String>>().map(Value::Object);
            }
            Value::Number(number) => {
                (self.number(number.as_f64().unwrap_or(f64::NAN), verbatim)?, true)
            }
            Value::String(text) if is_closed && let Ok(number) = text.parse() => {
                (self.number(number, verbatim)?, true)
            }
            Value::String(text) => {
                let is_spoken = format.is_some_and(|format| SPOKEN_FORMATS.contains(&format));
                let exact = self.pick(self.sources.find(text, false));
                // An address with a dot more or less is another address.
                let found = exact.or_else(|| {
                    self.pick(self.sources.find(text, true)).filter(|_| format.is_none())
                });
                let is_free = !is_closed && format.is_none() && schema.get("pattern").is_none();
                if let Some(place) = found.as_ref().filter(|_| is_free && verbatim != Some(false)) {
                    self.places.push(place.clone());
                    return Ok(self.sources.words(place).into());
                }
                (found, is_closed || is_spoken)
            }
            Value::Bool(_) | Value::Null => (None, true),
        };
        match found {
            Some(place) => self.places.push(place),
            None if verbatim.map_or(may_be_read, |verbatim| !verbatim) => self.is_literal = false,
            None => return Err(format!("{value} is not in what the user said")),
        }
        Ok(value.clone())
    }

    /// A number in words is the model's to read. One in digits must be the one that was written.
    fn number(&self, value: f64, verbatim: Option<bool>) -> Result<Option<Place>, String> {
        let written = self.quoted.iter().flat_map(|quote| {
            let text = self.sources.0[quote.source].text;
            let all = numerals(text).map(|range| Place { source: quote.source, range });
            all.filter(|numeral| numeral.overlaps(quote))
        });
        let written: Vec<_> = written.collect();
        let is_it = |place: &&Place| {
            let before = &self.sources.0[place.source].text[..place.range.start];
            let has_sign = value >= 0.0 || before.ends_with(['-', '−']);
            has_sign
                && readings(self.sources.words(place))
                    .any(|reading| (reading - value.abs()).abs() < 1e-9)
        };
        let found = self.pick(written.iter().filter(is_it).cloned());
        if found.is_none() && !written.is_empty() && verbatim != Some(false) {
            return Err(format!(
                "{value} is not the number that the user wrote, or that is another field's"
            ));
        }
        Ok(found)
    }

    /// The best of the places that no other field has: one inside the quote, or else the first.
    fn pick(&self, places: impl Iterator<Item = Place>) -> Option<Place> {
        let free = places.filter(|place| !self.taken.contains(place));
        free.min_by_key(|place| {
            (place.source, !self.quoted.iter().any(|quote| place.is_within(quote)))
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn cite(schema: Value, said: &str, quote: &str, value: Value) -> Option<Value> {
        let field = Field::new("f", schema.as_object().unwrap(), &[]).unwrap();
        Sources::new(said, &[], &[], &[])
            .cite(&field, &value, quote, &[])
            .ok()
            .map(|cited| cited.value)
    }

    #[test]
    fn a_number_in_digits_must_be_the_one_that_was_written() {
        for (said, quote, value, believed) in [
            ("it was 1,030.50 dollars", "1,030.50", 1030.5, true),
            ("es waren 1.030,50 €", "1.030,50 €", 1030.5, true),
            ("c'était 12 500 euros", "12 500", 12500.0, true),
            ("it is -4 now", "-4", -4.0, true),
            ("top up 40", "40", -40.0, false),
            ("top up 40 euros", "40 euros", 40_000.0, false),
            ("forty euros", "forty", 40.0, true),
            ("it was 40", "40", 400.0, false),
            ("it was 40", "40", 40_000.0, false),
            ("it was 400", "40", 40.0, false),
            ("it was 40.50", "40", 40.0, false),
            ("at 6:15", "6", 6.0, false),
            ("it was 40.50", "40.50", 4050.0, false),
            ("I was charged", "40", 40.0, false),
            ("I was charged", "", 40.0, false),
        ] {
            let cited = cite(json!({"type": "number"}), said, quote, value.into());
            assert_eq!(cited.is_some(), believed, "{value} from {quote:?} in {said:?}");
        }
    }

    #[test]
    fn free_text_is_the_users_own_words() {
        let text = |said, value: &str| cite(json!({"type": "string"}), said, said, value.into());
        assert_eq!(text("at CAFÉ  Noir today", "Café Noir"), Some(json!("CAFÉ  Noir")));
        assert_eq!(text("send 1,030 now", "1030"), Some(json!("1,030")));
        assert_eq!(text("我要去北京开会", "北京"), Some(json!("北京")));
        assert_eq!(text("to Alice", "Ali"), None);
        assert_eq!(text("to my sister", "Anna"), None);
        assert_eq!(text("to my sister", " "), None);
    }

    #[test]
    fn only_a_closed_or_spoken_value_may_be_a_reading_of_the_words() {
        let fraud = |more| {
            cite(
                json!({"enum": ["fraud"], "verbatim": more}),
                "not mine",
                "not mine",
                "fraud".into(),
            )
        };
        assert_eq!((fraud(false).is_some(), fraud(true).is_some()), (true, false));
        assert!(
            cite(json!({"format": "date"}), "on 3 May", "3 May", "2027-05-03".into()).is_some()
        );
        assert!(
            cite(json!({"format": "email"}), "to a.b@x.org", "a.b@x.org", "ab@x.org".into())
                .is_none()
        );
        assert!(
            cite(json!({"pattern": "^\\d+$"}), "call 555-01", "555-01", "55501".into()).is_some()
        );
        assert!(
            cite(json!({"type": "array"}), "Ann and Bo", "Ann and Bo", json!(["Ann", "Cy"]))
                .is_none()
        );
    }
}
