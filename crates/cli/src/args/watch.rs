//! The arguments of `watch`.

use clap::Args;
use clap::builder::RangedU64ValueParser;

#[derive(Debug, Args)]
pub(crate) struct WatchArgs {
    /// The flow that each issue goes through
    #[arg(default_value = "task")]
    pub(crate) flow: String,
    /// How many issues to work on at a time
    #[arg(long, short, value_name = "N", default_value_t = 2)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=64))]
    pub(crate) jobs: usize,
    /// Stop when all runs together have spent this much, restarts included
    #[arg(long, value_name = "USD", value_parser = super::dollars)]
    pub(crate) max_cost: Option<f64>,
    /// Forget what was spent before the restart
    #[arg(long)]
    pub(crate) fresh: bool,
    /// End when no more issues can be started, rather than wait for new ones
    #[arg(long)]
    pub(crate) once: bool,
    /// How often to ask the tracker for new issues
    #[arg(long, value_name = "SECONDS", default_value_t = 60, conflicts_with = "once")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=86_400))]
    pub(crate) every: u64,
    /// Use this agent in place of the project's default one
    #[arg(long, value_name = "NAME")]
    pub(crate) agent: Option<String>,
    #[command(flatten)]
    pub(crate) cluster: super::cluster::ClusterArgs,
}
