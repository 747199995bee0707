//! List prices in a form that is quick to apply to many calls.

use std::time::SystemTime;

use tackroom_core::{Cost, Usage};

use crate::price::look_up;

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
