//! The arguments of `runs`.

use clap::{Args, Subcommand, ValueEnum, value_parser};
use tackroom_flow::Standing;

#[derive(Debug, Args)]
pub(crate) struct WhichRun {
    /// A run's id, a unique prefix of one, or `last`
    pub(crate) run: String,
}

#[derive(Debug, Args)]
pub(crate) struct RunOrTranscript {
    /// A run's id, a unique prefix of one, or `last`; or a transcript's file or session id
    pub(crate) run: String,
}

#[derive(Debug, Args)]
pub(crate) struct ListArgs {
    /// Include the runs of other repositories
    #[arg(long)]
    pub(crate) all: bool,
    /// Only those that are running, paused, blocked, error or done
    #[arg(long)]
    pub(crate) status: Option<Standing>,
    /// Only those of this flow
    #[arg(long, value_name = "NAME")]
    pub(crate) flow: Option<String>,
    /// Only those with each of these words in the title, or at the start of the id
    #[arg(long, value_name = "WORDS")]
    pub(crate) search: Option<String>,
    /// The most runs to list [default: 20, or all with --json]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..))]
    pub(crate) limit: Option<u32>,
}

#[derive(Debug, Subcommand)]
pub(crate) enum RunsCommand {
    /// List this repository's runs, newest first
    List(ListArgs),
    /// Show a run's steps and checks, and how it stands; or a transcript's turns
    Show {
        #[command(flatten)]
        which: RunOrTranscript,
        /// Show every prompt, tool call and log
        #[arg(long, conflicts_with = "json")]
        trace: bool,
    },
    /// Print a run's changes, unchecked ones included
    Diff {
        #[command(flatten)]
        run: WhichRun,
        /// Only those of a visit to this step
        #[arg(long, value_name = "ID")]
        step: Option<String>,
        /// Which visit to it [default: the last]
        #[arg(long, value_name = "N", requires = "step")]
        visit: Option<u32>,
        /// Count the changed lines of each file
        #[arg(long)]
        stat: bool,
    },
    /// Put a finished run's changes into the checkout's files
    Apply(WhichRun),
    /// Print the trace of a run or a transcript
    Export {
        #[command(flatten)]
        which: RunOrTranscript,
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
    /// One page for a browser, with the checks and the changes too
    Html,
}
