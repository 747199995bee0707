//! What replies are made of: phrases with holes, which can be translated, and values, which cannot.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

macro_rules! stock {
    ($($name:ident = $english:literal,)*) => {
        /// The phrases that every conversation has. `{1}` and `{2}` are holes for values.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "snake_case")]
        pub(crate) enum Stock {
            $(#[doc = $english] $name,)*
        }

        impl Stock {
            pub(crate) const ALL: &[Self] = &[$(Self::$name),*];

            pub(crate) fn english(self) -> &'static str {
                match self {
                    $(Self::$name => $english,)*
                }
            }
        }
    };
}

stock! {
    Offer = "How can I help?",
    Menu = "I can help with:",
    OutOfScope = "I cannot help with that here.",
    Clarify = "I am not sure what you mean. Could you put it another way?",
    NotActed = "I have not acted on that yet.",
    ModelDown = "I cannot read messages right now. Forms and buttons still work, or try again soon.",
    Resume = "Back to: {1}",
    Ask = "Please tell me: {1}",
    Attach = "Please attach: {1}",
    Choose = "Please choose: {1}",
    OneOf = "It can be: {1}",
    Invalid = "I could not accept that for: {1}",
    AtLeast = "It must be at least {1}.",
    AtMost = "It must be at most {1}.",
    Kept = "I have kept: {1}",
    Undeliverable = "This is not available: {1}",
    NothingToChoose = "There is nothing to choose from for: {1}",
    Unavailable = "I cannot look that up right now. Please try again in a moment.",
    NoAnswer = "I do not have an answer to that.",
    SoFar = "So far I have:",
    Confirm = "Please check this: {1}",
    GoAhead = "Shall I go ahead?",
    Stale = "That is not what is waiting for your confirmation, so I have not acted on it.",
    NothingOpen = "Nothing is waiting for that.",
    Declined = "I have not gone ahead. What would you like to change?",
    Cancelled = "I have cancelled this: {1}",
    Withdrawn = "What we were doing is no longer offered.",
    Ok = "Done: {1}",
    Noted = "Noted: {1}",
    Failed = "That did not go through.",
    TryAgain = "That did not go through this time. We can try again.",
    InDoubt = "I could not find out whether that went through.",
    Refused = "I cannot do that.",
    HandedOver = "I have passed this to a person, who will reply here.",
    Waiting = "A person will reply here. Your message has been passed on.",
    Yes = "yes",
    No = "no",
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Part {
    Stock(Stock),
    /// Written by the use case's author.
    Phrase(String),
    /// Shown as it is.
    Text(String),
}

/// One line of a reply: a part, and what goes into its holes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Line {
    pub(crate) pattern: Part,
    pub(crate) values: Vec<Part>,
}

impl Part {
    /// A value as a person would write it.
    pub(crate) fn value(value: &Value) -> Self {
        fn plain(value: &Value) -> String {
            match value {
                Value::String(text) => text.clone(),
                Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
                other => other.to_string(),
            }
        }
        match value {
            Value::Bool(true) => Self::Stock(Stock::Yes),
            Value::Bool(false) => Self::Stock(Stock::No),
            other => Self::Text(plain(other)),
        }
    }

    pub(crate) fn phrase(text: &str) -> Self {
        Self::Phrase(text.to_owned())
    }

    pub(crate) fn with(self, values: impl Into<Vec<Self>>) -> Line {
        Line { pattern: self, values: values.into() }
    }
}

impl Stock {
    pub(crate) fn with(self, value: Part) -> Line {
        Part::Stock(self).with([value])
    }
}

impl From<Stock> for Line {
    fn from(stock: Stock) -> Self {
        Part::Stock(stock).into()
    }
}

impl From<Part> for Line {
    fn from(part: Part) -> Self {
        part.with([])
    }
}

impl Line {
    /// An entry of a list.
    pub(crate) fn item(name: Part, value: Option<Part>) -> Self {
        match value {
            Some(value) => Part::Text("- {1}: {2}".to_owned()).with([name, value]),
            None => Part::Text("- {1}".to_owned()).with([name]),
        }
    }
}

/// Each hole of `pattern`: where it stands, how long it is, and its number.
fn find_holes(pattern: &str) -> impl Iterator<Item = (usize, usize, usize)> {
    pattern.match_indices('{').filter_map(|(start, _)| {
        let after = &pattern[start + 1..];
        let digits = after.bytes().take_while(u8::is_ascii_digit).count();
        let number = after[..digits].parse().ok().filter(|_| after[digits..].starts_with('}'))?;
        Some((start, digits + 2, number))
    })
}

pub(crate) fn holes(pattern: &str) -> BTreeSet<usize> {
    find_holes(pattern).map(|(_, _, number)| number).collect()
}

/// In one pass, so that a value which looks like a hole stays as it is.
pub(crate) fn fill(pattern: &str, values: &[&str]) -> String {
    let (mut filled, mut rest) = (String::new(), 0);
    for (start, length, number) in find_holes(pattern) {
        if let Some(value) = number.checked_sub(1).and_then(|index| values.get(index)) {
            filled.push_str(&pattern[rest..start]);
            filled.push_str(value);
            rest = start + length;
        }
    }
    filled + &pattern[rest..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_never_read_as_a_hole() {
        assert_eq!(fill("{2} {x} {1} {3} {", &["{2}", "é"]), "é {x} {2} {3} {");
    }
}
