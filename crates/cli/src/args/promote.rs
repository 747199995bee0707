//! The arguments of `eval promote`.

use clap::Args;

#[derive(Debug, Args)]
pub(crate) struct PromoteArgs {
    /// A run's or a trial's id, a unique prefix of one, or `last`; or a transcript, as FILE,
    /// FILE:LINE or a session's id; or a conversation's id
    #[arg(value_name = "RUN|TRANSCRIPT")]
    pub(crate) run: Option<String>,
    /// Which prompt of the transcript, counted from 1
    #[arg(long, value_name = "N", requires = "run", conflicts_with = "step")]
    pub(crate) turn: Option<usize>,
    /// Start the turn's case from this commit [default: the files captured at its prompt]
    #[arg(long, value_name = "REV", requires = "run", conflicts_with = "step")]
    pub(crate) commit: Option<String>,
    /// Only this step, from the files and answers that it was given
    #[arg(long, value_name = "ID", requires = "run")]
    pub(crate) step: Option<String>,
    /// Which visit to it [default: the last]
    #[arg(long, value_name = "N", requires = "step")]
    pub(crate) visit: Option<u32>,
    /// The case's id, and the name of its file [default: from the run's title]
    #[arg(long, value_name = "NAME", requires = "run")]
    pub(crate) id: Option<String>,
}
