//! The arguments of `worker`, and those that send a command's work to workers.

use clap::{Args, value_parser};
use tackroom_project::cluster::{Cluster, Queue, Venue};

use super::Command;

const NAMESPACE: &str = "default";
const QUEUE: &str = "tackroom";

#[derive(Debug, Args)]
pub(crate) struct ClusterArgs {
    /// Have workers do the work, through the Temporal server at this address
    #[arg(long, value_name = "ADDR", value_parser = address, help_heading = "Cluster")]
    cluster: Option<String>,
    /// Temporal's namespace
    #[arg(long, value_name = "NAME", default_value = NAMESPACE)]
    #[arg(requires = "cluster", help_heading = "Cluster")]
    namespace: String,
    /// The task queue that the workers poll
    #[arg(long, value_name = "NAME", default_value = QUEUE)]
    #[arg(requires = "cluster", help_heading = "Cluster")]
    queue: String,
    /// The git remote to push the files to, uncommitted ones too, for the workers to fetch
    #[arg(long, value_name = "NAME", default_value = "origin")]
    #[arg(requires = "cluster", help_heading = "Cluster")]
    remote: String,
    /// Give a job to another worker when its own is silent for this long
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = value_parser!(u64).range(2..=3600))]
    #[arg(requires = "cluster", help_heading = "Cluster")]
    worker_timeout: u64,
}

#[derive(Debug, Args)]
pub(crate) struct WorkerArgs {
    /// The address of the Temporal server
    #[arg(long, value_name = "ADDR", value_parser = address, default_value = "localhost:7233")]
    pub(crate) cluster: String,
    /// Temporal's namespace
    #[arg(long, value_name = "NAME", default_value = NAMESPACE)]
    pub(crate) namespace: String,
    /// The task queue to poll
    #[arg(long, value_name = "NAME", default_value = QUEUE)]
    pub(crate) queue: String,
    /// How many trials and runs to work on at a time
    #[arg(long, short, visible_alias = "slots", value_name = "N", default_value_t = 4, value_parser = value_parser!(u32).range(1..=1024))]
    pub(crate) jobs: u32,
    /// What traces call this worker [default: PID@HOST]
    #[arg(long)]
    pub(crate) name: Option<String>,
    /// How long jobs get to finish after Ctrl-C or SIGTERM, before they are left to other workers
    #[arg(long, value_name = "SECONDS", default_value_t = 20, value_parser = value_parser!(u64).range(..=86_400))]
    pub(crate) grace: u64,
}

impl Command {
    pub(crate) fn venue(&self) -> Venue {
        let args = match self {
            Self::Resume { here: true, .. } => return Venue::Here,
            Self::Resume { cluster, .. } => cluster,
            Self::Run(args) => &args.cluster,
            Self::Watch(args) => &args.cluster,
            Self::Eval { args, .. } => &args.cluster,
            _ => return Venue::AsBefore,
        };
        let Some(address) = args.cluster.clone() else { return Venue::AsBefore };
        Venue::Cluster(Cluster {
            queue: Queue { address, namespace: args.namespace.clone(), name: args.queue.clone() },
            remote: args.remote.clone(),
            patience_seconds: args.worker_timeout,
        })
    }
}

/// It is stored with a run and shown, so it may hold no password.
fn address(text: &str) -> Result<String, &'static str> {
    match text.contains('@') {
        true => Err("write it as HOST:PORT, and put a key in TEMPORAL_API_KEY"),
        false => Ok(text.to_owned()),
    }
}
