//! What an agent did, in the same terms whichever agent it was.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Cost, Usage};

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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    /// The agent's own name for the tool.
    pub name: String,
    pub input: Value,
    /// What the call does, where it is something that all agents can do.
    pub action: Option<Action>,
}

/// A tool call in common terms. Paths inside the workspace are relative to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "snake_case")]
pub enum Action {
    ReadFile {
        path: String,
    },
    SearchFiles {
        pattern: String,
    },
    EditFile {
        path: String,
    },
    WriteFile {
        path: String,
    },
    ApplyPatch {
        paths: Vec<String>,
    },
    /// `command` is the script itself, without any shell that the agent wrapped around it.
    RunCommand {
        command: String,
    },
    RunTests,
    LoadSkill {
        name: String,
    },
}

impl Action {
    /// The common name, by which checks can match a tool of any agent.
    pub fn name(&self) -> &'static str {
        match self {
            Self::ReadFile { .. } => "read_file",
            Self::SearchFiles { .. } => "search_files",
            Self::EditFile { .. } => "edit_file",
            Self::WriteFile { .. } => "write_file",
            Self::ApplyPatch { .. } => "apply_patch",
            Self::RunCommand { .. } => "run_command",
            Self::RunTests => "run_tests",
            Self::LoadSkill { .. } => "load_skill",
        }
    }

    /// What it acts on.
    pub fn subject(&self) -> String {
        match self {
            Self::ReadFile { path: subject }
            | Self::SearchFiles { pattern: subject }
            | Self::EditFile { path: subject }
            | Self::WriteFile { path: subject }
            | Self::RunCommand { command: subject }
            | Self::LoadSkill { name: subject } => subject.clone(),
            Self::ApplyPatch { paths } => paths.join(", "),
            Self::RunTests => String::new(),
        }
    }

    pub(crate) fn texts(&mut self) -> &mut [String] {
        match self {
            Self::ReadFile { path: text }
            | Self::SearchFiles { pattern: text }
            | Self::EditFile { path: text }
            | Self::WriteFile { path: text }
            | Self::RunCommand { command: text }
            | Self::LoadSkill { name: text } => std::slice::from_mut(text),
            Self::ApplyPatch { paths } => paths,
            Self::RunTests => &mut [],
        }
    }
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
