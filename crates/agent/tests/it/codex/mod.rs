//! The `codex` agent.

mod real;
mod stubbed;
