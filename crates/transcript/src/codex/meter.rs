//! Takes each response's tokens from counts that are cumulative, repeated and sometimes reset.

use tackroom_core::Usage;

use crate::item::Tokens;
use crate::json::Json;

/// Input with the cached tokens in it, output, cache reads and cache writes.
type Counts = [u64; 4];

#[derive(Default)]
pub(super) struct Meter {
    /// True in a fork until its model has spoken: a count before that is the parent's.
    pub(super) inherits: bool,
    total: Option<Counts>,
    /// Whether a record has already given what the total will next grow by.
    is_recorded: bool,
}

impl Meter {
    /// Newer versions write one record for each response.
    pub(super) fn record(&mut self, usage: Json<'_>) -> Tokens {
        self.is_recorded = true;
        tokens(counts(usage))
    }

    /// The response that a `token_count` event reports, unless it repeats an earlier one.
    pub(super) fn counted(&mut self, info: Json<'_>) -> Option<Tokens> {
        let [total, last] = info.pick(["total_token_usage", "last_token_usage"]);
        let total = total.is_object().then(|| counts(total))?;
        let before = self.total.replace(total);
        if before == Some(total) || std::mem::take(&mut self.is_recorded) {
            return None;
        }
        if self.inherits && before.is_none() {
            return None;
        }
        let grown = |at: usize| total[at].saturating_sub(before.unwrap_or_default()[at]);
        let used = if last.is_object() { counts(last) } else { std::array::from_fn(grown) };
        (used != Counts::default()).then(|| tokens(used))
    }
}

fn counts(usage: Json<'_>) -> Counts {
    usage
        .pick(["input_tokens", "output_tokens", "cached_input_tokens", "cache_write_input_tokens"])
        .map(Json::count)
}

fn tokens([input, output, cache_read, cache_write]: Counts) -> Tokens {
    let input = input.saturating_sub(cache_read + cache_write);
    Tokens::new(Usage { input, output, cache_read, cache_write }, 0)
}
