//! Real processes, a real sandbox and real git.
#![allow(clippy::unwrap_used, clippy::expect_used, reason = "a test fails by panicking")]

mod crash;
mod environment;
mod git;
mod process;
mod projects;
mod python;
mod sandbox;
mod stage;
