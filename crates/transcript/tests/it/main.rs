//! The readers, on transcripts written here in the shapes that the CLIs write.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

mod claude;
mod codex;
mod corpus;
mod damage;
mod labels;
mod logs;
mod random;
