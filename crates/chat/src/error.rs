//! Why a request about a conversation was not carried out.

use tackroom_store::StoreError;

#[derive(Debug, thiserror::Error)]
pub enum ChatError {
    /// The request is malformed. Nothing was recorded.
    #[error("{0}")]
    Invalid(String),
    #[error("this conversation belongs to another user")]
    Forbidden,
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Conflict(String),
    #[error("too many messages are waiting for this conversation; send it again later")]
    Busy,
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("this conversation cannot be handled: {0}")]
    Damaged(String),
}

impl ChatError {
    pub(crate) fn no_conversation(id: &str) -> Self {
        Self::NotFound(format!("there is no conversation `{id}`"))
    }
}

impl From<serde_json::Error> for ChatError {
    fn from(error: serde_json::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

/// Why work on a conversation stopped before its commit.
#[derive(Debug)]
pub(crate) enum Halt {
    /// Another process has changed the conversation since it was read. Read it again.
    Overtaken,
    Failed(ChatError),
}

impl<E: Into<ChatError>> From<E> for Halt {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}
