//! The keys of a case that make it a scenario, as users write them.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use tackroom_core::Spanned;
use tackroom_core::yaml::WordOr;

use crate::Phase;

pub(super) type Text = Spanned<String>;

#[derive(Debug, Default)]
pub struct ScenarioSpec {
    pub user: Option<Spanned<Map<String, Value>>>,
    pub state: Option<Spanned<StateSpec>>,
    pub turns: Option<Spanned<Vec<Spanned<Value>>>>,
    pub simulate: Option<Spanned<WordOr<SimulateSpec>>>,
    pub fixtures: Option<Spanned<IndexMap<String, Spanned<Value>>>>,
    pub expect: Option<Spanned<ExpectSpec>>,
}

/// Where the conversation stands before the first turn.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StateSpec {
    #[serde(alias = "activeUseCase")]
    pub(super) use_case: Text,
    #[serde(default)]
    pub(super) fields: Map<String, Value>,
}

/// A user whom the project's model plays.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SimulateSpec {
    /// Who they are, and what they want.
    pub(super) goal: String,
    /// What they know, and tell when it is of use.
    #[serde(default)]
    pub(super) facts: Map<String, Value>,
    /// The most messages that they send. Default: 12.
    pub(super) max_turns: Option<std::num::NonZeroU8>,
}

/// What must be so in the end, by whichever route.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ExpectSpec {
    /// The use case that is active in the end, or was seen through. `null` if none may start.
    #[serde(deserialize_with = "even_null")]
    #[schemars(with = "Option<String>")]
    pub(super) use_case: Option<Option<Text>>,
    pub(super) phase: Option<Phase>,
    /// Values that its fields must have. `null` for one that must have none.
    pub(super) fields: IndexMap<String, Spanned<Value>>,
    /// The ids of all that was chosen from catalogs, or those ids by field.
    pub(super) selected: Option<Selected>,
    /// Exactly the actions that took effect, in any order: each a tool, or `{tool, with}`.
    pub(super) actions: Option<Vec<Spanned<WordOr<ActionSpec>>>>,
    /// Whether the user confirmed an action, or the hash that they confirmed.
    #[serde(alias = "confirmed_hash")]
    pub(super) confirmed: Option<Either>,
    /// Whether it went to a person, or to which queue.
    pub(super) handed_off: Option<Either>,
    pub(super) queue: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a list of ids, or such lists by field")]
pub(super) enum Selected {
    All(Vec<Value>),
    ByField(Map<String, Value>),
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged, expecting = "true, false or a string")]
pub(super) enum Either {
    Whether(bool),
    Which(String),
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(rename = "ExpectedAction")]
pub(super) struct ActionSpec {
    pub(super) tool: String,
    /// Values that its payload must have.
    #[serde(default, alias = "fields", alias = "payload")]
    pub(super) with: Map<String, Value>,
}

fn even_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Option<Text>>, D::Error> {
    Option::deserialize(deserializer).map(Some)
}

pub(super) fn tool_of(action: &WordOr<ActionSpec>) -> &str {
    match action {
        WordOr::Word(tool) | WordOr::Map(ActionSpec { tool, .. }) => tool,
    }
}
