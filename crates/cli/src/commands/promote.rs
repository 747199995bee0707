//! `eval promote`.

use tackroom_project::{PromoteOrder, Runs};

use crate::args::promote::PromoteArgs;
use crate::exit::Exit;
use crate::terminal::Terminal;
use crate::view::promote::{candidates, promotion};

pub(super) async fn promote(
    runs: &Runs,
    args: PromoteArgs,
    terminal: Terminal,
) -> anyhow::Result<Exit> {
    let PromoteArgs { run, turn, commit, step, visit, id } = args;
    let Some(run) = run else {
        terminal.result(&runs.candidates().await?, |found| candidates(found))?;
        return Ok(Exit::Done);
    };
    let made = runs.promote_named(&run, &PromoteOrder { step, visit, turn, commit, id }).await?;
    terminal.warn(&made.warnings);
    terminal.result(&made, promotion)?;
    Ok(Exit::Done)
}
