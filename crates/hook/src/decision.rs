//! What a CLI makes of a hook's exit code and output.

use serde::Serialize;
use serde_json::Value;
use tackroom_host::{Exit, Output};

/// The exit code by which a hook refuses, with its reason on stderr.
const REFUSAL: Exit = Exit::Code(2);

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "decision", content = "text", rename_all = "snake_case")]
pub enum Decision {
    Silent,
    /// Text for the model.
    Context(String),
    /// The call goes ahead without the question that the person might have been asked.
    Allow,
    Ask(String),
    Deny(String),
    /// The hook crashed or ran out of time, and the CLI would carry on without it.
    Failed(String),
}

impl Decision {
    /// `is_prompt` if the event was a prompt, where plain output goes to the model.
    pub(crate) fn of(output: &Output, is_prompt: bool) -> Self {
        let (stdout, log) = (output.stdout.trim(), output.log.trim());
        match output.exit {
            REFUSAL => Self::Deny(log.to_owned()),
            exit if !exit.success() => Self::Failed(format!("{exit}\n{log}").trim_end().to_owned()),
            _ => match serde_json::from_str(stdout) {
                Ok(said @ Value::Object(_)) => Self::stated(&said),
                _ if is_prompt && !stdout.is_empty() => Self::Context(stdout.to_owned()),
                _ => Self::Silent,
            },
        }
    }

    fn stated(said: &Value) -> Self {
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let specific = &said["hookSpecificOutput"];
        let (reason, context) =
            (text(&specific["permissionDecisionReason"]), text(&specific["additionalContext"]));
        match (specific["permissionDecision"].as_str(), said["decision"].as_str()) {
            _ if said["continue"] == false => Self::Deny(text(&said["stopReason"])),
            (Some("deny"), _) => Self::Deny(reason),
            (Some("ask"), _) => Self::Ask(reason),
            (None, Some("block")) => Self::Deny(text(&said["reason"])),
            _ if !context.trim().is_empty() => Self::Context(context),
            (Some("allow"), _) | (None, Some("approve")) => Self::Allow,
            _ => Self::Silent,
        }
    }

    /// Whether the hook stepped in.
    pub fn fired(&self) -> bool {
        matches!(self, Self::Context(_) | Self::Ask(_) | Self::Deny(_))
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Silent => "silent",
            Self::Context(_) => "context",
            Self::Allow => "allow",
            Self::Ask(_) => "ask",
            Self::Deny(_) => "deny",
            Self::Failed(_) => "failed",
        }
    }

    #[must_use]
    pub fn map_text(mut self, change: impl Fn(&str) -> String) -> Self {
        if let Self::Context(text) | Self::Ask(text) | Self::Deny(text) | Self::Failed(text) =
            &mut self
        {
            *text = change(text);
        }
        self
    }

    pub fn text(&self) -> &str {
        match self {
            Self::Silent | Self::Allow => "",
            Self::Context(text) | Self::Ask(text) | Self::Deny(text) | Self::Failed(text) => text,
        }
    }
}
