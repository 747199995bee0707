//! `store`.

use tackroom_project::Runs;

use crate::args::store::StoreCommand;
use crate::exit::Exit;
use crate::terminal::Terminal;
use crate::view;

pub(super) async fn dispatch(
    runs: &Runs,
    StoreCommand::Copy: StoreCommand,
    terminal: Terminal,
) -> anyhow::Result<Exit> {
    let copied = runs.copy_store().await?;
    terminal.result(&copied, view::store::copied)?;
    Ok(if copied.differing.is_empty() { Exit::Done } else { Exit::Blocked })
}
