//! The checks, on real repositories and real processes. Traces and graders are written by the tests.

#![allow(clippy::unwrap_used, unreachable_pub)]

mod answer;
mod bench;
mod canary;
mod commands;
mod expressions;
mod intact;
mod judge;
mod paths;
mod reading;
mod spec;
mod swap;
mod trace;
