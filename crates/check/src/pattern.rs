//! A user's regular expression.

use std::fmt;

use regex_automata::meta::Regex;
use tackroom_core::{Diagnostic, Spanned};

use crate::ruling::Objection;

const SURELY_SMALL: usize = 256;
const TOO_LARGE: &str = "this regular expression takes more than 10 MiB once it is compiled";

/// Checked when it is read, and compiled only for as long as it is used: a suite may hold
/// thousands, and each is matched once a trial.
#[derive(Clone, Debug)]
pub(crate) struct Pattern(String);

impl Pattern {
    pub(crate) fn new(source: &Spanned<String>) -> Result<Self, Diagnostic> {
        regex_syntax::parse(source).map_err(|error| source.span.not_a_regex(error))?;
        // Only these can come out too large, which should be known before an agent is paid.
        if source.contains('{') || source.len() > SURELY_SMALL {
            compile(source).ok_or_else(|| source.span.error(TOO_LARGE))?;
        }
        Ok(Self(source.value.clone()))
    }

    /// The first of `texts` that it matches.
    pub(crate) fn first_in<'a>(
        &self,
        texts: &'a [impl AsRef<str>],
    ) -> Result<Option<&'a str>, Objection> {
        let regex = compile(&self.0).ok_or_else(|| Objection::Error(TOO_LARGE.to_owned()))?;
        Ok(texts.iter().map(AsRef::as_ref).find(|text| regex.is_match(*text)))
    }
}

fn compile(source: &str) -> Option<Regex> {
    // Building a whole automaton pays off only over many searches.
    Regex::builder().configure(Regex::config().dfa(false).onepass(false)).build(source).ok()
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
