//! The agents that a project knows by name.

use std::collections::BTreeMap;
use std::ops::Deref;

use tackroom_core::yaml::WordOr;
use tackroom_core::{Diagnostic, Diagnostics, Spanned};
use tackroom_model::Models;
use tackroom_tape::Via;

use crate::{Agent, AgentSpec, Kind};

/// An agent, and what traces and messages call it.
#[derive(Clone, Debug)]
pub struct NamedAgent {
    pub name: String,
    agent: Agent,
}

impl NamedAgent {
    /// The same agent, calling its model through a gateway.
    #[must_use]
    pub fn through(&self, via: Via) -> Self {
        let mut named = self.clone();
        named.agent.reroute(via);
        named
    }
}

impl Deref for NamedAgent {
    type Target = Agent;

    fn deref(&self) -> &Agent {
        &self.agent
    }
}

/// How a user picks an agent: by its name, or by writing one out.
pub type Choice = Spanned<WordOr<AgentSpec>>;

#[derive(Clone, Debug)]
pub struct Roster {
    specs: BTreeMap<String, Spanned<AgentSpec>>,
    default: (String, Spanned<AgentSpec>),
    models: Models,
    /// Every agent is [`Agent::Idle`].
    idle: bool,
}

impl Roster {
    /// `claude` and `codex` are there unless `specs` redefines them. `claude` is the last default.
    pub fn new(
        mut specs: BTreeMap<String, Spanned<AgentSpec>>,
        default: Option<&Choice>,
        models: Models,
    ) -> Result<Self, Diagnostics> {
        let mut predefine = |kind: Kind| {
            let spec = || Spanned::given(AgentSpec { kind, ..AgentSpec::default() });
            (
                kind.name().to_owned(),
                specs.entry(kind.name().to_owned()).or_insert_with(spec).clone(),
            )
        };
        let [claude, _] = [Kind::Claude, Kind::Codex].map(&mut predefine);
        let mut roster = Self { specs, default: claude, models, idle: false };
        let mut found = Diagnostics::default();
        if let Some(default) = found.take(roster.choose(default)) {
            roster.default = default;
        }
        for (name, spec) in roster.specs.iter().chain([(&roster.default.0, &roster.default.1)]) {
            found.take(roster.build(name, spec));
        }
        found.or(roster)
    }

    /// Makes the agent of that name the default.
    pub fn prefer(&mut self, name: &str) -> Result<(), Diagnostic> {
        self.default = self.named(name)?;
        Ok(())
    }

    /// The same agents with another default, if one is chosen.
    pub fn preferring(&self, choice: Option<&Choice>) -> Result<Self, Diagnostic> {
        Ok(Self { default: self.choose(choice)?, ..self.clone() })
    }

    /// The same names, for agents that do nothing.
    #[must_use]
    pub fn idle(&self) -> Self {
        Self { idle: true, ..self.clone() }
    }

    pub fn for_step(&self, choice: Option<&Choice>) -> Result<NamedAgent, Diagnostics> {
        let (name, spec) = self.choose(choice)?;
        self.build(&name, &spec)
    }

    /// An agent without tools that makes one call to `model`.
    pub fn one_call_to(&self, model: &Spanned<String>) -> Result<NamedAgent, Diagnostics> {
        let spec =
            AgentSpec { kind: Kind::Builtin, model: Some(model.clone()), ..AgentSpec::default() };
        self.without_tools((model.value.clone(), Spanned { value: spec, span: model.span.clone() }))
    }

    /// The named or the default agent, without its tools.
    pub fn one_call_through(
        &self,
        agent: Option<&Spanned<String>>,
    ) -> Result<NamedAgent, Diagnostics> {
        let named = agent.map(|name| self.named(name).map_err(|error| error.at(&name.span)));
        self.without_tools(named.transpose()?.unwrap_or_else(|| self.default.clone()))
    }

    fn without_tools(
        &self,
        (name, mut spec): (String, Spanned<AgentSpec>),
    ) -> Result<NamedAgent, Diagnostics> {
        if spec.kind != Kind::Command {
            let tools = Some(Spanned::given(Vec::new()));
            spec.value = AgentSpec { tools, mcp: None, tool_descriptions: None, ..spec.value };
        }
        self.build(&name, &spec)
    }

    fn choose(&self, choice: Option<&Choice>) -> Result<(String, Spanned<AgentSpec>), Diagnostic> {
        let Some(Spanned { value, span }) = choice.cloned() else {
            return Ok(self.default.clone());
        };
        match value {
            WordOr::Word(name) => self.named(&name).map_err(|error| error.at(&span)),
            WordOr::Map(spec) => Ok((spec.kind.name().to_owned(), Spanned { value: spec, span })),
        }
    }

    fn named(&self, name: &str) -> Result<(String, Spanned<AgentSpec>), Diagnostic> {
        let unknown = || {
            Diagnostic::new(format!("there is no agent `{name}`")).suggest(name, self.specs.keys())
        };
        Ok((name.to_owned(), self.specs.get(name).ok_or_else(unknown)?.clone()))
    }

    fn build(&self, name: &str, spec: &Spanned<AgentSpec>) -> Result<NamedAgent, Diagnostics> {
        let agent = if self.idle { Agent::Idle } else { Agent::new(spec, &self.models)? };
        Ok(NamedAgent { name: name.to_owned(), agent })
    }
}
