//! Places in a user's file.

use std::fmt;
use std::ops::Range;

use serde::de::DeserializeOwned;

use crate::{Diagnostic, Source};

/// A place in a user's file.
#[derive(Clone, Debug)]
pub struct Span {
    pub(crate) source: Source,
    pub(crate) range: Range<usize>,
}

impl Span {
    pub fn error(&self, message: impl Into<String>) -> Diagnostic {
        Diagnostic::new(message).at(self)
    }

    /// For a pattern that the regex library refused.
    pub fn not_a_regex(&self, error: impl fmt::Display) -> Diagnostic {
        // The library draws the pattern first and gives its reason last.
        let error = error.to_string();
        let why = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        self.error("this is not a regular expression").help(why)
    }

    pub fn file(&self) -> &str {
        self.source.name()
    }

    pub fn text(&self) -> &str {
        &self.source.text[self.range.clone()]
    }

    /// Reads this part of the file as JSON. `what` it should be goes into the message, as in "a label".
    pub fn json<T: DeserializeOwned>(&self, what: &str) -> Result<T, Diagnostic> {
        serde_json::from_str(self.text()).map_err(|error| {
            // The library counts from the start of the part, and ends its message with that place.
            let (line, column, said) = (error.line(), error.column(), error.to_string());
            let why = said.trim_end_matches(&format!(" at line {line} column {column}"));
            let above = self.text().split_inclusive('\n').take(line.saturating_sub(1));
            let offset = above.map(str::len).sum::<usize>() + column.saturating_sub(1);
            let start = self.range.start + offset.min(self.text().trim_end().len());
            self.source.span(start..start + 1).error(format!("this is not {what}: {why}"))
        })
    }

    /// Line and column, both counted from 1.
    pub fn position(&self) -> (usize, usize) {
        let before = &self.source.text[..self.range.start];
        let line = before.rsplit('\n').next().unwrap_or_default();
        (before.matches('\n').count() + 1, line.chars().count() + 1)
    }

    /// The key under which this value stands, if it is spelt `name`.
    #[must_use]
    pub fn key(&self, name: &str) -> Self {
        let found = self.source.text[..self.range.start].rfind(name);
        found.map_or_else(|| self.clone(), |start| self.source.span(start..start + name.len()))
    }

    /// Narrows to the first occurrence of `part`, if the file spells it that way.
    #[must_use]
    pub fn narrow(&self, part: &str) -> Self {
        match self.text().find(part) {
            Some(offset) => {
                let start = self.range.start + offset;
                self.source.span(start..start + part.len())
            }
            None => self.clone(),
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (line, column) = self.position();
        write!(f, "{}:{line}:{column}", self.file())
    }
}
