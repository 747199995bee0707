//! The arguments of `ui`.

use std::path::PathBuf;

use clap::Args;

use super::transcripts::{LabelsFile, QuestionArg};

#[derive(Debug, Args)]
pub(crate) struct UiArgs {
    /// The port on 127.0.0.1; 0 takes any [default: 8710, or any if that is taken]
    #[arg(long, value_name = "N")]
    pub(crate) port: Option<u16>,
    /// Only print the link, and open no browser
    #[arg(long)]
    pub(crate) no_open: bool,
    /// Transcripts, or folders of them [default: those of claude and codex]
    #[arg(long, value_name = "PATH", num_args = 1..)]
    pub(crate) transcripts: Vec<PathBuf>,
    #[command(flatten)]
    pub(crate) labels: LabelsFile,
    #[command(flatten)]
    pub(crate) question: QuestionArg,
}
