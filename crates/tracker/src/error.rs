//! Why a tracker could not do what was asked.

use std::time::Duration;

use tackroom_core::Diagnostic;

#[derive(Debug, thiserror::Error)]
pub enum TrackerError {
    /// This issue is not one to work on: it is missing, not ready, blocked or in other hands.
    #[error(transparent)]
    Refused(#[from] Diagnostic),
    /// The same call may well succeed later.
    #[error("{reason}")]
    Unavailable { reason: String, retry_after: Option<Duration> },
    #[error("{0}")]
    Failed(String),
}

impl TrackerError {
    pub(crate) fn refused(id: &str, why: impl std::fmt::Display) -> Self {
        Diagnostic::new(format!("issue {id} {why}")).into()
    }

    pub(crate) fn not_ready(id: &str, how: impl Into<String>) -> Self {
        Diagnostic::new(format!("issue {id} is not marked ready")).help(how).into()
    }

    /// Nothing, if the list is empty.
    pub(crate) fn unless_free(id: &str, blockers: &[String]) -> Result<(), Self> {
        match blockers {
            [] => Ok(()),
            _ => Err(Self::refused(id, format!("is blocked by {}", blockers.join(", ")))),
        }
    }
}
