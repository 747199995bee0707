//! What tokens cost: at a price that the user gave, or at the provider's list price.

use std::time::SystemTime;

use genai_prices::{Calculator, PriceCalculation, PriceRequest, UsageKey};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, de};
use tackroom_core::{Cost, Usage};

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

/// A model's list prices on one day, taken from the table once so that many calls cost little to price.
#[derive(Clone, Debug, PartialEq)]
pub struct Tariff {
    /// Each applies from a size of prompt on, smallest first.
    tiers: Vec<(u64, Rates)>,
}

/// Of input, output, cache reads, cache writes, and cache writes that last an hour; per token.
type Rates = [f64; 5];

impl Tariff {
    /// Larger than any context window.
    const LARGEST_PROMPT: u64 = 1 << 24;

    /// `None` if the model is not listed. With no time, today's.
    pub fn listed(model: &str, at: Option<SystemTime>) -> Option<Self> {
        // The table does not show its tiers, so they are found by where the price of a token moves.
        let per_token = |size: u64, usage: Usage, hour_writes| {
            let listed = look_up(model, Usage { output: 1, ..usage }, hour_writes, at)?;
            Some([listed.input_price / size as f64, listed.output_price])
        };
        let plain = |size| per_token(size, Usage { input: size, ..Usage::default() }, 0);
        let same = |a: [f64; 2], b: [f64; 2]| (0..2).all(|i| (a[i] - b[i]).abs() <= a[i] * 1e-9);
        let (top, mut tiers, mut from) = (plain(Self::LARGEST_PROMPT)?, Vec::new(), 1);
        loop {
            let own @ [input, output] = plain(from)?;
            let [read, _] = per_token(from, Usage { cache_read: from, ..Usage::default() }, 0)?;
            let written = Usage { cache_write: from, ..Usage::default() };
            let [[write, _], [hour, _]] =
                [per_token(from, written, 0)?, per_token(from, written, from)?];
            tiers.push((from, [input, output, read, write, hour]));
            if same(own, top) {
                return Some(Self { tiers });
            }
            let mut beyond = Self::LARGEST_PROMPT;
            while from + 1 < beyond {
                let middle = from.midpoint(beyond);
                *(if same(plain(middle)?, own) { &mut from } else { &mut beyond }) = middle;
            }
            from = beyond;
        }
    }

    /// Of one call. `hour_writes` are those of its cache writes that last an hour.
    pub fn cost(&self, usage: Usage, hour_writes: u64) -> Cost {
        let prompt = usage.input + usage.cache_read + usage.cache_write;
        let tier = self.tiers.iter().rfind(|(from, _)| *from <= prompt.max(1));
        let brief_writes = usage.cache_write.saturating_sub(hour_writes);
        let tokens = [usage.input, usage.output, usage.cache_read, brief_writes, hour_writes];
        tier.map_or(Cost::Unknown, |(_, rates)| {
            Cost::Estimate(tokens.iter().zip(rates).map(|(count, rate)| *count as f64 * rate).sum())
        })
    }
}

fn look_up(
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
    let request = PriceRequest::new(model, &tokens);
    genai_prices::calculate(&match at {
        Some(at) => request.with_timestamp(at),
        None => request,
    })
    .ok()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_tariff_prices_as_the_table_does_across_tiers_and_changes_of_price() {
        let days =
            [20_400, 20_600].map(|day| SystemTime::UNIX_EPOCH + Duration::from_hours(day * 24));
        for (model, at) in ["claude-opus-4-6", "claude-sonnet-4-5", "gpt-5.4"]
            .map(|it| days.map(|at| (it, at)))
            .concat()
        {
            let tariff = Tariff::listed(model, Some(at)).unwrap();
            for prompt in [900, 199_999, 200_000, 200_001, 271_999, 272_000, 272_001, 900_000] {
                let usage =
                    Usage { input: 100, output: 70, cache_read: prompt - 600, cache_write: 500 };
                let listed = look_up(model, usage, 200, Some(at)).unwrap().total_price;
                let priced = tariff.cost(usage, 200).usd().unwrap();
                assert!((priced - listed).abs() < 1e-9, "{model} at {prompt}: {priced}, {listed}");
            }
        }
        assert_eq!(Tariff::listed("no-such-model", None), None);
    }
}
