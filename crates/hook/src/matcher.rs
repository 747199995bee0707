//! Which tools a hook is called for.

use std::str::FromStr;

use regex::Regex;

/// As in a hooks file: a regular expression for the whole name, or `*` for every tool.
#[derive(Clone, Debug, Default)]
pub struct Matcher(Option<Regex>);

impl Matcher {
    pub fn matches(&self, tool: &str) -> bool {
        self.0.as_ref().is_none_or(|names| names.is_match(tool))
    }
}

impl FromStr for Matcher {
    type Err = regex::Error;

    fn from_str(pattern: &str) -> Result<Self, Self::Err> {
        let names = (!matches!(pattern, "" | "*")).then(|| Regex::new(&format!("^(?:{pattern})$")));
        names.transpose().map(Self)
    }
}
