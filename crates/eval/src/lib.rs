//! Regression tests of a harness: cases, how often to try each, and what the results mean.

pub mod baseline;
pub mod blame;
pub mod calibrate;
mod campaign;
mod case;
pub mod compare;
pub mod export;
pub mod promote;
pub mod render;
mod replays;
mod report;
pub mod sampling;
pub mod split;
mod summary;
mod trial;
pub mod workflow;

pub use baseline::Baseline;
pub use campaign::{Campaign, Findings, Meter};
pub use case::{Case, CaseSpec, FOLDER, Fixture, Selection, Shard, Stage, Suite};
pub use replays::Replays;
pub use report::{CaseReport, Change, Comparison, Outcome, Report, Tally, Tapes};
pub use summary::{Summary, Yardstick};
pub use trial::Trial;
