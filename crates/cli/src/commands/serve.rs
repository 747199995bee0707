//! `serve`.

use tackroom_project::Machine;

use crate::args::serve::ServeArgs;
use crate::exit::Exit;
use crate::terminal::Terminal;

pub(super) async fn dispatch(_: Machine, _: ServeArgs, _: Terminal) -> anyhow::Result<Exit> {
    anyhow::bail!("not built yet")
}
