//! The arguments of `hook`.

use clap::Args;

#[derive(Debug, Args)]
pub(crate) struct HookArgs {}
