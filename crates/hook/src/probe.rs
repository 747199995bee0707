//! Shows a recorded prompt or tool call to a real hook command, as its CLI would have.

use std::borrow::Cow;
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tackroom_core::{Action, ToolCall};
use tackroom_host::Host;

use crate::{Cli, Decision};

/// Set for a hook that is shown a recording, so that it can leave its side effects out.
pub const REPLAYING: &str = "TACKROOM_REPLAY";

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// One moment of a transcript.
#[derive(Clone, Copy, Debug)]
pub struct Recorded<'a> {
    pub cli: Cli,
    pub session: &'a str,
    pub transcript: &'a Path,
    pub cwd: &'a Path,
    pub moment: Moment<'a>,
}

#[derive(Clone, Copy, Debug)]
pub enum Moment<'a> {
    Prompt(&'a str),
    Tool(&'a ToolCall),
}

/// A hook command. It only ever reads about a tool call: nothing recorded is run.
#[derive(Clone, Debug)]
pub struct Probe {
    host: Host,
    command: String,
    dir: PathBuf,
    timeout: Duration,
}

#[derive(Clone, Debug)]
pub struct Answer {
    pub decision: Decision,
    pub took: Duration,
}

impl Probe {
    /// `command` is a shell script, which runs in `dir`.
    pub fn new(host: &Host, command: impl Into<String>, dir: impl Into<PathBuf>) -> Self {
        let (command, dir) = (command.into(), dir.into());
        Self { host: host.clone(), command, dir, timeout: DEFAULT_TIMEOUT }
    }

    #[must_use]
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    pub async fn ask(&self, recorded: &Recorded<'_>) -> io::Result<Answer> {
        let command = (self.host.command("/bin/sh").args(["-c", &self.command]))
            .current_dir(&self.dir)
            .env("CLAUDE_PROJECT_DIR", &self.dir)
            .env(REPLAYING, "1")
            .stdin(format!("{}\n", recorded.payload()))
            .timeout(self.timeout);
        let began = Instant::now();
        let output = command.output().await?;
        let decision = Decision::of(&output, matches!(recorded.moment, Moment::Prompt(_)));
        Ok(Answer { decision, took: began.elapsed() })
    }
}

impl<'a> Recorded<'a> {
    /// What hooks and their matchers call the tool, if this is a tool call.
    pub fn tool_name(&self) -> Option<&'a str> {
        let Moment::Tool(call) = self.moment else { return None };
        Some(match (self.cli, &call.action) {
            (Cli::Codex, Some(Action::RunCommand { .. })) => "Bash",
            (Cli::Codex, Some(Action::ApplyPatch { .. })) => "apply_patch",
            _ => &call.name,
        })
    }

    pub fn payload(&self) -> Value {
        let mut payload = json!({
            "session_id": self.session,
            "transcript_path": self.transcript.to_string_lossy(),
            "cwd": self.cwd.to_string_lossy(),
            "permission_mode": "default",
        });
        match self.moment {
            Moment::Prompt(text) => {
                payload["hook_event_name"] = "UserPromptSubmit".into();
                payload["prompt"] = text.into();
            }
            Moment::Tool(call) => {
                payload["hook_event_name"] = "PreToolUse".into();
                payload["tool_name"] = self.tool_name().into();
                payload["tool_input"] = self.input(call);
                payload["tool_use_id"] = call.id.as_str().into();
            }
        }
        payload
    }

    /// codex shows hooks every command and every patch in one shape, whichever tool carried it.
    fn input(&self, call: &ToolCall) -> Value {
        match (self.cli, &call.action) {
            (Cli::Codex, Some(Action::RunCommand { command })) => json!({ "command": command }),
            (Cli::Codex, Some(Action::ApplyPatch { paths })) => {
                json!({ "command": patch(&call.input, paths) })
            }
            _ => call.input.clone(),
        }
    }
}

/// Of a patch that a script applied, a transcript keeps the paths and not the text.
fn patch<'a>(input: &'a Value, paths: &[String]) -> Cow<'a, str> {
    let headers = || paths.iter().map(|path| format!("*** Update File: {path}\n"));
    let outline = || format!("*** Begin Patch\n{}*** End Patch", String::from_iter(headers()));
    input.as_str().or(input["input"].as_str()).map_or_else(|| outline().into(), Cow::from)
}
