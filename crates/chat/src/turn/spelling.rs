//! Finds words and numerals in a text, however they are cased, spaced or grouped.

use std::ops::Range;

/// Text in lower case without its spaces, and where each of its bytes came from.
pub(super) struct Folded {
    pub(super) text: String,
    origins: Vec<usize>,
}

impl Folded {
    pub(super) fn new(text: &str, bare: bool) -> Self {
        let mut folded = Self {
            text: String::with_capacity(text.len()),
            origins: Vec::with_capacity(text.len()),
        };
        let counts = |c: &char| if bare { c.is_alphanumeric() } else { !c.is_whitespace() };
        for (at, c) in text.char_indices().filter(|(_, c)| counts(c)) {
            let c = if matches!(c, '‘' | '’') { '\'' } else { c };
            folded.text.extend(c.to_lowercase());
            folded.origins.resize(folded.text.len(), at);
        }
        folded
    }

    /// The ranges of `original` that fold to `wanted`, and do not begin or end inside a word.
    pub(super) fn find(&self, wanted: &str, original: &str) -> Vec<Range<usize>> {
        let ranges = self.text.match_indices(wanted).map(|(at, _)| {
            let last = self.origins[at + wanted.len() - 1];
            self.origins[at]..original.ceil_char_boundary(last + 1)
        });
        // Scripts without spaces have no such edges, so only ASCII is held to them.
        let splits = |at: usize| {
            let joins = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_alphanumeric);
            joins(original.as_bytes()[..at].last()) && joins(original.as_bytes().get(at))
        };
        ranges.filter(|range| !splits(range.start) && !splits(range.end)).take(64).collect()
    }
}

/// Each run of digits, with the marks between them that group thousands or begin a fraction.
pub(super) fn numerals(text: &str) -> impl Iterator<Item = Range<usize>> {
    let digits = |from: usize| text[from..].bytes().take_while(u8::is_ascii_digit).count();
    let mut at = 0;
    std::iter::from_fn(move || {
        let start = at + text[at..].find(|c: char| c.is_ascii_digit())?;
        at = start + digits(start);
        while let Some(mark) = text[at..].chars().next() {
            let run = digits(at + mark.len_utf8());
            match mark {
                '.' | ',' | ':' if run > 0 => {}
                ' ' | '\'' | '\u{a0}' | '\u{202f}' if run == 3 => {}
                _ => break,
            }
            at += mark.len_utf8() + run;
        }
        Some(start..at)
    })
}

/// What a numeral may stand for: `1,030` is a thousand and thirty here, and just over one there.
pub(super) fn readings(numeral: &str) -> impl Iterator<Item = f64> {
    let groups: Vec<_> = numeral.split(|c: char| !c.is_ascii_digit()).collect();
    let whole = |groups: &[&str]| {
        groups.iter().skip(1).all(|group| matches!(group.len(), 2 | 3)).then(|| groups.concat())
    };
    let is_grouped = groups.len() == 1 || groups.last().is_some_and(|last| last.len() == 3);
    let integer = whole(&groups).filter(|_| is_grouped);
    let fraction = groups.split_last().filter(|(_, rest)| !rest.is_empty());
    let decimal = fraction.and_then(|(last, rest)| Some(format!("{}.{last}", whole(rest)?)));
    // "3 100" may be two numbers.
    let apart: Vec<_> =
        numeral.split(' ').filter(|part| *part != numeral).map(str::to_owned).collect();
    integer.into_iter().chain(decimal).chain(apart).filter_map(|reading| reading.parse().ok())
}
