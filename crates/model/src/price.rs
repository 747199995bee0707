//! What tokens cost: at a price that the user gave, or at the provider's list price.

use std::time::SystemTime;

use genai_prices::{Calculator, PriceCalculation, PriceRequest, UsageKey};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};
use tackroom_core::{Cost, Usage};

/// Models that are newer than the table, each with a listed one whose prices and window it shares,
/// by Anthropic's guide for migrating to it.
const LISTED_AS: [(&str, &str); 2] =
    [("claude-opus-5-6", "claude-opus-5-5"), ("claude-sonnet-5-6", "claude-sonnet-5-5")];

/// US dollars per million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Price {
    input: Rate,
    output: Rate,
    /// Default: the price of `input`.
    cache_read: Option<Rate>,
    /// Default: the price of `input`.
    cache_write: Option<Rate>,
}

/// Never negative and always a number, or a budget could not run out.
#[derive(Clone, Copy, Debug, PartialEq, JsonSchema)]
#[schemars(inline)]
struct Rate(#[schemars(range(min = 0))] f64);

impl<'de> Deserialize<'de> for Rate {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match f64::deserialize(deserializer)? {
            usd if usd.is_finite() && usd >= 0.0 => Ok(Self(usd)),
            _ => Err(de::Error::custom("a price is a number of US dollars, 0 or more")),
        }
    }
}

impl Price {
    pub fn cost(&self, usage: Usage) -> Cost {
        let parts = [
            (usage.input, self.input),
            (usage.output, self.output),
            (usage.cache_read, self.cache_read.unwrap_or(self.input)),
            (usage.cache_write, self.cache_write.unwrap_or(self.input)),
        ];
        Cost::Known(parts.iter().map(|(tokens, rate)| *tokens as f64 * rate.0).sum::<f64>() / 1e6)
    }

    pub(crate) fn is_free(&self) -> bool {
        self.cost(Usage { input: 1, output: 1, cache_read: 1, cache_write: 1 }) == Cost::ZERO
    }
}

/// An estimate at list prices, or `Unknown` if the model is not listed.
///
/// The first call decodes the table, which takes tens of milliseconds.
pub fn list_price(model: &str, usage: Usage) -> Cost {
    look_up(model, usage, 0, None)
        .map_or(Cost::Unknown, |listed| Cost::Estimate(listed.total_price))
}

pub(crate) fn listed_context_window(model: &str) -> Option<u32> {
    let listed = look_up(model, Usage::default(), 0, None)?;
    let provider = Calculator::bundled().providers().find(|one| one.id() == listed.provider_id)?;
    provider.models().find(|one| one.id() == listed.model_id)?.context_window()?.try_into().ok()
}

pub(crate) fn look_up(
    model: &str,
    usage: Usage,
    hour_writes: u64,
    at: Option<SystemTime>,
) -> Option<PriceCalculation> {
    let counts = [
        // The table counts cached tokens as part of the input.
        (UsageKey::INPUT_TOKENS, usage.input + usage.cache_read + usage.cache_write),
        (UsageKey::OUTPUT_TOKENS, usage.output),
        (UsageKey::CACHE_READ_TOKENS, usage.cache_read),
        (UsageKey::CACHE_WRITE_TOKENS, usage.cache_write),
        (UsageKey::CACHE_WRITE_1H_TOKENS, hour_writes),
    ];
    let tokens = genai_prices::Usage::from(counts.map(|(key, count)| (key, count as f64)));
    let listed = LISTED_AS.iter().find(|(newer, _)| *newer == model).map_or(model, |it| it.1);
    let request = PriceRequest::new(listed, &tokens);
    genai_prices::calculate(&match at {
        Some(at) => request.with_timestamp(at),
        None => request,
    })
    .ok()
}
