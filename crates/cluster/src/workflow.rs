//! What Temporal runs for a job: one activity, tried again whenever its worker falls silent.
#![allow(unreachable_pub, missing_debug_implementations, reason = "the macros' items are public")]

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use tackroom_project::cluster::{Setback, Summons};
use temporalio_common::RetryPolicy;
use temporalio_macros::{activities, workflow, workflow_methods};
use temporalio_sdk::activities::{ActivityContext, ActivityError};
use temporalio_sdk::{ActivityOptions, ApplicationFailure, WorkflowContext, WorkflowResult};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

/// A job that has outlived so many workers may be what ends them.
const ATTEMPTS: u32 = 10;
/// Trouble that lasts to this attempt lies with the cluster, and is reported.
const ATTEMPTS_IN_TROUBLE: u32 = 4;
/// Temporal insists on a limit. A run's own come long before.
const LONGEST: Duration = Duration::from_hours(30 * 24);

/// All that a history holds of a job. Every version of tackroom must be able to read it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Call {
    pub(crate) job: String,
    pub(crate) version: String,
    pub(crate) patience_seconds: u64,
}

#[workflow]
#[derive(Default)]
pub struct Job;

#[workflow_methods]
impl Job {
    #[run(name = "tackroom")]
    pub async fn run(context: &mut WorkflowContext<Self>, call: Call) -> WorkflowResult<()> {
        let retries = RetryPolicy::builder()
            .initial_interval(Duration::from_millis(500))
            .maximum_interval(Duration::from_secs(10))
            .maximum_attempts(ATTEMPTS);
        let options = ActivityOptions::with_start_to_close_timeout(LONGEST)
            .heartbeat_timeout(Duration::from_secs(call.patience_seconds))
            .retry_policy(retries.build());
        Ok(context.execute_activity(Hatch::work, call, options.build()).await?)
    }
}

/// A job that this worker is to do now.
pub(crate) struct Assignment {
    pub(crate) summons: Summons,
    /// Cancelled when Temporal takes the job away, or the worker's grace has run out.
    pub(crate) leave: CancellationToken,
    pub(crate) done: oneshot::Sender<Result<(), Setback>>,
}

/// Activities run on any thread, and the engine on one. So a busy engine delays no heartbeat.
pub struct Hatch(pub(crate) mpsc::UnboundedSender<Assignment>);

#[activities]
impl Hatch {
    #[activity(name = "work")]
    pub async fn work(
        self: Arc<Self>,
        context: ActivityContext,
        call: Call,
    ) -> Result<(), ActivityError> {
        let beat = Duration::from_secs(call.patience_seconds) / 4;
        let ((done, mut ended), leave) = (oneshot::channel(), CancellationToken::new());
        // By the server's clock. The attempt's number would start again if the job is posted again.
        let started =
            context.info().started_time.unwrap_or(UNIX_EPOCH).duration_since(UNIX_EPOCH)?;
        let summons =
            Summons { job: call.job, version: call.version, turn: started.as_micros() as i64 };
        self.0.send(Assignment { summons, leave: leave.clone(), done }).ok();
        let ended = loop {
            tokio::select! {
                ended = &mut ended => break ended.unwrap_or(Err(Setback::HandedOn)),
                () = context.cancelled(), if !leave.is_cancelled() => leave.cancel(),
                () = tokio::time::sleep(beat) => context.record_heartbeat(()).await?,
            }
        };
        ended.map_err(|setback| {
            ActivityError::application(match setback {
                Setback::Trouble(why) if context.info().attempt < ATTEMPTS_IN_TROUBLE => {
                    ApplicationFailure::new(why)
                }
                Setback::Unfit(why) | Setback::Trouble(why) => {
                    ApplicationFailure::non_retryable(why)
                }
                Setback::HandedOn => ApplicationFailure::new("its worker left it to another"),
            })
        })
    }
}
