//! A repository's `.tackroom/`: loads it, wires the parts together, and offers what the commands do.

mod backlog;
mod chart;
pub mod chat;
pub mod cluster;
mod config;
mod demo;
mod doctor;
mod error;
mod evals;
mod harness;
mod home;
pub mod hook;
mod init;
mod launch;
mod manage;
mod project;
mod recorded;
mod records;
mod shared_store;
mod sift;
mod state_file;
mod tapes;
mod timeline;
pub mod transcripts;
mod trees;
mod validate;
mod watch;
mod yard;

pub use chart::Chart;
pub use config::ConfigSpec;
pub use demo::Demo;
pub use doctor::{Health, Item, doctor};
pub use error::Error;
pub use evals::{
    Audience, CalibrateOrder, CaseOrder, CompareOrder, EvalOrder, Happening, PromoteOrder,
    Promotion, Replaying, Split,
};
pub use home::{Home, Machine};
pub use init::schemas::schemas;
pub use init::{ChatStarter, Files, InitOrder, Scaffold, Workflow, init, init_chat};
pub use launch::{Attendant, Order};
pub use manage::Cleaned;
pub use project::Project;
pub use records::{Listed, Record, Runs};
pub use sift::{Found, Search};
pub use tackroom_store::Copied;
pub use tackroom_store::Sort;
pub use tackroom_tracker::Ready;
pub use timeline::{Attempt, Changes, Stay};
pub use validate::{Validation, validate};
pub use watch::{Ending, Handled, Lookout, Sighting, Tally, WatchOrder};

type Result<T, E = Error> = std::result::Result<T, E>;
