//! `hook`.

use tackroom_project::Machine;

use crate::args::hook::HookArgs;
use crate::exit::Exit;
use crate::terminal::Terminal;

pub(super) async fn dispatch(_: Machine, _: HookArgs, _: Terminal) -> anyhow::Result<Exit> {
    anyhow::bail!("not built yet")
}
