//! The store, on real SQLite files and on a real Postgres server.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

#[macro_use]
mod db;

mod connecting;
mod conversations;
mod evals;
mod copying;
mod machines;
mod outages;
mod opening;
mod runs;
mod sifting;
mod sqlite;
