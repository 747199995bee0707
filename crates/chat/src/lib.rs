//! Conversations that follow typed contracts. A model says what a message means; code decides
//! whether that is valid, does it, and says what happened.
//!
//! Load [`Contracts`], put them into an [`Engine`] with an [`Interpreter`], a [`Backend`] and a
//! store, and [`Engine::send`] it messages.

mod answer;
mod backend;
mod command;
mod contract;
mod engine;
mod error;
mod interpreter;
mod message;
mod paging;
mod phrase;
mod pulse;
pub mod scenario;
mod settings;
mod state;
mod turn;
mod typed;

pub use answer::{
    Answer, CollectedFact, Ending, FormField, FormOption, Handover, History, Listed, Origin,
    PendingAction, Phase, Role, Standing, ToolReport, Utterance, word,
};
pub use backend::Backend;
pub use command::command_in_words;
pub use contract::{Contracts, FOLDER, Outline, UseCaseSpec};
pub use engine::{Engine, Observer, Parts, Realm};
pub use error::ChatError;
pub use interpreter::{Direct, Interpretation, Interpreter, NoModel, Prompt, Silence};
pub use message::{Attachment, Message, OperatorReply};
pub use paging::{Page, Paging};
pub use settings::ChatSpec;
