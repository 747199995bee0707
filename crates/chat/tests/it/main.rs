//! The engine on a real store, with a model and a backend that each test plays itself.
#![allow(clippy::unwrap_used, clippy::expect_used, reason = "a test fails by panicking")]

mod acting;
mod arbitrary;
mod bank;
mod catalogs;
mod collecting;
mod contracts;
mod durability;
mod embedding;
mod handovers;
mod languages;
mod misgivings;
mod prompts;
