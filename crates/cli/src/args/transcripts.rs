//! The arguments of `transcripts`.

use clap::Args;

#[derive(Debug, Args)]
pub(crate) struct TranscriptsArgs {}
