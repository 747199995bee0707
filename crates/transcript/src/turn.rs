//! What a person said to an agent.

use std::path::PathBuf;

use jiff::Timestamp;
use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Turn {
    pub file: PathBuf,
    /// Counted from 1.
    pub line: u64,
    pub at: Option<Timestamp>,
    pub kind: Kind,
    pub text: String,
    /// The same in every copy of the turn, wherever its file is moved.
    pub key: String,
    /// What the CLI's hooks call it: claude's prompt id, or codex's turn id.
    pub id: Option<String>,
    pub cwd: Option<PathBuf>,
    pub branch: Option<String>,
    /// Whether the person had stopped the agent since the turn before.
    pub after_interrupt: bool,
    /// The end of what the agent had last said.
    #[serde(skip)]
    pub before: String,
    /// The files and lines that repeat it, as a resumed conversation does.
    #[serde(skip)]
    pub copies: Vec<(PathBuf, u64)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Prompt,
    /// Typed while the agent worked.
    Queued,
    /// Words that reached the agent beside a tool's result, such as the reason for a refusal.
    Aside,
    /// A slash command or a shell command.
    Command,
    /// The prompt of `claude -p` or `codex exec`, which a program may have written.
    Headless,
}

impl Kind {
    /// The prompts that a person typed.
    pub const HUMAN: [Self; 2] = [Self::Prompt, Self::Queued];

    pub fn is_human(self) -> bool {
        Self::HUMAN.contains(&self)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Prompt => "prompt",
            Self::Queued => "queued",
            Self::Aside => "aside",
            Self::Command => "command",
            Self::Headless => "headless",
        }
    }
}
