//! The `claude` agent.

mod real;
mod stubbed;
