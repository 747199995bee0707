//! The command line.

pub(crate) mod chat;
pub(crate) mod cluster;
pub(crate) mod eval;
pub(crate) mod hook;
pub(crate) mod init;
pub(crate) mod promote;
pub(crate) mod runs;
pub(crate) mod serve;
pub(crate) mod store;
pub(crate) mod transcripts;
pub(crate) mod ui;
pub(crate) mod watch;

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use eval::{EvalArgs, EvalCommand};
use runs::{ListArgs, RunsCommand, WhichRun};

const EXIT_CODES: &str = "Exit codes:
  0    done, or passed
  1    blocked, failed or regressed
  2    bad arguments or invalid files; nothing ran
  3    could not be judged: an agent is missing, a provider is down, a tape is stale
  4    paused for a person's approval
  130  interrupted

State is kept in the platform's usual folder, or in $TACKROOM_HOME.
$TACKROOM_DB names a Postgres database for runs, evals and conversations.";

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
    Init(init::InitArgs),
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
        /// Go on on this machine with a run that was sent to a cluster
        #[arg(long, conflicts_with = "cluster")]
        here: bool,
        #[command(flatten)]
        cluster: cluster::ClusterArgs,
    },
    /// Work through the tracker's ready issues
    Watch(watch::WatchArgs),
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
    /// See runs, evals, transcripts and conversations in a browser
    Ui(ui::UiArgs),
    /// Learn from the transcripts that claude and codex keep
    Transcripts(transcripts::TranscriptsArgs),
    /// Put the project's checks into everyday claude and codex sessions
    Hook(hook::HookArgs),
    /// Talk to the project's use cases in the terminal
    Chat(chat::ChatArgs),
    /// Serve the project's use cases over HTTP
    Serve(serve::ServeArgs),
    /// Do the trials and runs that are sent to a cluster
    Worker(cluster::WorkerArgs),
    /// Move runs, evals and conversations to Postgres
    #[command(subcommand)]
    Store(store::StoreCommand),
    /// Print a script that completes tackroom's commands in a shell
    Completions { shell: clap_complete::Shell },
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
    /// Take the task from this issue of the tracker, claim it, and report there
    #[arg(long, value_name = "N", conflicts_with_all = ["task", "task_file", "dirty"])]
    pub(crate) issue: Option<String>,
    /// Use this agent in place of the project's default one
    #[arg(long, value_name = "NAME")]
    pub(crate) agent: Option<String>,
    /// Take uncommitted changes along
    #[arg(long)]
    pub(crate) dirty: bool,
    /// Start a new run, even if this command has an unfinished one
    #[arg(long)]
    pub(crate) fresh: bool,
    /// Keep a tape of the model's replies; agents leave your personal rules and hooks out
    #[arg(long, conflicts_with = "cluster")]
    pub(crate) record: bool,
    #[command(flatten)]
    pub(crate) cluster: cluster::ClusterArgs,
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
