//! Why a command could not do what was asked.

use std::path::Path;

use tackroom_core::{Diagnostic, Diagnostics, Span};
use tackroom_flow::RunError;
use tackroom_host::git::GitError;
use tackroom_store::StoreError;
use tackroom_tracker::TrackerError;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// The arguments or the user's files are wrong. Nothing ran.
    #[error(transparent)]
    Invalid(#[from] Diagnostics),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error(transparent)]
    Store(#[from] StoreError),
    /// This machine cannot do what the project asks.
    #[error("{0}")]
    Unusable(String),
    #[error("cannot write {path}: {source}")]
    Write { path: String, source: std::io::Error },
}

impl Error {
    /// For a failure that lies in what was asked, or where.
    pub(crate) fn invalid(why: impl ToString) -> Self {
        Diagnostic::new(why.to_string()).into()
    }

    /// Gives mistakes that have no place the place of what led to them.
    pub(crate) fn at(self, span: &Span) -> Self {
        match self {
            Self::Invalid(mistakes) => mistakes.at(span).into(),
            other => other,
        }
    }

    pub(crate) fn writing(path: &Path) -> impl FnOnce(std::io::Error) -> Self {
        move |source| Self::Write { path: path.display().to_string(), source }
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Invalid(diagnostic.into())
    }
}

impl From<TrackerError> for Error {
    fn from(error: TrackerError) -> Self {
        match error {
            TrackerError::Refused(why) => why.into(),
            other => Self::Unusable(other.to_string()),
        }
    }
}

impl From<RunError> for Error {
    fn from(error: RunError) -> Self {
        match error {
            RunError::Store(error) => error.into(),
            RunError::Git(error) => error.into(),
            RunError::Refused(why) => Self::invalid(why),
        }
    }
}
