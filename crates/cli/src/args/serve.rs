//! The arguments of `serve`.

use clap::Args;

#[derive(Debug, Args)]
pub(crate) struct ServeArgs {}
