//! Each command: calls the library, and hands what comes back to a view.

mod chat;
mod demo;
mod drive;
mod eval_tools;
mod evals;
mod hook;
mod init;
mod promote;
mod runs;
mod serve;
mod set_up;
mod transcripts;
mod ui;
mod watch;

use tackroom_project::{Machine, Runs};

use crate::args::Command;
use crate::args::runs::RunsCommand;
use crate::exit::Exit;
use crate::terminal::Terminal;

pub(crate) async fn dispatch(
    command: Command,
    machine: Machine,
    terminal: Terminal,
) -> anyhow::Result<Exit> {
    match command {
        Command::Init(args) => init::init(&machine, args, terminal).await,
        Command::Validate { flows } => set_up::validate(&machine, &flows, terminal).await,
        Command::Doctor => set_up::doctor(&machine, terminal).await,
        Command::Completions { shell } => set_up::completions(shell, terminal),
        Command::Graph { flow } => set_up::graph(&machine, &flow, terminal).await,
        Command::Demo { dir, agent } => demo::demo(machine, dir, agent, terminal).await,
        Command::Run(args) => {
            with_runs(machine, async |runs| drive::run(runs, args, terminal).await).await
        }
        Command::Resume { run, reload } => {
            with_runs(machine, async |runs| drive::resume(runs, &run, reload, terminal).await).await
        }
        Command::Watch(args) => {
            with_runs(machine, async |runs| watch::watch(runs, args, terminal).await).await
        }
        Command::Eval { command: Some(command), .. } => {
            with_runs(machine, async |runs| eval_tools::dispatch(runs, command, terminal).await)
                .await
        }
        Command::Eval { command: None, args } => {
            with_runs(machine, async |runs| evals::eval(runs, *args, terminal).await).await
        }
        Command::Transcripts(args) => transcripts::dispatch(machine, args, terminal).await,
        Command::Hook(args) => hook::dispatch(machine, args, terminal).await,
        Command::Chat(args) => chat::dispatch(machine, args, terminal).await,
        Command::Ui(args) => ui::ui(machine, args, terminal).await,
        Command::Serve(args) => serve::dispatch(machine, args, terminal).await,
        Command::Runs { command, list } => {
            let command = command.unwrap_or(RunsCommand::List(list));
            with_runs(machine, async |runs| runs::dispatch(runs, command, terminal).await).await
        }
    }
}

async fn with_runs(
    machine: Machine,
    act: impl AsyncFnOnce(&Runs) -> anyhow::Result<Exit>,
) -> anyhow::Result<Exit> {
    let runs = Runs::open(machine).await?;
    let exit = act(&runs).await;
    runs.close().await;
    exit
}
