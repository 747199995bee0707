//! Answers the hook events of claude and codex, and tries other people's hooks on recorded ones.
//!
//! A prompt begins a [`Turn`], which holds the settings and the files as they stood. The [`Guard`]
//! and the gate go by that turn, so nothing that an agent does in it can loosen them.

mod aliases;
mod cli;
mod decision;
mod gate;
mod guard;
mod matcher;
mod payload;
mod probe;
mod response;
mod rules;
mod sabotage;
mod seal;
mod shelf;
mod spec;
mod splice;
mod turn;
pub mod wiring;
mod worktree;

pub use cli::Cli;
pub use decision::Decision;
pub use gate::Round;
pub use guard::Guard;
pub use matcher::Matcher;
pub use payload::{Event, Part, Payload};
pub use probe::{Answer, Moment, Probe, REPLAYING, Recorded};
pub use response::Response;
pub use rules::Rules;
pub use seal::Seal;
pub use shelf::Shelf;
pub use spec::{Hooks, HooksSpec};
pub use turn::Turn;
pub use worktree::other_worktree;
