//! Temporal as the queue between a command and its workers.
//!
//! Each job is one workflow of one heartbeating activity, so no history grows with a suite. What a
//! job is, and all that a worker does with it, is in `tackroom_project::cluster`.

mod connect;
mod courier;
mod worker;
mod workflow;

pub use courier::Temporal;
pub use worker::{Shift, work};
