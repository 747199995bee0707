//! The settings under `chat:`, which hold for all conversations.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;
use tackroom_core::{Diagnostics, Spanned};

use crate::Backend;
use crate::message::is_language;
use crate::phrase::{Stock, holes};

/// With the instructions, this leaves room for a conversation in a window of 4,096 tokens.
const EXAMPLE_BYTES: usize = 7500;
const MODEL_SECONDS: u32 = 120;

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ChatSpec {
    /// Keeps this project's conversations apart from others' in one store. Default: the path of its
    /// folder, so set it before you deploy to a folder that changes.
    pub name: Option<String>,
    /// The language that the use cases are written in. Default: `en`.
    language: Option<Spanned<String>>,
    /// Messages that no use case is for. They teach the router where the scope ends.
    out_of_scope: Vec<String>,
    /// Your own wording for built-in phrases.
    replies: BTreeMap<Stock, Spanned<String>>,
    /// The tool that carries operators' replies to the user.
    webhook: Option<Spanned<String>>,
    /// The room for examples in the router's prompt, shared evenly by the use cases. Default: 7500.
    example_bytes: Option<usize>,
    /// How long the model may take to answer. Default: 120.
    model_seconds: Option<NonZeroU32>,
}

#[derive(Debug)]
pub(crate) struct Settings {
    pub(crate) language: String,
    pub(crate) out_of_scope: Vec<String>,
    pub(crate) replies: BTreeMap<Stock, String>,
    pub(crate) webhook: Option<String>,
    pub(crate) example_bytes: usize,
    pub(crate) patience: Duration,
}

impl Settings {
    pub(crate) fn new(spec: &ChatSpec, tools: &dyn Backend) -> Result<Self, Diagnostics> {
        let mut found = Diagnostics::default();
        if let Some(tag) = spec.language.as_ref().filter(|tag| !is_language(tag)) {
            found
                .push(tag.span.error("this is not a language tag").help("such as `de` or `pt-BR`"));
        }
        for (stock, text) in &spec.replies {
            if !holes(text).is_subset(&holes(stock.english())) {
                let error = text.span.error("this phrase has a hole that nothing will fill");
                found.push(error.help(format!("the built-in one is: {}", stock.english())));
            }
        }
        if let Some(webhook) = &spec.webhook {
            found.take(crate::contract::known_tool(webhook, tools));
        }
        let seconds = spec.model_seconds.map_or(MODEL_SECONDS, NonZeroU32::get);
        found.or(Self {
            language: spec.language.as_ref().map_or("en", |tag| tag).to_owned(),
            out_of_scope: spec.out_of_scope.clone(),
            replies: spec
                .replies
                .iter()
                .map(|(stock, text)| (*stock, text.value.clone()))
                .collect(),
            webhook: spec.webhook.as_ref().map(|tool| tool.value.clone()),
            example_bytes: spec.example_bytes.unwrap_or(EXAMPLE_BYTES),
            patience: Duration::from_secs(seconds.into()),
        })
    }
}
