//! The commands that drive a run, and show it as it goes.

use std::path::Path;
use std::sync::Arc;

use tackroom_core::{Diagnostics, Source};
use tackroom_flow::Report;
use tackroom_project::{Attendant, Order, Runs};

use crate::args::RunArgs;
use crate::args::runs::WhichRun;
use crate::exit::Exit;
use crate::terminal::Terminal;
use crate::view::{self, Live};

pub(super) async fn run(runs: &Runs, args: RunArgs, terminal: Terminal) -> anyhow::Result<Exit> {
    let RunArgs { flow, task, task_file, issue, agent, dirty, fresh, record, .. } = args;
    let task = task_file.as_deref().map(read_task).transpose()?.or(task).unwrap_or_default();
    let order = Order { flow, task, issue, base_branch: None, agent, dirty, fresh, record };
    attend(terminal, async |attendant| runs.run(&order, attendant).await).await
}

fn read_task(file: &Path) -> Result<String, Diagnostics> {
    let file = if file == Path::new("-") { Path::new("/dev/stdin") } else { file };
    let task = Source::read_exactly(Path::new(""), file)?;
    Ok(task.strip_prefix('\u{feff}').map(str::to_owned).unwrap_or(task))
}

pub(super) async fn resume(
    runs: &Runs,
    which: &WhichRun,
    reload: bool,
    terminal: Terminal,
) -> anyhow::Result<Exit> {
    let run = runs.find_run(&which.run).await?;
    attend(terminal, async |attendant| runs.resume(&run, reload, attendant).await).await
}

pub(super) async fn answer(
    runs: &Runs,
    which: &WhichRun,
    approved: bool,
    reason: String,
    terminal: Terminal,
) -> anyhow::Result<Exit> {
    let run = runs.find_run(&which.run).await?;
    attend(terminal, async |attendant| runs.answer(&run, approved, reason, attendant).await).await
}

/// Shows progress until `drive` ends, and then what happened and what to type next.
async fn attend(
    terminal: Terminal,
    drive: impl AsyncFnOnce(&Attendant) -> Result<Report, tackroom_project::Error>,
) -> anyhow::Result<Exit> {
    let (report, exit) = watch(terminal, drive).await?;
    let shown = terminal.result(&report, view::ending);
    // What interrupted the run may be that the terminal has gone.
    if exit != Exit::Interrupted {
        shown?;
    }
    if terminal.json {
        terminal.say(&view::ending(&report));
    }
    Ok(exit)
}

/// Shows progress until `drive` ends.
pub(super) async fn watch(
    terminal: Terminal,
    drive: impl AsyncFnOnce(&Attendant) -> Result<Report, tackroom_project::Error>,
) -> anyhow::Result<(Report, Exit)> {
    let live = Arc::new(Live::new(terminal));
    let shown = live.clone();
    let observer = Arc::new(move |run: &_, event: &_| shown.show(run, event));
    let herald = Arc::new(move |text: String| terminal.say(&view::note(&text)));
    let attendant = Attendant { observer, herald, interrupt: crate::machine::interruption()? };
    let report = drive(&attendant).await;
    let begun = live.finish();
    let report =
        report.inspect_err(|_| begun.iter().for_each(|run| terminal.say(&view::cut_short(run))))?;
    let exit = Exit::from(report.status).unless_interrupted(attendant.interrupt.is_cancelled());
    Ok((report, exit))
}
