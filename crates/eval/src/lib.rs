//! Regression tests of a harness: cases, how often to try each, and what the results mean.

pub mod align;
pub mod baseline;
pub mod blame;
pub mod calibrate;
mod campaign;
mod case;
pub mod compare;
pub mod export;
pub mod ledger;
pub mod promote;
pub mod render;
mod replays;
mod report;
mod sample;
pub mod sampling;
pub mod split;
mod standing;
mod summary;
mod tapes;
mod trial;
pub mod workflow;

pub use baseline::Baseline;
pub use campaign::{Campaign, Findings, Meter};
pub use case::{Case, CaseSpec, FOLDER, Fixture, Selection, Shard, Stage, Suite, SuiteSpec};
pub use replays::Replays;
pub use report::{CaseReport, Change, Comparison, Outcome, Report, Tally};
pub use sample::Sample;
pub use standing::Standing;
pub use summary::{Summary, Yardstick};
pub use tapes::Tapes;
pub use trial::{FileEdit, Trial};

/// For `#[serde(flatten, with)]`.
mod cost_in_report {
    use tackroom_core::Cost;

    pub(crate) fn serialize<S: serde::Serializer>(cost: &Cost, to: S) -> Result<S::Ok, S::Error> {
        cost.serialize_in_report(to)
    }

    pub(crate) fn deserialize<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Cost, D::Error> {
        Cost::deserialize_in_report(from)
    }
}
