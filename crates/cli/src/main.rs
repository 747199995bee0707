//! The `tackroom` binary: arguments, environment and terminal output.

mod args;
mod commands;
mod exit;
mod machine;
mod terminal;
mod view;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::Parser;
use tokio::runtime::Builder;

use crate::args::hook::HookArgs;
use crate::args::{Cli, Command};
use crate::exit::Exit;
use crate::terminal::Terminal;

fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    if let Some(code) = tackroom_host::hidden_role(&arguments) {
        return code;
    }
    let cli = parse(&arguments);
    let terminal = Terminal::new(cli.json);
    run(cli, terminal).unwrap_or_else(|error| terminal.fail(&error)).into()
}

fn parse(arguments: &[OsString]) -> Cli {
    if let Some(args) = HookArgs::of_plain_run(arguments) {
        return Cli { command: Command::Hook(args), json: false };
    }
    Cli::try_parse_from(arguments).unwrap_or_else(|error| {
        if error.use_stderr() && arguments.iter().any(|argument| argument == "--json") {
            Terminal::new(true).failure_as_json(&error.to_string(), None);
        }
        error.exit()
    })
}

fn run(cli: Cli, terminal: Terminal) -> anyhow::Result<Exit> {
    let machine = machine::this_one()?;
    let mut builder = match cli.command {
        Command::Serve(_) | Command::Ui(_) | Command::Worker(_) => Builder::new_multi_thread(),
        _ => Builder::new_current_thread(),
    };
    let runtime = builder.enable_all().build()?;
    let exit = runtime.block_on(commands::dispatch(cli.command, machine, terminal));
    // A search that was interrupted is not worth waiting for.
    runtime.shutdown_background();
    exit
}
