//! An agent as users write it in YAML.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use tackroom_core::{Diagnostics, Span, Spanned};
use tackroom_model::{Models, Price};
use tackroom_tool::McpSpec;

use crate::{Agent, Builtin, Claude, Codex, CommandAgent};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Claude,
    Codex,
    Command,
    Builtin,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Command => "command",
            Self::Builtin => "builtin",
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AgentSpec {
    pub kind: Kind,
    /// For `builtin`, a name from `models`. For `claude` and `codex`, the CLI's name for a model.
    pub model: Option<Spanned<String>>,
    /// For `command`: a shell command that reads the prompt on stdin and answers on stdout.
    pub run: Option<Spanned<String>>,
    /// For `command`: what one call costs, in US dollars.
    pub cost_usd: Option<Spanned<f64>>,
    /// For `claude` and `codex`: US dollars per million tokens, in place of the list price.
    pub price: Option<Spanned<Price>>,
    /// For `claude` and `codex`: more arguments for the CLI.
    pub args: Option<Spanned<Vec<String>>>,
    /// The only tools that it may use. With `[]` it makes one model call.
    pub tools: Option<Spanned<Vec<Spanned<String>>>>,
    /// For `builtin`: descriptions that replace those of its tools, by tool name.
    pub tool_descriptions: Option<Spanned<BTreeMap<String, String>>>,
    /// For `builtin`: MCP servers whose tools it may use, by name.
    pub mcp: Option<Spanned<BTreeMap<String, McpSpec>>>,
    /// For `builtin` and `claude`: the most model calls in one attempt.
    pub max_turns: Option<Spanned<u32>>,
}

impl Agent {
    pub fn new(spec: &Spanned<AgentSpec>, models: &Models) -> Result<Self, Diagnostics> {
        let mut found = Diagnostics::default();
        for (key, span, kinds) in spec.keys() {
            if let Some(span) = span.filter(|_| !kinds.contains(&spec.kind)) {
                found.push(span.error(format!("`{key}` has no effect on this kind of agent")));
            }
        }
        if let Some(turns) = spec.max_turns.as_ref().filter(|turns| turns.value == 0) {
            found.push(turns.span.error("`max_turns` must be at least 1"));
        }
        found.or(())?;
        Ok(match spec.kind {
            Kind::Claude => Self::Claude(Claude::new(spec)?),
            Kind::Codex => Self::Codex(Codex::new(spec)?),
            Kind::Command => Self::Command(CommandAgent::new(spec)?),
            Kind::Builtin => Self::Builtin(Builtin::new(spec, models)?),
        })
    }
}

impl AgentSpec {
    /// Each key, where it stands if it was given, and the kinds that use it.
    fn keys(&self) -> [(&str, Option<&Span>, &[Kind]); 9] {
        use Kind::{Builtin, Claude, Codex, Command};
        fn place<T>(value: &Option<Spanned<T>>) -> Option<&Span> {
            value.as_ref().map(|value| &value.span)
        }
        [
            ("model", place(&self.model), &[Builtin, Claude, Codex]),
            ("run", place(&self.run), &[Command]),
            ("cost_usd", place(&self.cost_usd), &[Command]),
            ("price", place(&self.price), &[Claude, Codex]),
            ("args", place(&self.args), &[Claude, Codex]),
            ("tools", place(&self.tools), &[Builtin, Claude, Codex]),
            ("tool_descriptions", place(&self.tool_descriptions), &[Builtin]),
            ("mcp", place(&self.mcp), &[Builtin]),
            ("max_turns", place(&self.max_turns), &[Builtin, Claude]),
        ]
    }
}
