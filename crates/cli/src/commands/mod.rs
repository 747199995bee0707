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
use crate::runtime::{on_all_cores, on_one_thread};
use crate::terminal::Terminal;
use crate::view::Paint;

pub(crate) fn dispatch(
    command: Command,
    machine: Machine,
    terminal: Terminal,
) -> anyhow::Result<Exit> {
    let venue = command.venue();
    match command {
        Command::Hook(args) => hook::dispatch(&machine, args, terminal),
        Command::Completions { shell } => set_up::completions(shell, terminal),

        Command::Init(args) => on_one_thread(|| init::init(&machine, args, terminal)),
        Command::Validate { flows } => {
            on_one_thread(|| set_up::validate(&machine, &flows, terminal))
        }
        Command::Doctor => on_one_thread(|| set_up::doctor(&machine, terminal)),
        Command::Graph { flow } => on_one_thread(|| set_up::graph(&machine, &flow, terminal)),
        Command::Demo { dir, agent } => on_one_thread(|| demo::demo(machine, dir, agent, terminal)),
        Command::Transcripts(args) => {
            on_one_thread(|| transcripts::dispatch(machine, args, terminal))
        }
        Command::Chat(args) => on_one_thread(|| chat::dispatch(machine, args, terminal)),

        Command::Ui(args) => on_all_cores(|| ui::ui(machine, args, terminal)),
        Command::Serve(args) => on_all_cores(|| serve::dispatch(machine, args, terminal)),
        Command::Worker(args) => on_all_cores(|| worker::work(machine, args, terminal)),

        Command::Run(args) => {
            on_runs((machine, venue), terminal, async |runs| drive::run(runs, args, terminal).await)
        }
        Command::Resume { run, reload, .. } => on_runs((machine, venue), terminal, async |runs| {
            drive::resume(runs, &run, reload, terminal).await
        }),
        Command::Watch(args) => on_runs((machine, venue), terminal, async |runs| {
            watch::watch(runs, args, terminal).await
        }),
        Command::Eval { command, args } => {
            on_runs((machine, venue), terminal, async |runs| match command {
                Some(command) => eval_tools::dispatch(runs, command, terminal).await,
                None => evals::eval(runs, *args, terminal).await,
            })
        }
        Command::Store(command) => on_runs((machine, venue), terminal, async |runs| {
            store::dispatch(runs, command, terminal).await
        }),
        Command::Runs { command, list } => on_runs((machine, venue), terminal, async |runs| {
            runs::dispatch(runs, command.unwrap_or(RunsCommand::List(list)), terminal).await
        }),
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

fn on_runs(
    place: (Machine, Venue),
    terminal: Terminal,
    act: impl AsyncFnOnce(&Runs) -> anyhow::Result<Exit>,
) -> anyhow::Result<Exit> {
    on_one_thread(|| with_runs(place, terminal, act))
}
