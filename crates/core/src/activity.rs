//! What an agent did, in the same terms whichever agent it was.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Action, Cost, Usage};

/// One thing that happened in an agent's conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Activity {
    /// The agent began a conversation, or took one up again.
    Session {
        /// The kind of agent: `claude`, `codex`, `builtin` or `command`.
        agent: String,
        version: Option<String>,
        model: Option<String>,
        /// The agent's own name for the conversation, by which it can be continued.
        id: Option<String>,
    },
    /// Standing instructions that reached the model, such as a rules file.
    Instructions {
        source: String,
        text: String,
    },
    /// What we said to the agent.
    Prompt {
        text: String,
    },
    /// The model's thinking. `opaque` is whatever its provider needs to be sent back.
    Reasoning {
        text: String,
        opaque: Option<Value>,
    },
    /// What the agent said.
    Message {
        text: String,
    },
    ToolCall(ToolCall),
    ToolResult(ToolResult),
    Spent(Spend),
    /// Something that a person may want to know and the model did not see.
    Notice {
        text: String,
    },
}

impl Activity {
    pub fn spend(&self) -> Option<&Spend> {
        match self {
            Self::Spent(spend) => Some(spend),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    /// The agent's own name for the tool.
    pub name: String,
    pub input: Value,
    /// What the call does, where it is something that all agents can do.
    pub action: Option<Action>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolResult {
    /// The id of the call that this answers.
    pub id: String,
    /// False if the tool failed or was refused, or its command did not exit 0.
    pub ok: bool,
    /// True if the call named no known tool, or its arguments did not fit the tool's schema.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub malformed: bool,
    /// The result as the model saw it.
    pub output: String,
}

/// What model calls used. Never cumulative: a trace's entries add up to its total.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spend {
    /// The model that answered.
    pub model: Option<String>,
    /// How many model calls this covers; 0 corrects the figures of calls already counted.
    pub calls: u32,
    pub usage: Usage,
    pub cost: Cost,
    pub latency_ms: Option<u64>,
}
