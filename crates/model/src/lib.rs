//! Asks a model one question and returns its answer, with what it cost. It never retries or waits:
//! a [`Failure`] says whether that would help, and the caller decides.

mod clients;
mod endpoint;
mod exchange;
mod failure;
mod format;
mod model;
mod models;
mod price;
mod remote;
mod script;
mod spec;
mod tariff;
mod wire;

pub use clients::Clients;
pub use exchange::{Answer, Call, Ending, Message, Question, Reasoning, Said, Tool};
pub use failure::Failure;
pub use format::Format;
pub use model::Model;
pub use models::Models;
pub use price::{Price, list_price};
pub use spec::{Api, ModelSpec};
pub use tariff::Tariff;
