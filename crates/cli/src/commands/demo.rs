//! `demo`: a checked run, the case that is made of it, and a regression that the case catches.

use std::path::PathBuf;

use serde::Serialize;
use tackroom_eval::Outcome;
use tackroom_project::{Demo, Machine, PromoteOrder, Runs};

use super::{drive, evals, with_runs};
use crate::exit::Exit;
use crate::terminal::Terminal;
use crate::view;

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    run: tackroom_flow::Report,
    eval: Option<tackroom_eval::Report>,
}

pub(super) async fn demo(
    machine: Machine,
    dir: Option<PathBuf>,
    agent: Option<String>,
    terminal: Terminal,
) -> anyhow::Result<Exit> {
    let demo = Demo::create(&machine, dir.as_deref(), agent).await?;
    terminal.say(&view::demo_opening(&demo));
    let machine = Machine { dir: demo.dir.clone(), ..machine };
    with_runs((machine, Default::default()), terminal, async |runs| {
        let (run, exit) =
            drive::watch(terminal, async |attendant| runs.run(&demo.order, attendant).await)
                .await?;
        tell(&view::ending(&run), terminal)?;
        let (eval, exit) = match exit {
            Exit::Done => guard(runs, &demo, &run, terminal).await?,
            unfinished => (None, unfinished),
        };
        if terminal.json {
            terminal.value(&Shown { run, eval })?;
        }
        Ok(exit)
    })
    .await
}

/// Promotes the run and, unless trials would cost money, shows what its case catches.
async fn guard(
    runs: &Runs,
    demo: &Demo,
    run: &tackroom_flow::Report,
    terminal: Terminal,
) -> anyhow::Result<(Option<tackroom_eval::Report>, Exit)> {
    let promotion = runs.promote(&run.run, &PromoteOrder::default()).await?;
    terminal.warn(&promotion.warnings);
    tell(&view::demo_promotion(&promotion), terminal)?;
    if demo.order.agent.is_some() {
        tell(&view::demo_homework(demo), terminal)?;
        return Ok((None, Exit::Done));
    }
    tell(&view::demo_edit(), terminal)?;
    let (eval, interrupted) =
        evals::attend(terminal, async |audience| demo.regress(runs, audience).await).await?;
    tell(&view::demo_catch(&eval, &promotion), terminal)?;
    let is_caught = eval.verdict == Outcome::Fail && eval.regressed.contains(&promotion.id);
    let exit = if is_caught { Exit::Done } else { Exit::Undecided };
    Ok((Some(eval), exit.unless_interrupted(interrupted)))
}

/// Prints a part of the story where it does not get in the way of the one JSON value.
fn tell(text: &str, terminal: Terminal) -> anyhow::Result<()> {
    if terminal.json {
        terminal.say(text);
        return Ok(());
    }
    terminal.result(&(), |()| text.to_owned())
}
