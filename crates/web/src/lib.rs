//! tackroom's HTTP interface. `api` is `serve`'s and `ui` is `ui`'s; the rest would suit any router.

mod api;
mod body;
mod log;
mod rate;
mod refusal;
mod server;
mod service;
mod token;
mod ui;

pub use log::{Log, Note, trouble_to};
pub use server::Listener;
pub use service::{Ending, Limits, Service};
pub use token::Token;
pub use ui::{Secrets, Ui, eval_report, export_html};
