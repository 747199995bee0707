//! The regular expressions that someone wants to put in a hook, so that they can be measured first.

use regex::{Regex, RegexBuilder};
use tackroom_core::{Diagnostic, Source};

#[derive(Debug)]
pub struct Patterns(Vec<Regex>);

impl Patterns {
    /// `files` hold one pattern a line.
    pub fn new(given: &[String], files: &[Source], ignore_case: bool) -> Result<Self, Diagnostic> {
        let compile = |pattern: &str| {
            RegexBuilder::new(pattern).case_insensitive(ignore_case).build().map_err(|why| {
                Diagnostic::new(why.to_string()).help(
                    "for look-around and other syntax of your own engine, score it with --hook",
                )
            })
        };
        let listed = files.iter().flat_map(Source::lines);
        let listed = listed
            .map(|line| compile(line.text().trim_end_matches('\n')).map_err(|it| it.at(&line)));
        let all: Vec<_> =
            given.iter().map(|it| compile(it)).chain(listed).collect::<Result<_, _>>()?;
        if all.is_empty() {
            return Err(Diagnostic::new("there is no pattern to score"));
        }
        Ok(Self(all))
    }

    pub fn sources(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(Regex::as_str)
    }

    /// The places of the patterns that match.
    pub fn matching(&self, text: &str) -> Vec<usize> {
        (0..self.0.len()).filter(|place| self.0[*place].is_match(text)).collect()
    }
}
