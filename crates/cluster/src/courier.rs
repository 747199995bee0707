//! The sender's end: starts a job's workflow, or joins it, and waits for its end.

use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use tackroom_host::Environment;
use tackroom_project::cluster::{Cluster, Courier, Failure, Queue, VERSION};
use temporalio_client::errors::{WorkflowGetResultError, WorkflowStartError};
use temporalio_client::tonic::{Code, Status};
use temporalio_client::{Client, WorkflowIdConflictPolicy, WorkflowStartOptions};
use temporalio_common::error::IncomingError;
use tokio::sync::Mutex;

use crate::connect::{connect, probe};
use crate::workflow::{Call, Job};

/// How often in a row the server may be found away. The client tries for ten seconds each time.
const OUTAGES: u32 = 30;

/// Connects when it is first needed.
#[derive(Debug)]
pub struct Temporal {
    environment: Environment,
    identity: String,
    clients: Mutex<Vec<(Queue, Client)>>,
}

enum Hitch {
    Server(Status),
    Failed(Failure),
}

impl Temporal {
    pub fn new(environment: Environment, identity: String) -> Self {
        Self { environment, identity, clients: Mutex::default() }
    }

    async fn client(&self, queue: &Queue) -> Result<Client, String> {
        let mut clients = self.clients.lock().await;
        if let Some((_, client)) = clients.iter().find(|(known, _)| known == queue) {
            return Ok(client.clone());
        }
        let client = connect(queue, &self.environment, &self.identity).await?;
        clients.push((queue.clone(), client.clone()));
        Ok(client)
    }

    async fn see_through(&self, cluster: &Cluster, job: &str) -> Result<(), Failure> {
        let client = self.client(&cluster.queue).await.map_err(Failure::Cluster)?;
        let mut outages = 0;
        loop {
            let status = match start_and_wait(&client, cluster, job, &mut outages).await {
                Ok(()) => return Ok(()),
                Err(Hitch::Failed(failure)) => return Err(failure),
                Err(Hitch::Server(status)) => status,
            };
            outages += 1;
            if outages > OUTAGES || !may_pass(&status) {
                let (address, why) = (&cluster.queue.address, status.message());
                return Err(Failure::Cluster(format!("Temporal at {address} failed: {why}")));
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }
}

impl Courier for Temporal {
    fn reach<'a>(&'a self, queue: &'a Queue) -> BoxFuture<'a, Result<(), String>> {
        async { probe(&self.client(queue).await?, queue).await }.boxed()
    }

    fn send<'a>(&'a self, to: &'a Cluster, job: &'a str) -> BoxFuture<'a, Result<(), Failure>> {
        self.see_through(to, job).boxed()
    }

    fn drop_job<'a>(&'a self, queue: &'a Queue, job: &'a str) -> BoxFuture<'a, ()> {
        let terminate = async move {
            let workflow = self.client(queue).await.ok()?.get_workflow_handle::<Job>(id_of(job));
            workflow.terminate(Default::default()).await.ok()
        };
        terminate.map(drop).boxed()
    }
}

fn id_of(job: &str) -> String {
    format!("tackroom-{job}")
}

async fn start_and_wait(
    client: &Client,
    cluster: &Cluster,
    job: &str,
    outages: &mut u32,
) -> Result<(), Hitch> {
    let patience_seconds = cluster.patience_seconds;
    let call = Call { job: job.to_owned(), version: VERSION.to_owned(), patience_seconds };
    let options = WorkflowStartOptions::new(&cluster.queue.name, id_of(job))
        .id_conflict_policy(WorkflowIdConflictPolicy::UseExisting)
        .task_timeout(Duration::from_secs(patience_seconds.min(10)));
    let workflow = match client.start_workflow(Job::run, call, options.build()).await {
        Ok(workflow) => workflow,
        Err(WorkflowStartError::Rpc(status)) => return Err(Hitch::Server(status)),
        Err(other) => return Err(Hitch::Failed(Failure::Cluster(other.to_string()))),
    };
    *outages = 0;
    workflow.get_result(Default::default()).await.map_err(|error| match error {
        WorkflowGetResultError::Rpc(status) | WorkflowGetResultError::NotFound(status) => {
            Hitch::Server(status)
        }
        WorkflowGetResultError::Failed(error) => Hitch::Failed(failure(&error)),
        WorkflowGetResultError::Cancelled { .. } | WorkflowGetResultError::Terminated { .. } => {
            Hitch::Failed(Failure::Job("its workflow was ended in Temporal".to_owned()))
        }
        other => Hitch::Failed(Failure::Cluster(other.to_string())),
    })
}

fn failure(error: &IncomingError) -> Failure {
    match error {
        IncomingError::Activity(activity) if let Some(cause) = activity.cause() => failure(cause),
        IncomingError::Application(refusal) if refusal.is_non_retryable() => {
            Failure::Cluster(error.failure().message.clone())
        }
        _ => Failure::Job(format!(
            "one worker after another took it and did not end it: {}",
            error.failure().message
        )),
    }
}

/// A server that has lost a workflow, as one without a database does, is told of it again.
fn may_pass(status: &Status) -> bool {
    !matches!(status.code(), Code::InvalidArgument | Code::PermissionDenied | Code::Unauthenticated)
}
