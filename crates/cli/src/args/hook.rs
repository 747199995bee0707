//! The arguments of `hook`.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Subcommand};
use tackroom_hook::{Cli, Part};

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
