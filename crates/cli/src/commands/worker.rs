//! `worker`, and the way to workers for other commands. Both need the `cluster` feature.

use std::sync::Arc;
use std::time::Duration;

use serde_json::json;
use tackroom_cluster::{Shift, Temporal};
use tackroom_project::cluster::{Courier, Hand, Queue};
use tackroom_project::{Error, Machine};

use super::with_runs;
use crate::args::cluster::WorkerArgs;
use crate::exit::Exit;
use crate::terminal::Terminal;
use crate::view::Paint;

pub(super) fn courier(machine: &Machine) -> Option<Arc<dyn Courier>> {
    Some(Arc::new(Temporal::new(machine.host.environment().clone(), own_name(machine))))
}

fn own_name(machine: &Machine) -> String {
    format!("{}@{}", std::process::id(), (machine.name)())
}

pub(super) async fn work(
    machine: Machine,
    args: WorkerArgs,
    terminal: Terminal,
) -> anyhow::Result<Exit> {
    let WorkerArgs { cluster: address, namespace, queue, jobs, name, grace } = args;
    let shift = Shift {
        queue: Queue { address, namespace, name: queue },
        slots: jobs as usize,
        end: crate::machine::interruption()?,
        grace: Duration::from_secs(grace),
    };
    let name = name.unwrap_or_else(|| own_name(&machine));
    let environment = machine.host.environment().clone();
    let ready = || {
        let line = format!("Worker {name} takes {jobs} at a time from {}", shift.queue);
        let facts = json!({ "worker": name, "jobs": jobs, "queue": shift.queue });
        terminal.result(&facts, |_| line.plain()).ok();
    };
    let say = |news: &str| terminal.say(&news.plain());
    with_runs((machine, Default::default()), terminal, async |runs| {
        let hand = Hand::new(runs, name.clone())?;
        let worked = tackroom_cluster::work(&hand, &shift, &environment, (ready, say)).await;
        Ok(worked.map(|()| Exit::Done).map_err(Error::Unusable)?)
    })
    .await
}
