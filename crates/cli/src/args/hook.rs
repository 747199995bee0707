//! The arguments of `hook`.

use std::ffi::OsString;
use std::num::{NonZeroU64, NonZeroUsize};

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use tackroom_hook::{Cli, Matcher, Part};

use super::transcripts::Which;

const PROMPT: &str = "UserPromptSubmit";
const TOOL: &str = "PreToolUse";

#[derive(Debug, Args)]
pub(crate) struct HookArgs {
    #[command(subcommand)]
    pub(crate) command: HookCommand,
}

#[derive(Debug, Subcommand)]
pub(crate) enum HookCommand {
    /// Have claude and codex call `hook run` in this project
    Install(Agents),
    /// Take tackroom's hooks out again, and leave all other settings
    Uninstall(Agents),
    /// Answer the event on stdin; claude and codex call this
    Run {
        /// Do only this: primer, capture, guard or gate [default: all that the event calls for]
        part: Option<Part>,
    },
    /// Show recorded prompts and tool calls to a hook, and list the decisions that flip
    Replay(Box<ReplayArgs>),
}

impl HookArgs {
    /// `hook run`, as the CLIs call it. An agent waits for it at every edit, and building the parser
    /// for all commands would take a tenth of its time.
    pub(crate) fn of_plain_run(arguments: &[OsString]) -> Option<Self> {
        let part = match arguments.get(1..)? {
            [hook, run] if hook == "hook" && run == "run" => None,
            [hook, run, part] if hook == "hook" && run == "run" => {
                Some(part.to_str()?.parse().ok()?)
            }
            _ => return None,
        };
        Some(Self { command: HookCommand::Run { part } })
    }
}

#[derive(Debug, Args)]
pub(crate) struct ReplayArgs {
    /// The hook, as a shell command. The recorded commands are never run
    #[arg(long, value_name = "COMMAND")]
    pub(crate) hook: String,
    /// The hook as it was [default: what the transcripts recorded]
    #[arg(long, value_name = "COMMAND")]
    pub(crate) against: Option<String>,
    /// Only this event [default: both]
    #[arg(long, value_name = "NAME", value_parser = [PROMPT, TOOL])]
    event: Option<String>,
    /// Only calls to these tools, such as `Edit|Write`
    #[arg(long, value_name = "REGEX")]
    matcher: Option<Matcher>,
    /// How long one call of the hook may take
    #[arg(long, value_name = "SECONDS", default_value = "60")]
    pub(crate) timeout: NonZeroU64,
    /// How many events to show at a time, for a hook that keeps no state
    #[arg(long, value_name = "N", default_value = "1")]
    pub(crate) jobs: NonZeroUsize,
    /// How many flips of each kind to list
    #[arg(long, value_name = "N", default_value_t = 20)]
    pub(crate) limit: usize,
    #[command(flatten)]
    pub(crate) which: Which,
}

impl ReplayArgs {
    pub(crate) fn has_prompts(&self) -> bool {
        self.event.as_deref().map_or(self.matcher.is_none(), |event| event == PROMPT)
    }

    pub(crate) fn tools(&self) -> Option<Matcher> {
        let has_tools = self.event.as_deref().is_none_or(|event| event == TOOL);
        has_tools.then(|| self.matcher.clone().unwrap_or_default())
    }
}

#[derive(Debug, Args)]
pub(crate) struct Agents {
    /// Only this agent [default: both]
    #[arg(long, value_name = "NAME", value_parser = cli())]
    agent: Option<Cli>,
}

impl Agents {
    pub(crate) fn chosen(&self) -> Vec<Cli> {
        self.agent.map_or(Cli::ALL.into(), |agent| vec![agent])
    }
}

fn cli() -> impl TypedValueParser<Value = Cli> {
    let named = |name: String| Cli::ALL.into_iter().find(|cli| cli.name() == name).ok_or("unknown");
    PossibleValuesParser::new(Cli::ALL.map(Cli::name)).try_map(named)
}
