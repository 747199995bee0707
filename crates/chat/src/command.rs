//! What a message means, as the model reports it. A command is a claim until code has checked it.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// More than any message needs.
const MAX_COMMANDS: usize = 64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub(crate) enum Command {
    /// Starts a use case, or takes up one that was interrupted.
    Start {
        use_case: String,
    },
    Set(Extract),
    Correct(Extract),
    Select(Selection),
    Confirm,
    Decline,
    Cancel,
    SideQuestion {
        /// Whose knowledge to look in. By default the active use case's.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        use_case: Option<String>,
        /// The passage that answers it, counted from 1.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        passage: Option<usize>,
        /// That passage in the user's language.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        translation: Option<String>,
    },
    Clarify {
        #[serde(default, skip_serializing_if = "Option::is_none")]
        question: Option<String>,
    },
    /// Asks what has been collected or done.
    Recap,
    HandOver,
    OutOfScope,
    SmallTalk,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Extract {
    pub(crate) field: String,
    /// The words that state the value.
    #[serde(default)]
    pub(crate) quote: String,
    pub(crate) value: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Selection {
    pub(crate) field: String,
    pub(crate) ids: Vec<Value>,
    pub(crate) confidence: f64,
    #[serde(default)]
    pub(crate) reason: String,
    /// What to ask the user, if the model is unsure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) question: Option<String>,
}

impl Command {
    /// The commands that may be given as a bare word. Any other word starts the use case of that name.
    pub(crate) const WORDS: [&str; 9] = [
        "confirm",
        "decline",
        "cancel",
        "side_question",
        "clarify",
        "recap",
        "hand_over",
        "out_of_scope",
        "small_talk",
    ];

    /// Each entry of a model's list, or why it is no command. `None` if there is no such list.
    pub(crate) fn list(list: &Value) -> Option<Vec<Result<Self, (Value, String)>>> {
        let entries = list.as_array().filter(|entries| entries.len() <= MAX_COMMANDS)?;
        let read = |entry: &Value| match entry.as_str() {
            Some(word) if Self::WORDS.contains(&word) => Self::deserialize(json!({ "do": word })),
            Some(name) => Ok(Self::Start { use_case: name.to_owned() }),
            None => Self::deserialize(entry),
        };
        Some(
            entries
                .iter()
                .map(|it| read(it).map_err(|why| (it.clone(), why.to_string())))
                .collect(),
        )
    }

    /// Whether it speaks against doing anything now.
    pub(crate) fn holds_back(&self) -> bool {
        matches!(self, Self::Decline | Self::Cancel | Self::Clarify { .. } | Self::HandOver)
    }

    /// The field that it fills.
    pub(crate) fn field(&self) -> Option<&str> {
        match self {
            Self::Set(Extract { field, .. })
            | Self::Correct(Extract { field, .. })
            | Self::Select(Selection { field, .. }) => Some(field),
            _ => None,
        }
    }
}

/// A command of a trace, as in `set amount = 40 (quote: “forty”)`. Nothing in it is left out, and
/// what a model wrote that has no verb stays as it is.
pub fn command_in_words(command: &Value) -> String {
    let bare = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let Some((verb, parts)) = command["do"].as_str().zip(command.as_object()) else {
        return bare(command);
    };
    let first_of = |keys: [&'static str; 2]| keys.into_iter().find(|key| parts.contains_key(*key));
    let (subject, value) = (first_of(["field", "use_case"]), first_of(["value", "ids"]));
    let mut words = verb.replace('_', " ");
    words.extend(subject.map(|key| format!(" {}", bare(&parts[key]))));
    words.extend(value.map(|key| format!(" = {}", quoted(&parts[key]))));
    let is_told = |key: &str| [Some("do"), subject, value].contains(&Some(key));
    let rest = parts.iter().filter(|(key, value)| !is_told(key) && *value != "");
    let rest = Vec::from_iter(rest.map(|(key, value)| format!("{key}: {}", quoted(value))));
    words.extend((!rest.is_empty()).then(|| format!(" ({})", rest.join(", "))));
    words
}

fn quoted(value: &Value) -> String {
    match value {
        Value::String(text) => format!("“{text}”"),
        Value::Array(items) if !items.is_empty() => {
            Vec::from_iter(items.iter().map(quoted)).join(", ")
        }
        other => other.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_told_in_words_and_what_is_none_as_it_was_written() {
        for (command, words) in [
            (json!(Command::HandOver), "hand over"),
            (json!(Command::Start { use_case: "dispute".into() }), "start dispute"),
            (
                json!({"do": "set", "field": "amount", "quote": "forty", "value": 40}),
                "set amount = 40 (quote: “forty”)",
            ),
            (
                json!({"do": "select", "field": "f", "ids": ["a", 7], "confidence": 0.5, "reason": ""}),
                "select f = “a”, 7 (confidence: 0.5)",
            ),
            (json!("confirm"), "confirm"),
            (json!({"field": "amount"}), r#"{"field":"amount"}"#),
        ] {
            assert_eq!(command_in_words(&command), words);
        }
    }
}
