//! Why the engine could not go on.

use tackroom_core::{Diagnostic, Status};
use tackroom_host::git::GitError;
use tackroom_store::StoreError;

/// The reason of a run that was stopped from outside.
pub const INTERRUPTED: &str = "interrupted";

/// A failure that could not be recorded as the run's own stop.
#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Git(#[from] GitError),
    /// What was asked makes no sense for the run as it stands. Nothing was changed.
    #[error("{0}")]
    Refused(String),
}

/// Ends the drive before the flow does.
#[derive(Debug)]
pub(super) enum Halt {
    Stop(Status, String),
    /// The next move is for another machine.
    Elsewhere,
    /// Nothing more can be recorded.
    Unrecorded(RunError),
}

impl Halt {
    pub(super) fn error(reason: impl ToString) -> Self {
        Self::Stop(Status::Error, reason.to_string())
    }

    pub(super) fn interrupted() -> Self {
        Self::error(INTERRUPTED)
    }
}

impl From<RunError> for Halt {
    fn from(error: RunError) -> Self {
        Self::Unrecorded(error)
    }
}

impl From<GitError> for Halt {
    fn from(error: GitError) -> Self {
        Self::error(error)
    }
}

impl From<Diagnostic> for Halt {
    fn from(error: Diagnostic) -> Self {
        Self::error(error)
    }
}
