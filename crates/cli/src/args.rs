//! The command line.

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum, value_parser};
use tackroom_eval::Shard;

const EXIT_CODES: &str = "Exit codes:
  0    done, or passed
  1    blocked, failed or regressed
  2    bad arguments or invalid files; nothing ran
  3    could not be judged: an agent is missing, a provider is down
  4    paused for a person's approval
  130  interrupted

State is kept in the platform's usual folder, or in $TACKROOM_HOME.";

/// Runs coding agents through flows whose gates are code.
#[derive(Debug, Parser)]
#[command(name = "tackroom", version, after_help = EXIT_CODES, max_term_width = 100)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    /// Print the result as one JSON value
    #[arg(long, global = true)]
    pub(crate) json: bool,
}

#[derive(Debug, Subcommand)]
pub(crate) enum Command {
    /// See a checked run, and a regression caught, on a sample repository; needs no key
    Demo {
        /// Where to make the sample [default: in the state folder]
        dir: Option<PathBuf>,
        /// Run this agent live, in place of the scripted model
        #[arg(long, value_name = "NAME", value_parser = ["claude", "codex"])]
        agent: Option<String>,
    },
    /// Write a .tackroom/ folder with settings and flows to start from
    Init {
        /// The project's test command [default: found from its files]
        #[arg(long, value_name = "COMMAND")]
        test: Option<String>,
        /// The Markdown file of rules that reviews apply [default: found by its name]
        #[arg(long, value_name = "FILE")]
        standards: Option<String>,
        /// Also write a GitHub Actions workflow that runs the evals
        #[arg(long)]
        ci: bool,
    },
    /// Find mistakes in .tackroom/ without spending anything
    Validate {
        /// The flows to check [default: every flow and every case]
        flows: Vec<String>,
    },
    /// Check that this machine has what runs need
    Doctor,
    /// Print a flow as a Mermaid flowchart
    Graph {
        /// A flow in .tackroom/flows
        flow: String,
    },
    /// Run a task through a flow, in a worktree of its own
    Run(RunArgs),
    /// Continue a run that is blocked, paused or was cut short
    Resume {
        #[command(flatten)]
        run: WhichRun,
        /// Take the flows and settings as the checkout has them now
        #[arg(long)]
        reload: bool,
    },
    /// Run cases on the harness, to see whether it still does what it should
    #[command(args_conflicts_with_subcommands = true)]
    Eval {
        #[command(subcommand)]
        command: Option<EvalCommand>,
        #[command(flatten)]
        args: Box<EvalArgs>,
    },
    /// List runs, or look at or act on one
    Runs {
        #[command(subcommand)]
        command: Option<RunsCommand>,
        #[command(flatten)]
        list: ListArgs,
    },
}

#[derive(Debug, Args)]
pub(crate) struct RunArgs {
    /// A flow in .tackroom/flows
    pub(crate) flow: String,
    /// What to do
    pub(crate) task: Option<String>,
    /// Read the task from a file, or from stdin with `-`
    #[arg(long, value_name = "FILE", conflicts_with = "task")]
    pub(crate) task_file: Option<PathBuf>,
    /// Use this agent in place of the project's default one
    #[arg(long, value_name = "NAME")]
    pub(crate) agent: Option<String>,
    /// Take uncommitted changes along
    #[arg(long)]
    pub(crate) dirty: bool,
    /// Start a new run, even if this command has an unfinished one
    #[arg(long)]
    pub(crate) fresh: bool,
}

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
    /// Use this agent in place of the project's default one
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
}

#[derive(Debug, Args)]
pub(crate) struct EffortArgs {
    /// Try each case N times; with --against, at most N pairs on average
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=10_000))]
    pub(crate) trials: Option<u32>,
    /// How many trials run at once
    #[arg(long, short, value_name = "N", default_value_t = 4, value_parser = value_parser!(u32).range(1..=1024))]
    pub(crate) jobs: u32,
    /// Start no trial once this many US dollars are spent
    #[arg(long, value_name = "USD", value_parser = dollars)]
    pub(crate) max_cost: Option<f64>,
}

