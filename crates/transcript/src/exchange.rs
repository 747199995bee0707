//! A transcript as one reads it: each turn, with what the agent did about it and answered.

use serde::Serialize;
use tackroom_core::{Activity, Cost};

use crate::{Entry, Transcript, Turn};

#[derive(Clone, Debug, Serialize)]
pub struct Exchange {
    #[serde(flatten)]
    pub turn: Turn,
    pub tool_calls: usize,
    /// The calls that failed or were refused.
    pub failed_calls: usize,
    pub seconds: f64,
    #[serde(flatten, serialize_with = "Cost::serialize_in_report")]
    pub cost: Cost,
    /// The last that the agent said before the next turn.
    pub answer: Option<String>,
}

impl Transcript {
    pub fn exchanges(&self) -> Vec<Exchange> {
        let start = |turn: &Turn| self.entries.partition_point(|entry| entry.line < turn.line);
        let ends = self.turns.iter().skip(1).map(start).chain([self.entries.len()]);
        let exchange = |(turn, end)| Exchange::new(turn, &self.entries[start(turn)..end]);
        self.turns.iter().zip(ends).map(exchange).collect()
    }
}

impl Exchange {
    fn new(turn: &Turn, entries: &[Entry]) -> Self {
        let [first, last] =
            [entries.first(), entries.last()].map(|it| it.map_or(0, |it| it.event.worked_ms));
        let mut exchange = Self {
            turn: turn.clone(),
            tool_calls: 0,
            failed_calls: 0,
            seconds: (last - first) as f64 / 1000.0,
            cost: Cost::ZERO,
            answer: None,
        };
        for entry in entries {
            match entry.activity() {
                Some(Activity::ToolCall(_)) => exchange.tool_calls += 1,
                Some(Activity::ToolResult(result)) if !result.ok => exchange.failed_calls += 1,
                Some(Activity::Spent(spend)) => exchange.cost += spend.cost,
                Some(Activity::Message { text }) if entry.event.place.is_none() => {
                    exchange.answer = Some(text.clone());
                }
                _ => {}
            }
        }
        exchange
    }
}
