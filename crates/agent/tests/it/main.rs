//! Each kind of agent, against a scripted model on loopback.
#![allow(clippy::unwrap_used, clippy::expect_used, reason = "a test fails by panicking")]

mod bench;
mod builtin;
mod claude;
mod codex;
mod command;
mod headless;
mod kinds;
