//! The tools of a scenario: each gives its fixture, and none is ever called for real.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};

use futures::future::BoxFuture;
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;
use tackroom_core::Spanned;
use tackroom_tool::{Call, Effect, Outcome, Purpose, Status, Tools};

use crate::Backend;
use crate::backend::absent;

#[derive(Debug)]
pub(super) struct Fixtures {
    /// Their rules for arguments and answers still hold.
    tools: Tools,
    stock: Mutex<Stock>,
}

#[derive(Debug)]
struct Stock {
    /// Each tool's answers, the next one last. The final answer is given again and again.
    answers: HashMap<String, Vec<Value>>,
    lacking: BTreeSet<String>,
}

impl Fixtures {
    pub(super) fn new(given: &IndexMap<String, Spanned<Value>>, tools: Tools) -> Self {
        let answers = given.iter().map(|(tool, fixture)| {
            let is_alone = fixture.as_object().is_some_and(|keys| keys.len() == 1);
            let several = fixture["answers"].as_array().filter(|_| is_alone);
            (
                tool.clone(),
                several.map_or_else(
                    || vec![fixture.value.clone()],
                    |all| all.iter().rev().cloned().collect(),
                ),
            )
        });
        let stock = Mutex::new(Stock { answers: answers.collect(), lacking: BTreeSet::new() });
        Self { tools, stock }
    }

    /// The tools that were asked for data and had no fixture.
    pub(super) fn lacking(&self) -> Vec<String> {
        self.stock().lacking.iter().cloned().collect()
    }

    fn stock(&self) -> MutexGuard<'_, Stock> {
        self.stock.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn answer(&self, tool: &str, call: &Call<'_>) -> Outcome {
        let mut stock = self.stock();
        let next = stock
            .answers
            .get_mut(tool)
            .and_then(|left| if left.len() > 1 { left.pop() } else { left.last().cloned() });
        match (next, call.purpose) {
            (Some(answer), _) => {
                let effect = Effect::deserialize(&answer["effect"]).ok();
                let outcome = Outcome::answered(answer);
                let effect = effect
                    .filter(|_| outcome.envelope.status != Status::Ok)
                    .unwrap_or(outcome.effect);
                Outcome { effect, ..outcome }
            }
            (None, Purpose::Act { .. }) => Outcome::answered(Value::Null),
            (None, Purpose::Read) => {
                stock.lacking.insert(tool.to_owned());
                absent(call, "it has no fixture".to_owned())
            }
        }
    }
}

impl Backend for Fixtures {
    fn tools(&self) -> Vec<&str> {
        self.tools.tools()
    }

    fn call<'a>(&'a self, tool: &'a str, call: Call<'a>) -> BoxFuture<'a, Outcome> {
        let answer = self.answer(tool, &call);
        Box::pin(std::future::ready(match self.tools.get(tool) {
            Some(tool) => tool.rehearse(&call, answer),
            None => answer,
        }))
    }
}
