//! Reads the transcripts that claude and codex write on their own.
//!
//! One reader for each format finds what happened. A [`Transcript`] keeps all of one file as our
//! trace; a [`Corpus`] keeps the counts and the typed turns of many. Neither format is a contract,
//! so what cannot be read is skipped and counted, and never costs the rest.

mod claude;
mod codex;
mod corpus;
mod damage;
mod exchange;
mod families;
mod item;
mod json;
mod labels;
mod lines;
mod patterns;
mod pointer;
mod prices;
mod question;
mod ranking;
mod reader;
mod stats;
mod transcript;
mod turn;

pub use corpus::{
    Bill, Conversation, Corpus, Detail, Filter, Nested, Note, Project, Spending, Stamp, Surveyor,
    Tally, named_for,
};
pub use damage::Damage;
pub use exchange::Exchange;
pub use families::{Families, Family, Grievance, Sorting};
pub use item::Agent;
pub use labels::{Label, Labeller, Labels};
pub use patterns::Patterns;
pub use question::{Question, Request};
pub use ranking::{Measure, Ranked};
pub use stats::{Day, ModelTotal, ProjectTotal, Stats};
pub use transcript::{Entry, Transcript};
pub use turn::{Kind, Turn};