#[derive(Debug, Subcommand)]
pub(crate) enum EvalCommand {
    /// Make a case of a run, a step or a trial; or list the runs that are worth it
    Promote {
        /// A run's or a trial's id, a unique prefix of one, or `last`
        run: Option<String>,
        /// Only this step, from the files and answers that it was given
        #[arg(long, value_name = "ID", requires = "run")]
        step: Option<String>,
        /// Which visit to it [default: the last]
        #[arg(long, value_name = "N", requires = "step")]
        visit: Option<u32>,
        /// The case's id, and the name of its file [default: from the run's title]
        #[arg(long, value_name = "NAME", requires = "run")]
        id: Option<String>,
    },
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

fn share(text: &str) -> Result<f64, &'static str> {
    let share = text.parse().ok().filter(|share| (0.0..=1.0).contains(share));
    share.ok_or("it must be a number from 0 to 1, such as 0.9")
}

fn dollars(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|usd: &f64| usd.is_finite() && *usd > 0.0)
        .ok_or("it must be a number above 0")
}

#[derive(Debug, Args)]
pub(crate) struct WhichRun {
    /// A run's id, a unique prefix of one, or `last`
    pub(crate) run: String,
}

#[derive(Debug, Args)]
pub(crate) struct ListArgs {
    /// Include the runs of other repositories
    #[arg(long)]
    pub(crate) all: bool,
    /// The most runs to list [default: 20, or all with --json]
    #[arg(long, value_name = "N")]
    pub(crate) limit: Option<u32>,
}

#[derive(Debug, Subcommand)]
pub(crate) enum RunsCommand {
    /// List this repository's runs, newest first
    List(ListArgs),
    /// Show a run's steps and checks, and how it stands
    Show {
        #[command(flatten)]
        run: WhichRun,
        /// Show every prompt, tool call and log
        #[arg(long, conflicts_with = "json")]
        trace: bool,
    },
    /// Print a run's changes, unchecked ones included
    Diff {
        #[command(flatten)]
        run: WhichRun,
        /// Only those of the last visit to this step
        #[arg(long, value_name = "ID")]
        step: Option<String>,
        /// Count the changed lines of each file
        #[arg(long)]
        stat: bool,
    },
    /// Put a finished run's changes into the checkout's files
    Apply(WhichRun),
    /// Print a run's trace
    Export {
        #[command(flatten)]
        run: WhichRun,
        #[arg(long, value_enum, default_value_t)]
        format: Format,
    },
    /// Approve what a paused run asks about, and continue it
    Approve {
        #[command(flatten)]
        run: WhichRun,
        /// A remark for the record
        #[arg(long, value_name = "TEXT")]
        reason: Option<String>,
    },
    /// Reject what a paused run asks about, and continue it
    Reject {
        #[command(flatten)]
        run: WhichRun,
        /// What is wrong; the agent or the routes are told
        #[arg(long, value_name = "TEXT")]
        reason: String,
    },
    /// Take a run back to an earlier step, files and state together
    Rewind {
        #[command(flatten)]
        run: WhichRun,
        /// The step that `resume` will start with
        #[arg(long, value_name = "STEP")]
        to: String,
        /// Which visit to it [default: the last]
        #[arg(long, value_name = "N")]
        visit: Option<u32>,
        /// Keep the first N turns of the built-in agent's conversation
        #[arg(long, value_name = "N")]
        turn: Option<u32>,
    },
    /// Stop a run and keep its work
    Cancel(WhichRun),
    /// Free the workspaces of finished runs; never one with unsaved work
    Clean {
        /// These runs, finished or not [default: this repository's done and cancelled ones]
        #[arg(value_name = "RUN")]
        runs: Vec<String>,
        /// Include the runs of other repositories
        #[arg(long, conflicts_with = "runs")]
        all: bool,
    },
}

#[derive(Clone, Copy, Debug, Default, ValueEnum)]
pub(crate) enum Format {
    /// One event a line
    #[default]
    Jsonl,
    /// Harbor's Agent Trajectory Interchange Format
    Atif,
    /// OpenTelemetry spans, as OTLP/JSON
    Otlp,
}
