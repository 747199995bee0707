//! The `transcripts` commands: finds what claude and codex wrote here, and learns from it.
//!
//! Only labelling by a model, sorting into families and timing a classifier send anything anywhere.

mod adviser;
mod alternatives;
mod families;
mod label;
mod library;
mod open;
mod rate;
mod score;
mod selection;
mod trend;
mod trigger;

pub use adviser::Asking;
pub use alternatives::{Alternatives, Classifier, Primer};
pub use families::{Drift, FamilyCount, families};
pub use label::{Labelled, Labelling, labels};
pub use library::{Freshness, Library};
pub use open::{Outline, Subject, open, outline};
pub use score::{
    Counts, Coverage, Example, HookScore, PatternScore, Score, ScoreOrder, SetAside, Standing,
    score,
};
pub use selection::{Day, Selection};
pub use trend::{Direction, Period, Shift, Trend, trend};
pub use trigger::Trigger;

/// Told how many of how many are done.
pub type Progress<'a> = &'a dyn Fn(usize, usize);

/// One conversation's habits of speech say little about the next, so fewer give no verdict.
const LEAST_CONVERSATIONS: usize = 5;
