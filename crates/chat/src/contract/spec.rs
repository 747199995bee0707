//! A use case as users write it.

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tackroom_core::Spanned;

type Text = Spanned<String>;

/// A mapping whose keys are not fixed, with the place of each.
pub(super) type Keys = IndexMap<String, Spanned<Value>>;

pub(super) fn unplaced(keys: &Keys) -> Map<String, Value> {
    keys.iter().map(|(key, value)| (key.clone(), value.value.clone())).collect()
}

/// One thing that a chat agent can do: `.tackroom/usecases/NAME.yaml`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UseCaseSpec {
    /// What it does, in a line. The model routes by it, and the user sees it.
    pub(super) description: Text,
    /// Messages that ask for it.
    #[serde(default)]
    pub(super) examples: Vec<String>,
    /// What to collect, in the order of asking. Each is a JSON Schema, which may also have
    /// `optional`, `ask`, `catalog`, `min_confidence`, `verbatim` and `attachment`.
    #[serde(default)]
    pub(super) fields: IndexMap<String, Spanned<Keys>>,
    /// A tool that answers with more fields.
    pub(super) form: Option<LookupSpec>,
    /// Lists of `{id, label, metadata, canDeliver}` that fields choose from, by name.
    #[serde(default)]
    pub(super) catalogs: IndexMap<String, Spanned<CatalogSpec>>,
    /// A tool that answers with what the backend already knows.
    pub(super) prefill: Option<LookupSpec>,
    /// Text files whose paragraphs answer side questions.
    #[serde(default)]
    pub(super) knowledge: Vec<Text>,
    /// The first whose `when` is true decides. If none is, the action is allowed.
    #[serde(default)]
    pub(super) policies: Vec<PolicySpec>,
    /// What happens once every field is known.
    pub(super) action: Option<Spanned<ActionSpec>>,
    #[serde(default)]
    pub(super) replies: RepliesSpec,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct LookupSpec {
    pub(super) tool: Text,
    /// Its arguments, as CEL over `fields` and `user`. It is called once those fields are known.
    #[serde(default)]
    pub(super) with: IndexMap<String, Text>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct CatalogSpec {
    /// A YAML or JSON file of items.
    pub(super) file: Option<Text>,
    /// A tool that answers with the items.
    pub(super) tool: Option<Text>,
    /// The tool's arguments, as CEL over `fields` and `user`.
    #[serde(default)]
    pub(super) with: IndexMap<String, Text>,
    /// CEL over `item` and `user`. Only the items of which it is true exist for this user.
    #[serde(rename = "where")]
    pub(super) filter: Option<Text>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PolicySpec {
    /// CEL over `fields`, `selected`, `prefill` and `user`.
    pub(super) when: Text,
    pub(super) then: Then,
    /// What the user is told, and the operator.
    pub(super) reason: Option<String>,
    /// For `handoff`: whose queue it joins. Default: `default`.
    pub(super) queue: Option<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Then {
    Allow,
    Refuse,
    Handoff,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ActionSpec {
    /// The tool that gets the fields.
    pub(super) tool: Option<Text>,
    /// Whether the user must first say yes to them. Default: true.
    pub(super) confirm: Option<Spanned<bool>>,
    /// In place of a tool: the queue of the people who take it from here.
    pub(super) handoff: Option<Text>,
}

/// Jinja over `fields`, `selected`, `prefill` and `user`; `ok` and `failed` also see `result`.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RepliesSpec {
    /// Stands above the values that the user is asked to confirm.
    pub(super) confirm: Option<Text>,
    pub(super) ok: Option<Text>,
    pub(super) failed: Option<Text>,
}
