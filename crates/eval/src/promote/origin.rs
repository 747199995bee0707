//! How the files that a transcript's turn began with are known.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Origin {
    /// From a snapshot at its prompt.
    Captured,
    /// Only the commit that the session began on.
    Transcript,
    Given,
    Unknown,
}
