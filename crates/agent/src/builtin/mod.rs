//! Our own coding agent: a model, a few tools, and the loop in [`attempt`].

mod attempt;
mod conversation;
mod instructions;
mod progress;
mod skills;
mod tools;
mod window;

use tackroom_core::{Diagnostics, Spanned};
use tackroom_model::{Model, Models};
use tackroom_tape::Via;

use crate::{AgentSpec, Outcome, Request, Sink};
use attempt::Attempt;
use tools::Selection;

/// What the trace calls this kind of agent.
const KIND: &str = "builtin";

const DEFAULT_MAX_TURNS: u32 = 200;

#[derive(Clone, Debug)]
pub struct Builtin {
    model: Model,
    tools: Selection,
    max_turns: u32,
}

impl Builtin {
    pub(crate) fn new(spec: &Spanned<AgentSpec>, models: &Models) -> Result<Self, Diagnostics> {
        let mut found = Diagnostics::default();
        let name = spec.model.as_ref().ok_or_else(|| {
            (spec.span.error("a `builtin` agent needs a `model`"))
                .help("give a name from `models`, or anthropic/NAME or openai/NAME")
        });
        let model = found.take(name.and_then(|name| models.get(name)));
        let tools = found.take(Selection::new(spec));
        let (Some(model), Some(tools)) = (model, tools) else { return Err(found) };
        let max_turns = spec.max_turns.as_deref().copied().unwrap_or(DEFAULT_MAX_TURNS);
        Ok(Self { model, max_turns: if tools.is_empty() { 1 } else { max_turns }, tools })
    }

    pub(crate) fn reroute(&mut self, via: &Via) {
        self.model = via.model(&self.model);
    }

    pub(crate) fn has_tools(&self) -> bool {
        !self.tools.is_empty()
    }

    /// The variable that holds its model's key.
    pub fn key_variable(&self) -> Option<&str> {
        self.model.key_variable()
    }

    pub(crate) fn probe(&self) -> Result<String, String> {
        self.model.ready().map(|model| format!("the built-in agent, with {model}"))
    }

    pub(crate) fn priced(&self) -> Result<(), String> {
        self.model.priced()
    }

    pub(crate) async fn run(&self, request: &Request<'_>, sink: &Sink) -> Outcome {
        let started = request.stop.run_until_cancelled(Attempt::new(self, request, sink)).await;
        match started {
            Some(Ok(attempt)) => attempt.run().await,
            Some(Err(reason)) => Outcome::Broken { reason },
            None => Outcome::Stopped,
        }
    }
}
