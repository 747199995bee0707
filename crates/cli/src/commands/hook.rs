//! `hook`.

use std::time::Duration;

use indicatif::ProgressBar;
use tackroom_hook::{Part, Payload};
use tackroom_project::Machine;
use tackroom_project::hook::{self, ReplayOrder, Responding};

use crate::args::hook::{HookArgs, HookCommand, ReplayArgs};
use crate::exit::Exit;
use crate::runtime::on_one_thread;
use crate::terminal::Terminal;
use crate::view::hook::{flips, installation, removal, replayed};

pub(super) fn dispatch(
    machine: &Machine,
    args: HookArgs,
    terminal: Terminal,
) -> anyhow::Result<Exit> {
    match args.command {
        HookCommand::Run { part } => run(machine, part, terminal),
        HookCommand::Install(agents) => on_one_thread(async || {
            terminal.result(&hook::install(machine, &agents.chosen()).await?, installation)?;
            Ok(Exit::Done)
        }),
        HookCommand::Uninstall(agents) => on_one_thread(async || {
            let files = hook::uninstall(machine, &agents.chosen()).await?;
            terminal.result(&files, |files| removal(files))?;
            Ok(Exit::Done)
        }),
        HookCommand::Replay(args) => on_one_thread(|| replay(machine, *args, terminal)),
    }
}

fn run(machine: &Machine, part: Option<Part>, terminal: Terminal) -> anyhow::Result<Exit> {
    let payload = match Payload::read(std::io::stdin().lock()) {
        Ok(payload) => payload,
        Err(why) => {
            terminal.say(&format!("tackroom: {why}"));
            // To claude and codex, this code is a refusal. The event may have been an edit.
            let refuses = matches!(part, None | Some(Part::Guard));
            return Ok(if refuses { Exit::Invalid } else { Exit::Undecided });
        }
    };
    let response = match hook::respond(machine, &payload, part) {
        Responding::Ready(response) => response,
        Responding::Pending(response) => on_one_thread(async || Ok(response.await))?,
    };
    response.to_json(payload.event).iter().try_for_each(|said| terminal.value(said))?;
    Ok(Exit::Done)
}

async fn replay(machine: &Machine, args: ReplayArgs, terminal: Terminal) -> anyhow::Result<Exit> {
    let order = ReplayOrder {
        prompts: args.has_prompts(),
        tools: args.tools(),
        selection: args.which.into(),
        hook: args.hook,
        against: args.against,
        timeout: Duration::from_secs(args.timeout.get()),
        jobs: args.jobs.get(),
    };
    // It draws nothing unless stderr is a terminal.
    let status = ProgressBar::new_spinner();
    let replay = hook::replay(machine, &order, |so_far| status.set_message(replayed(so_far))).await;
    status.finish_and_clear();
    let replay = replay?;
    terminal.warn(&replay.warnings);
    terminal.result(&replay, |replay| flips(replay, args.limit))?;
    Ok(if replay.failed > 0 || replay.events() == 0 { Exit::Undecided } else { Exit::Done })
}
