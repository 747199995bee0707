//! Trials and runs on other machines: all of it but the queue that tells a worker to look.
//!
//! A job's orders and its outcome are in the shared store, and its files on a git remote, so the
//! queue carries only an id. `batch` is the sender's side, and `hand` the worker's. `loan` and
//! `guest` are the same two sides of a run; those of a trial are in `evals`.

mod batch;
mod customs;
mod guest;
mod hand;
mod loan;

use std::fmt;
use std::sync::Arc;

use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use tackroom_core::Diagnostic;

pub(crate) use self::batch::Batch;
pub(crate) use self::customs::Cargo;
pub(crate) use self::hand::{Errand, Task};
pub use self::hand::{Hand, Setback, Summons};
use crate::{Result, Runs};

/// A worker takes jobs only from the version that it is itself.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Where jobs wait for workers.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Queue {
    pub address: String,
    pub namespace: String,
    pub name: String,
}

impl fmt::Display for Queue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "queue `{}` of namespace `{}` at {}", self.name, self.namespace, self.address)
    }
}

/// How work gets to workers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Cluster {
    pub queue: Queue,
    /// The name of the git remote that they can reach.
    pub remote: String,
    /// How long a worker may be silent before its job goes to another.
    pub patience_seconds: u64,
}

/// Where a command's agents work.
#[derive(Clone, Debug, Default)]
pub enum Venue {
    /// Here, unless the run was sent to a cluster before.
    #[default]
    AsBefore,
    Here,
    Cluster(Cluster),
}

/// Has each job taken by a worker, and by another if that one falls silent.
pub trait Courier: fmt::Debug + Send + Sync {
    /// Asks the queue's server whether it is there.
    fn reach<'a>(&'a self, queue: &'a Queue) -> BoxFuture<'a, Result<(), String>>;

    /// Ends when a worker has ended the job. One that is under way is joined, not sent twice.
    fn send<'a>(&'a self, to: &'a Cluster, job: &'a str) -> BoxFuture<'a, Result<(), Failure>>;

    /// Takes a job off the queue, if it can.
    fn drop_job<'a>(&'a self, queue: &'a Queue, job: &'a str) -> BoxFuture<'a, ()>;
}

/// Why no worker ended a job.
#[derive(Debug)]
pub enum Failure {
    /// The next job would fare no better.
    Cluster(String),
    /// It may lie with this job, as when every worker that took it died.
    Job(String),
}

/// The means to send work away, and whether to.
#[derive(Clone, Debug, Default)]
pub struct Dispatch {
    /// Absent from a binary that was built without the `cluster` feature.
    pub courier: Option<Arc<dyn Courier>>,
    pub venue: Venue,
}

pub fn not_built_in() -> Diagnostic {
    Diagnostic::new("this tackroom was built without the `cluster` feature").help(
        "in its source folder, run `cargo install --locked --path crates/cli --features cluster`",
    )
}

impl Runs {
    #[must_use]
    pub fn with_dispatch(self, dispatch: Dispatch) -> Self {
        Self { dispatch, ..self }
    }

    /// The cluster that this command names.
    pub(crate) fn cluster(&self) -> Option<&Cluster> {
        match &self.dispatch.venue {
            Venue::Cluster(cluster) => Some(cluster),
            Venue::AsBefore | Venue::Here => None,
        }
    }

    /// The courier, if workers could answer at all.
    fn courier(&self) -> Result<&dyn Courier, Diagnostic> {
        let courier = self.dispatch.courier.as_deref().ok_or_else(not_built_in)?;
        self.require_shared_store().map(|()| courier)
    }

    fn require_shared_store(&self) -> Result<(), Diagnostic> {
        if self.store.is_shared() {
            return Ok(());
        }
        Err(Diagnostic::new("a cluster needs a store that all of its machines share")
            .help("set TACKROOM_DB to the same Postgres database here and on every worker"))
    }
}
