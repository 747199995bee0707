//! `eval`, which runs the cases.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use anyhow::Context;
use tackroom_core::{Diagnostic, Diagnostics};
use tackroom_eval::{Selection, render};
use tackroom_project::{Audience, EvalOrder, Replaying, Runs};

use crate::args::eval::EvalArgs;
use crate::exit::Exit;
use crate::terminal::Terminal;
use crate::view::{self, Tracker};

pub(super) async fn eval(runs: &Runs, args: EvalArgs, terminal: Terminal) -> anyhow::Result<Exit> {
    [&args.junit, &args.markdown, &args.html].into_iter().flatten().try_for_each(|it| probe(it))?;
    let order = EvalOrder {
        suites: args.suites,
        selection: Selection { ids: args.ids, tags: args.tags, shard: args.shard },
        against: args.against,
        trials: args.effort.trials,
        jobs: args.effort.jobs as usize,
        max_cost_usd: args.effort.max_cost,
        agent: args.agent,
        save_baseline: args.save_baseline,
        fresh: args.fresh,
        replaying: (args.replay.then_some(Replaying::Only))
            .or(args.changed.then_some(Replaying::First)),
        record: args.record,
    };
    terminal.warn(&runs.stale_judges(order.agent.as_deref()).await);
    let (report, interrupted) =
        attend(terminal, async |audience| runs.eval(&order, audience).await).await?;
    terminal.result(&report, view::eval)?;
    if terminal.json {
        terminal.say(&view::eval_verdict(&report));
    }
    if let Some(file) = &args.junit {
        write(file, &render::junit(&report))?;
    }
    if let Some(file) = &args.markdown {
        write(file, &render::markdown(&report))?;
    }
    if let Some(file) = &args.html {
        write(file, &tackroom_web::eval_report(runs, &report.eval).await?)?;
    }
    Ok(Exit::from(report.verdict).unless_interrupted(interrupted))
}

/// Shows the progress of trials until `work` ends. Also says whether a person interrupted it.
pub(super) async fn attend<T>(
    terminal: Terminal,
    work: impl AsyncFnOnce(&Audience) -> Result<T, tackroom_project::Error>,
) -> anyhow::Result<(T, bool)> {
    let tracker = Arc::new(Tracker::new(terminal));
    let shown = tracker.clone();
    let audience = Audience {
        observer: Arc::new(move |happening| shown.show(happening)),
        interrupt: crate::machine::interruption()?,
    };
    let done = work(&audience).await;
    tracker.finish();
    Ok((done?, audience.interrupt.is_cancelled()))
}

/// Trials cost money, so a report that could not be written is refused before the first.
fn probe(file: &Path) -> Result<(), Diagnostics> {
    let attempt = || match file.metadata() {
        // A pipe's reader would take our closing it for the end.
        Ok(found) if !found.is_file() && !found.is_dir() => Ok(()),
        Ok(_) => File::options().append(true).open(file).map(drop),
        Err(_) => {
            file.parent().into_iter().try_for_each(std::fs::create_dir_all)?;
            File::create(file).and_then(|_| std::fs::remove_file(file.canonicalize()?))
        }
    };
    attempt()
        .map_err(|why| Diagnostic::new(format!("cannot write {}: {why}", file.display())).into())
}

fn write(file: &Path, text: &str) -> anyhow::Result<()> {
    std::fs::write(file, text).with_context(|| format!("cannot write {}", file.display()))
}
