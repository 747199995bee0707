//! The arguments of `chat`.

use clap::Args;

#[derive(Debug, Args)]
pub(crate) struct ChatArgs {}
