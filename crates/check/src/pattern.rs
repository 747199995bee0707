//! A user's regular expression.

use std::fmt;

use regex_automata::meta::Regex;
use tackroom_core::{Diagnostic, Spanned};

use crate::ruling::Objection;

/// Checked when it is read, and compiled only for as long as it is used: a suite may hold
/// thousands, and each is matched once a trial.
#[derive(Clone, Debug)]
pub(crate) struct Pattern(String);

impl Pattern {
    pub(crate) fn new(source: &Spanned<String>) -> Result<Self, Diagnostic> {
        regex_syntax::parse(source).map_err(|error| source.span.not_a_regex(error))?;
        Ok(Self(source.value.clone()))
    }

    /// The first of `texts` that it matches.
    pub(crate) fn first_in<'a>(
        &self,
        texts: &'a [impl AsRef<str>],
    ) -> Result<Option<&'a str>, Objection> {
        // Building a whole automaton pays off only over many searches.
        let regex =
            Regex::builder().configure(Regex::config().dfa(false).onepass(false)).build(&self.0);
        let regex =
            regex.map_err(|why| Objection::Error(format!("`{self}` cannot be used: {why}")))?;
        Ok(texts.iter().map(AsRef::as_ref).find(|text| regex.is_match(*text)))
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
