//! `watch`.

use std::sync::Arc;
use std::time::Duration;

use tackroom_flow::Standing;
use tackroom_project::{Ending, Lookout, Runs, Sighting, WatchOrder};

use crate::args::watch::WatchArgs;
use crate::exit::Exit;
use crate::terminal::Terminal;
use crate::view;

pub(super) async fn watch(
    runs: &Runs,
    args: WatchArgs,
    terminal: Terminal,
) -> anyhow::Result<Exit> {
    let WatchArgs { flow, jobs, max_cost, fresh, once, every, agent, .. } = args;
    let every = (!once).then(|| Duration::from_secs(every));
    let order = WatchOrder { flow, agent, jobs, max_cost_usd: max_cost, fresh, every };
    let observer = Arc::new(move |sighting: Sighting<'_>| {
        view::watch::sighting(sighting).iter().for_each(|line| terminal.say(line));
    });
    let lookout = Lookout { observer, interrupt: crate::machine::interruption()? };
    let tally = runs.watch(&order, &lookout).await?;
    terminal.result(&tally, view::watch::tally)?;
    let exit = Exit::from(Standing::Stopped(tally.status));
    Ok(exit.unless_interrupted(tally.ending == Ending::Interrupted))
}
