//! Statistics by simulation, and reports as other programs read them.
#![allow(clippy::unwrap_used, clippy::expect_used, reason = "a test fails by panicking")]

mod align;
mod blame;
mod export;
mod render;
mod sampling;
mod workflow;
