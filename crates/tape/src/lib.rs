//! Records what passes between agents and their models, and replays it.
//!
//! A [`Gateway`] stands where the provider would. Each request is cut into pieces (`wire`), and each
//! piece is seen without what differs between machines and days (`lens`). A [`Tape`] keeps the
//! digests of those pieces, and the replies. A replay gives a reply only to a request that shows
//! the model the same pieces.

mod files;
mod format;
mod gateway;
mod lens;
mod recording;
mod replay;
mod tape;
mod wire;

pub use files::{ChangedFile, StartingFile};
pub use gateway::{Gateway, Source, Tap, Via};
pub use lens::{Masks, Places};
pub use recording::Recording;
pub use replay::{Mismatch, Replay};
pub use tape::{Caller, Tape};

fn pattern(source: &str) -> regex::Regex {
    #[expect(clippy::expect_used, reason = "the patterns are constant, and tests use them")]
    regex::Regex::new(source).expect("a valid pattern")
}
