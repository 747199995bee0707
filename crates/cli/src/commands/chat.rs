//! `chat`.

use tackroom_project::Machine;

use crate::args::chat::ChatArgs;
use crate::exit::Exit;
use crate::terminal::Terminal;

pub(super) async fn dispatch(_: Machine, _: ChatArgs, _: Terminal) -> anyhow::Result<Exit> {
    anyhow::bail!("not built yet")
}
