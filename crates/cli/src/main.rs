//! The `tackroom` binary: arguments, environment and terminal output.

mod args;
mod commands;
mod exit;
mod machine;
mod runtime;
mod terminal;
mod view;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;

use crate::args::hook::HookArgs;
use crate::args::{Cli, Command};
use crate::terminal::Terminal;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    if let Some(code) = tackroom_host::hidden_role(&arguments) {
        return code;
    }
    let cli = match HookArgs::of_plain_run(&arguments) {
        Some(args) => Cli { command: Command::Hook(args), json: false },
        None => parse(&arguments),
    };
    let terminal = Terminal::new(cli.json);
    let exit = machine::this_one().and_then(|it| commands::dispatch(cli.command, it, terminal));
    exit.unwrap_or_else(|error| terminal.fail(&error)).into()
}

/// Its frame is large, and a hook is not to pay for it.
#[inline(never)]
fn parse(arguments: &[OsString]) -> Cli {
    Cli::try_parse_from(arguments).unwrap_or_else(|error| {
        if error.use_stderr() && arguments.iter().any(|argument| argument == "--json") {
            Terminal::new(true).failure_as_json(&error.to_string(), None);
        }
        error.exit()
    })
}
