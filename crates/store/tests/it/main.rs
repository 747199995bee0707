//! The store, on real SQLite files and on a real Postgres server.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

#[macro_use]
mod db;

mod connecting;
mod conversations;
mod copying;
mod evals;
mod jobs;
mod machines;
mod opening;
mod outages;
mod runs;
mod sifting;
mod sqlite;
