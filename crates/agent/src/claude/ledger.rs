//! Turns claude's running totals into spends that add up.
//!
//! Tokens are reported as they stream, at list prices. claude says what they cost only when a turn
//! ends, and one more entry then makes up the difference.

use std::collections::HashMap;

use serde_json::Value;
use tackroom_core::{Cost, Spend, Usage};
use tackroom_model::{Price, list_price};

use crate::headless::{Conversation, beyond, total};

/// Differences below this are rounding.
const NEGLIGIBLE_USD: f64 = 1e-9;

#[derive(Clone, Copy, Default)]
struct Totals {
    usage: Usage,
    usd: f64,
}

#[derive(Default)]
pub(super) struct Ledger {
    price: Option<Price>,
    /// Under a subscription, or for a model that claude does not know, dollars are notional.
    pub(super) estimates: bool,
    /// What was counted of each model call, by message id.
    calls: HashMap<String, Usage>,
    model: Option<String>,
    /// What we have recorded, and what claude has reported, since it was started.
    recorded: Totals,
    reported: Totals,
    /// claude's total for the whole conversation, as far as we know it.
    conversation: Totals,
    /// Whether tokens of a model with no list price are still waiting for claude's figure.
    unpriced: bool,
    /// Such tokens from an attempt that was killed while they waited.
    orphaned: Usage,
}

impl Ledger {
    pub(super) fn new(price: Option<Price>, resumes: Option<Conversation<'_>>) -> Self {
        let earlier = || resumes.into_iter().flat_map(Conversation::spends);
        let conversation = Totals {
            usage: total(earlier().map(|spend| spend.usage)),
            usd: earlier().filter_map(|spend| spend.cost.usd()).sum(),
        };
        let waiting = earlier().rev().take_while(|spend| spend.cost.usd() == Some(0.0));
        let orphaned = total(waiting.map(|spend| spend.usage));
        Self { price, conversation, orphaned, ..Self::default() }
    }

    /// Counts what is new in the usage of the call `id`, which may be reported many times.
    pub(super) fn count(&mut self, id: &str, model: Option<&str>, usage: &Value) -> Option<Spend> {
        let calls = u32::from(!self.calls.contains_key(id));
        let counted = self.calls.entry(id.to_owned()).or_default();
        let usage = beyond(*counted, api_usage(usage));
        *counted += usage;
        self.model = model.map(str::to_owned).or(self.model.take());
        if calls == 0 && usage == Usage::default() {
            return None;
        }
        let usd = match self.price {
            Some(price) => price.cost(usage).usd(),
            None if usage == Usage::default() => None,
            None => model.and_then(|model| list_price(model, usage).usd()),
        };
        self.unpriced |= usd.is_none();
        Some(self.record(calls, usage, usd.unwrap_or_default()))
    }

    /// Brings the record into line with a `result` event.
    pub(super) fn settle(&mut self, result: &Value) -> Vec<Spend> {
        let has_cost = self.take_report(result);
        let usage = beyond(self.recorded.usage, self.reported.usage);
        let unseen_call =
            self.calls.is_empty() && result["is_error"] != true && result["num_turns"] != 0;
        let calls = u32::from(unseen_call);
        let usd = match self.price {
            Some(price) => price.cost(usage).usd().unwrap_or_default(),
            None if has_cost => self.reported.usd - self.recorded.usd,
            None => {
                self.unpriced |= unseen_call || usage != Usage::default();
                0.0
            }
        };
        self.unpriced &= !has_cost;
        let differs = unseen_call || usage != Usage::default() || usd.abs() > NEGLIGIBLE_USD;
        let correction = differs.then(|| self.record(calls, usage, usd));
        correction.into_iter().chain(self.adopt_orphans()).collect()
    }

    /// The last entry, if claude ended without pricing all that it used.
    pub(super) fn close(self) -> Option<Spend> {
        self.unpriced.then(|| self.spend(0, Usage::default(), Cost::Unknown))
    }

    /// Adds the turn that `result` ends to what was reported. False if it names no cost.
    fn take_report(&mut self, result: &Value) -> bool {
        let turn = if let Some(models) = result["model_usage_since_last_result"].as_object() {
            self.estimates |= models.values().any(|model| model["costBasis"] == "unknown");
            let usd = models.values().filter_map(|model| model["costUSD"].as_f64()).sum();
            Totals { usage: total(models.values().map(model_usage)), usd }
        } else {
            // Other versions give only a total, which some of them carry across a resume.
            let usage = match result["modelUsage"].as_object() {
                Some(models) => total(models.values().map(model_usage)),
                None => api_usage(&result["usage"]),
            };
            let now = Totals { usage, usd: result["total_cost_usd"].as_f64().unwrap_or_default() };
            let before = std::mem::replace(&mut self.conversation, now);
            let before = if now.usd > before.usd { before } else { Totals::default() };
            Totals { usage: beyond(before.usage, now.usage), usd: now.usd - before.usd }
        };
        self.reported.usage += turn.usage;
        self.reported.usd += turn.usd;
        result["total_cost_usd"].is_number()
    }

    /// claude forgets what a killed process spent, so those tokens are priced like this one's.
    fn adopt_orphans(&mut self) -> Option<Spend> {
        // The proportions of Anthropic's prices, which are much the same for all its models.
        let weight = |usage: Usage| {
            (20 * usage.input + 100 * usage.output + 2 * usage.cache_read + 25 * usage.cache_write)
                as f64
        };
        let usd = self.reported.usd * weight(self.orphaned) / weight(self.reported.usage);
        (self.price.is_none() && usd.is_normal()).then(|| {
            self.orphaned = Usage::default();
            self.spend(0, Usage::default(), Cost::Estimate(usd))
        })
    }

    fn record(&mut self, calls: u32, usage: Usage, usd: f64) -> Spend {
        self.recorded.usage += usage;
        self.recorded.usd += usd;
        self.spend(
            calls,
            usage,
            if self.estimates { Cost::Estimate(usd) } else { Cost::Known(usd) },
        )
    }

    fn spend(&self, calls: u32, usage: Usage, cost: Cost) -> Spend {
        Spend { model: self.model.clone(), calls, usage, cost, latency_ms: None }
    }
}

fn api_usage(json: &Value) -> Usage {
    let keys =
        ["input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"];
    usage(json, keys)
}

fn model_usage(json: &Value) -> Usage {
    usage(json, ["inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"])
}

fn usage(json: &Value, keys: [&str; 4]) -> Usage {
    let [input, output, cache_read, cache_write] = keys.map(|key| json[key].as_u64().unwrap_or(0));
    Usage { input, output, cache_read, cache_write }
}
