//! Where work comes from, and where its outcome goes: GitHub, a folder of Markdown files or a command.
//!
//! Whatever writes to a tracker may be repeated. It first looks for what an earlier call left, so a
//! caller that crashed simply calls again.

mod command;
mod cycles;
mod error;
mod folder;
mod github;
mod issue;
mod spec;
mod tracker;

pub use error::TrackerError;
pub use folder::faults_in;
pub use github::{Proposal, Repo, can_propose, propose};
pub use issue::{Issue, Listing, Outcome, Ready};
pub use spec::{Kind, TrackerSpec};
pub use tracker::{Herald, Tracker};

type Result<T, E = TrackerError> = std::result::Result<T, E>;
