//! The worker's end: polls Temporal, and hands each job to the engine.

use std::time::Duration;

use futures::StreamExt;
use futures::stream::poll_fn;
use tackroom_host::Environment;
use tackroom_project::cluster::{Hand, Queue, Setback, VERSION};
use temporalio_common::worker::WorkerDeploymentOptions;
use temporalio_sdk::runtime::RuntimeOptions;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use crate::connect::{connect, root_cause};
use crate::workflow::{Assignment, Hatch, Job};

/// A workflow's task takes a moment, and needs none of the slots that jobs take.
const WORKFLOW_SLOTS: usize = 32;

/// What a worker takes on, and for how long.
#[derive(Debug)]
pub struct Shift {
    pub queue: Queue,
    /// How many jobs it does at a time.
    pub slots: usize,
    /// Once cancelled, it takes no new job.
    pub end: CancellationToken,
    /// How long jobs then get to finish, before they are left to other workers.
    pub grace: Duration,
}

/// Works until the shift has ended. `ready` is called once Temporal has answered.
pub async fn work(
    hand: &Hand<'_>,
    shift: &Shift,
    environment: &Environment,
    (ready, say): (impl FnOnce(), impl Fn(&str)),
) -> Result<(), String> {
    let client = connect(&shift.queue, environment, hand.name()).await?;
    let failed = |error: &(dyn std::error::Error + 'static)| {
        format!("cannot work for {}: {}", shift.queue, root_cause(error))
    };
    let (hatch, mut assignments) = mpsc::unbounded_channel();
    let options = WorkerOptions::new(&shift.queue.name)
        .register_workflow::<Job>()
        .map_err(|error| failed(&error))?
        .register_activities(Hatch(hatch))
        .tuner(slots(shift.slots))
        // A cached workflow would wait for this worker after its death.
        .max_cached_workflows(0)
        .max_heartbeat_throttle_interval(Duration::from_millis(250))
        .graceful_shutdown_period(shift.grace)
        .deployment_options(WorkerDeploymentOptions::from_build_id(VERSION.to_owned()))
        .build();
    let quiet = RuntimeOptions::builder().disable_environment_info(true).build()?;
    let runtime = Runtime::from_current_tokio(quiet).map_err(|error| failed(&error))?;
    let mut worker = Worker::new(&runtime, client, options).map_err(|error| failed(&error))?;
    let stop_polling = worker.shutdown_handle();
    ready();

    let jobs = poll_fn(|context| assignments.poll_recv(context));
    let do_jobs = jobs.for_each_concurrent(None, async |Assignment { summons, leave, done }| {
        let worked = hand.work(&summons, &leave).await;
        let news = match &worked {
            Ok(news) | Err(Setback::Unfit(news) | Setback::Trouble(news)) => news,
            Err(Setback::HandedOn) => "left to another worker",
        };
        say(&format!("{}: {news}", summons.job));
        done.send(worked.map(drop)).ok();
    });
    let heed_end = async {
        shift.end.cancelled().await;
        let grace = shift.grace.as_secs();
        say(&format!("Taking no more jobs. Those at work get {grace} s, and then go to others."));
        stop_polling();
    };
    let mut polling = Box::pin(worker.run());
    let ran = tokio::select! {
        ran = &mut polling => ran,
        // The jobs end only when the worker is dropped.
        _ = futures::future::join(do_jobs, heed_end) => polling.await,
    };
    ran.map_err(|error| failed(&error))
}

fn slots(jobs: usize) -> TunerHolder {
    TunerHolder::builder()
        .activity_task_slot_supplier(FixedSizeSlotSupplier::new(jobs))
        .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(WORKFLOW_SLOTS))
        .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(1))
        .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1))
        .build()
}
