//! What the tests of every crate stand on: scratch folders, real repositories and a loopback model.
#![allow(clippy::unwrap_used, clippy::expect_used, reason = "a test fails by panicking")]

mod github;
mod loopback;
mod postgres;
mod provider;
mod repo;
mod scratch;
mod temporal;

pub use github::*;
pub use postgres::*;
pub use provider::*;
pub use repo::*;
pub use scratch::*;
pub use temporal::*;
