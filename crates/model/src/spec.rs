//! A model as users write it in YAML.

use std::num::NonZeroU32;

use schemars::JsonSchema;
use serde::Deserialize;
use tackroom_core::{Diagnostic, Span, Spanned};

use crate::Price;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    /// Anthropic's Messages API.
    Anthropic,
    /// OpenAI's Responses API.
    OpenaiResponses,
    /// Chat completions, which most local and compatible servers speak.
    OpenaiChat,
}

/// A model behind an `api`, a `script` of replies, or an `agent` that answers in a model's place.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ModelSpec {
    /// The API that its server speaks.
    pub(crate) api: Option<Spanned<Api>>,
    /// Where the server is. Default: the provider of that API.
    pub(crate) base_url: Option<Spanned<String>>,
    /// The server's name for the model.
    pub(crate) name: Option<Spanned<String>>,
    /// The environment variable that holds the key. A custom `base_url` gets no key without this.
    pub(crate) key_env: Option<Spanned<String>>,
    /// US dollars per million tokens, in place of the list price.
    pub(crate) price: Option<Spanned<Price>>,
    /// How many tokens a conversation and its next reply may hold.
    pub(crate) context_window: Option<Spanned<NonZeroU32>>,
    /// The most tokens in one reply.
    pub(crate) max_tokens: Option<Spanned<NonZeroU32>>,
    /// A YAML file of replies to give in order, relative to `.tackroom/` or to the repository.
    script: Option<Spanned<String>>,
    /// An agent that makes one call without tools, for those who have a subscription and no key.
    agent: Option<Spanned<String>>,
}

impl ModelSpec {
    pub fn agent(&self) -> Option<&Spanned<String>> {
        self.agent.as_ref()
    }

    pub fn script(&self) -> Option<&Spanned<String>> {
        self.script.as_ref()
    }

    /// Refuses a key that would be ignored because `script` or `agent` stands beside it.
    pub(crate) fn check_one_kind(&self) -> Result<(), Diagnostic> {
        fn place<T>(value: &Option<Spanned<T>>) -> Option<&Span> {
            value.as_ref().map(|value| &value.span)
        }
        let keys = [
            ("script", place(&self.script)),
            ("agent", place(&self.agent)),
            ("api", place(&self.api)),
            ("base_url", place(&self.base_url)),
            ("name", place(&self.name)),
            ("key_env", place(&self.key_env)),
            ("price", place(&self.price)),
            ("context_window", place(&self.context_window)),
            ("max_tokens", place(&self.max_tokens)),
        ];
        let mut given = keys.into_iter().filter_map(|(key, span)| Some((key, span?)));
        match (given.next(), given.next()) {
            (Some((kind @ ("script" | "agent"), _)), Some((key, span))) => {
                Err(span.error(format!("`{key}` has no effect beside `{kind}`")))
            }
            _ => Ok(()),
        }
    }
}
