//! Answers the hook events of claude and codex.

mod cli;
mod decision;
mod probe;

pub use cli::Cli;
pub use decision::Decision;
pub use probe::{Answer, Moment, Probe, REPLAYING, Recorded};

#[derive(Clone, Debug, Default, serde::Deserialize, schemars::JsonSchema)]
pub struct HooksSpec {}
