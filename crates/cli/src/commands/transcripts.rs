//! `transcripts`.

use tackroom_project::Machine;

use crate::args::transcripts::TranscriptsArgs;
use crate::exit::Exit;
use crate::terminal::Terminal;

pub(super) async fn dispatch(_: Machine, _: TranscriptsArgs, _: Terminal) -> anyhow::Result<Exit> {
    anyhow::bail!("not built yet")
}
