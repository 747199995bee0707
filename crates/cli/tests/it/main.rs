//! The binary, used as people and scripts use it. Every model here is scripted.
#![allow(clippy::unwrap_used, clippy::expect_used, reason = "a test fails by panicking")]

mod approvals;
mod backlog;
mod chat;
mod checkout;
#[cfg(feature = "cluster")]
mod cluster;
mod composing;
mod crashes;
mod demo;
mod evals;
mod flows;
mod generated;
mod hook;
mod ignored;
mod inputs;
mod limits;
mod managing;
mod manual;
#[cfg(not(feature = "cluster"))]
mod no_cluster;
mod postgres;
mod real_agents;
mod repositories;
mod resuming;
mod safety;
mod serve;
mod starters;
mod tapes;
mod text;
mod transcripts;
mod ui;
mod upgrading;
mod validating;
mod world;
