//! The arguments of `eval`.

use std::path::PathBuf;

use clap::builder::ArgPredicate;
use clap::{Args, Subcommand, value_parser};
use tackroom_eval::Shard;

use super::promote::PromoteArgs;
use super::runs::WhichRun;
use super::{dollars, share};

#[derive(Debug, Args)]
pub(crate) struct EvalArgs {
    /// Files of cases, or folders of them [default: .tackroom/evals]
    #[arg(value_name = "SUITE")]
    pub(crate) suites: Vec<PathBuf>,
    /// Compare with the harness at this git ref, and fail only on a regression
    #[arg(long, value_name = "REF")]
    pub(crate) against: Option<String>,
    /// Only the cases with these ids
    #[arg(long = "id", visible_alias = "case", value_name = "ID", value_delimiter = ',')]
    pub(crate) ids: Vec<String>,
    /// Only the cases with any of these tags
    #[arg(long = "tag", value_name = "TAG", value_delimiter = ',')]
    pub(crate) tags: Vec<String>,
    /// Only part K of N of the cases
    #[arg(long, value_name = "K/N")]
    pub(crate) shard: Option<Shard>,
    #[command(flatten)]
    pub(crate) effort: EffortArgs,
    /// Take the model's replies from the tapes: no key, no network, no cost
    #[arg(long, conflicts_with_all = ["changed", "record", "against", "trials", "save_baseline"])]
    pub(crate) replay: bool,
    /// Replay, and run live only the cases whose tapes are stale
    #[arg(long)]
    pub(crate) changed: bool,
    /// Write a tape of each case that runs live, beside its suite
    #[arg(long)]
    pub(crate) record: bool,
    /// Use this agent in place of the project's default one, and of those that cases name
    #[arg(long, value_name = "NAME")]
    pub(crate) agent: Option<String>,
    /// Save the results as .tackroom/baseline.json
    #[arg(long, conflicts_with = "against")]
    pub(crate) save_baseline: bool,
    /// Start anew, even if the same eval was left unfinished
    #[arg(long)]
    pub(crate) fresh: bool,
    /// Write the report as JUnit XML too
    #[arg(long, value_name = "FILE")]
    pub(crate) junit: Option<PathBuf>,
    /// Write the report as Markdown too, for a pull request
    #[arg(long, value_name = "FILE")]
    pub(crate) markdown: Option<PathBuf>,
    /// Write the report as one HTML file too, with the traces of what failed
    #[arg(long, value_name = "FILE")]
    pub(crate) html: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) cluster: super::cluster::ClusterArgs,
}

#[derive(Debug, Args)]
pub(crate) struct EffortArgs {
    /// Try each case N times; with --against, at most N pairs on average
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=10_000))]
    pub(crate) trials: Option<u32>,
    /// How many trials run at once; with --cluster, 256 by default
    #[arg(long, short, value_name = "N", default_value_t = 4, value_parser = value_parser!(u32).range(1..=1024))]
    #[arg(default_value_if("cluster", ArgPredicate::IsPresent, "256"))]
    pub(crate) jobs: u32,
    /// Start no trial once this many US dollars are spent
    #[arg(long, value_name = "USD", value_parser = dollars)]
    pub(crate) max_cost: Option<f64>,
}

#[derive(Debug, Subcommand)]
pub(crate) enum EvalCommand {
    /// Make a case of a run, a step or a trial; or list the runs that are worth it
    Promote(PromoteArgs),
    /// Rerun one step of a run with other prompts, context or agents, side by side
    Compare {
        #[command(flatten)]
        run: WhichRun,
        /// A step that the run came to
        step: String,
        /// An agent's name, a .md file with a prompt, or a .yaml file of step keys
        #[arg(value_name = "VARIANT", required = true)]
        variants: Vec<String>,
        /// Which visit to the step [default: the last]
        #[arg(long, value_name = "N")]
        visit: Option<u32>,
        #[command(flatten)]
        repeat: RepeatArgs,
    },
    /// Find the hunks of the harness diff that make a case fail
    Blame {
        #[command(flatten)]
        case: WhichCase,
        /// A git ref at which the case did well
        #[arg(long, value_name = "REF")]
        against: String,
        /// The most trials to spend
        #[arg(long, value_name = "N", default_value_t = 150, value_parser = value_parser!(u32).range(1..=10_000))]
        trials: u32,
        /// How many trials run at once
        #[arg(long, short, value_name = "N", default_value_t = 4, value_parser = value_parser!(u32).range(1..=1024))]
        jobs: u32,
    },
    /// Make a case of the first decision at which a failing run leaves a passing one
    Split {
        #[command(flatten)]
        case: WhichCase,
        /// The failing trial [default: the case's latest]
        #[arg(long, value_name = "RUN")]
        run: Option<String>,
        /// A git ref at which the case passes, if its tape is of no passing run
        #[arg(long, value_name = "REF")]
        against: Option<String>,
        /// The most live trials to spend on finding a passing and a failing run
        #[arg(long, value_name = "N", default_value_t = 6, value_parser = value_parser!(u32).range(1..=10_000))]
        trials: u32,
    },
    /// Measure the judge against labelled examples
    Calibrate {
        /// Files of examples [default: those in .tackroom/evals/judges]
        #[arg(value_name = "FILE")]
        files: Vec<PathBuf>,
        /// Fail if a rubric's agreement is below this share, from 0 to 1
        #[arg(long, value_name = "SHARE", value_parser = share)]
        min_agreement: Option<f64>,
        #[command(flatten)]
        repeat: RepeatArgs,
    },
}

#[derive(Debug, Args)]
pub(crate) struct WhichCase {
    /// A case's id
    pub(crate) case: String,
    /// The file or folder that holds it [default: .tackroom/evals]
    #[arg(long, value_name = "SUITE")]
    pub(crate) suite: Option<PathBuf>,
    /// Start no trial once this many US dollars are spent
    #[arg(long, value_name = "USD", value_parser = dollars)]
    pub(crate) max_cost: Option<f64>,
}

#[derive(Debug, Args)]
pub(crate) struct RepeatArgs {
    /// How often each is tried
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u32).range(1..=10_000))]
    pub(crate) trials: u32,
    /// How many trials run at once
    #[arg(long, short, value_name = "N", default_value_t = 4, value_parser = value_parser!(u32).range(1..=1024))]
    pub(crate) jobs: u32,
    /// Start no trial once this many US dollars are spent
    #[arg(long, value_name = "USD", value_parser = dollars)]
    pub(crate) max_cost: Option<f64>,
}
