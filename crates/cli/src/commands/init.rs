//! `init`.

use tackroom_project::{InitOrder, Machine};

use crate::args::init::InitArgs;
use crate::exit::Exit;
use crate::terminal::Terminal;
use crate::view::init::{chat_agent, scaffold};

pub(super) async fn init(
    machine: &Machine,
    args: InitArgs,
    terminal: Terminal,
) -> anyhow::Result<Exit> {
    let InitArgs { test, standards, ci, agent_rules, chat } = args;
    if chat {
        terminal.result(&tackroom_project::init_chat(machine).await?, chat_agent)?;
        return Ok(Exit::Done);
    }
    let order = InitOrder { test, standards, ci, agent_rules };
    let written = tackroom_project::init(machine, order).await?;
    terminal.result(&written, scaffold)?;
    Ok(if written.lacks_tests() { Exit::Invalid } else { Exit::Done })
}
