//! The store, on real SQLite files and on a real Postgres server.
#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

#[macro_use]
mod db;

mod conversations;
mod opening;
mod runs;
mod sqlite;
