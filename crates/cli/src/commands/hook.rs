//! `hook`.

use tackroom_hook::{Part, Payload};
use tackroom_project::{Machine, hook};

use crate::args::hook::{HookArgs, HookCommand};
use crate::exit::Exit;
use crate::terminal::Terminal;
use crate::view::hook::{installation, removal};

pub(super) async fn dispatch(
    machine: Machine,
    args: HookArgs,
    terminal: Terminal,
) -> anyhow::Result<Exit> {
    match args.command {
        HookCommand::Install(agents) => {
            terminal.result(&hook::install(&machine, &agents.chosen()).await?, installation)?;
        }
        HookCommand::Uninstall(agents) => {
            let files = hook::uninstall(&machine, &agents.chosen()).await?;
            terminal.result(&files, |files| removal(files))?;
        }
        HookCommand::Run { part } => return run(&machine, part, terminal).await,
    }
    Ok(Exit::Done)
}

async fn run(machine: &Machine, part: Option<Part>, terminal: Terminal) -> anyhow::Result<Exit> {
    let payload = match Payload::read(std::io::stdin().lock()) {
        Ok(payload) => payload,
        Err(why) => {
            terminal.say(&format!("tackroom: {why}"));
            // To claude and codex, this code is a refusal. The event may have been an edit.
            let refuses = matches!(part, None | Some(Part::Guard));
            return Ok(if refuses { Exit::Invalid } else { Exit::Undecided });
        }
    };
    let response = hook::respond(machine, &payload, part).await;
    response.to_json(payload.event).iter().try_for_each(|said| terminal.value(said))?;
    Ok(Exit::Done)
}
