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
mod store;
mod transcripts;
mod ui;
mod watch;
#[cfg_attr(not(feature = "cluster"), path = "no_worker.rs")]
mod worker;

use tackroom_project::cluster::{Dispatch, Venue, not_built_in};
use tackroom_project::{Error, Machine, Runs};

use crate::args::Command;
use crate::args::runs::RunsCommand;
use crate::exit::Exit;
use crate::terminal::Terminal;
use crate::view::Paint;

pub(crate) async fn dispatch(
    command: Command,
    machine: Machine,
    terminal: Terminal,
) -> anyhow::Result<Exit> {
    let venue = command.venue();
    match command {
        Command::Init(args) => init::init(&machine, args, terminal).await,
        Command::Validate { flows } => set_up::validate(&machine, &flows, terminal).await,
        Command::Doctor => set_up::doctor(&machine, terminal).await,
        Command::Completions { shell } => set_up::completions(shell, terminal),
        Command::Graph { flow } => set_up::graph(&machine, &flow, terminal).await,
        Command::Demo { dir, agent } => demo::demo(machine, dir, agent, terminal).await,
        Command::Run(args) => {
            with_runs((machine, venue), terminal, async |runs| {
                drive::run(runs, args, terminal).await
            })
            .await
        }
        Command::Resume { run, reload, .. } => {
            with_runs((machine, venue), terminal, async |runs| {
                drive::resume(runs, &run, reload, terminal).await
            })
            .await
        }
        Command::Watch(args) => {
            with_runs((machine, venue), terminal, async |runs| {
                watch::watch(runs, args, terminal).await
            })
            .await
        }
        Command::Eval { command: Some(command), .. } => {
            with_runs((machine, venue), terminal, async |runs| {
                eval_tools::dispatch(runs, command, terminal).await
            })
            .await
        }
        Command::Eval { command: None, args } => {
            with_runs((machine, venue), terminal, async |runs| {
                evals::eval(runs, *args, terminal).await
            })
            .await
        }
        Command::Transcripts(args) => transcripts::dispatch(machine, args, terminal).await,
        Command::Hook(args) => hook::dispatch(machine, args, terminal).await,
        Command::Chat(args) => chat::dispatch(machine, args, terminal).await,
        Command::Ui(args) => ui::ui(machine, args, terminal).await,
        Command::Serve(args) => serve::dispatch(machine, args, terminal).await,
        Command::Worker(args) => worker::work(machine, args, terminal).await,
        Command::Store(command) => {
            with_runs((machine, venue), terminal, async |runs| {
                store::dispatch(runs, command, terminal).await
            })
            .await
        }
        Command::Runs { command, list } => {
            let command = command.unwrap_or(RunsCommand::List(list));
            with_runs((machine, venue), terminal, async |runs| {
                runs::dispatch(runs, command, terminal).await
            })
            .await
        }
    }
}

async fn open_runs(machine: Machine, venue: Venue) -> Result<Runs, Error> {
    let courier = worker::courier(&machine);
    if courier.is_none() && matches!(venue, Venue::Cluster(_)) {
        return Err(not_built_in().into());
    }
    Ok(Runs::open(machine).await?.with_dispatch(Dispatch { courier, venue }))
}

async fn with_runs(
    (machine, venue): (Machine, Venue),
    terminal: Terminal,
    act: impl AsyncFnOnce(&Runs) -> anyhow::Result<Exit>,
) -> anyhow::Result<Exit> {
    let runs = open_runs(machine, venue).await?;
    let exit = tokio::select! {
        exit = act(&runs) => exit,
        never = runs.report_outages(|news| terminal.say(&news.plain())) => match never {},
    };
    runs.close().await;
    exit
}
