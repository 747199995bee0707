//! The vocabulary that every other crate shares. Nothing here starts a process or opens a socket.

mod activity;
mod cost;
mod decision;
mod delivery;
mod diagnostic;
mod digest;
mod event;
mod expr;
mod globs;
mod id;
mod redact;
mod schema;
mod script;
mod source;
mod template;
pub mod text;
mod verdict;
pub mod yaml;

pub use activity::{Action, Activity, Spend, ToolCall, ToolResult};
pub use cost::{Cost, Usage};
pub use decision::Decision;
pub use delivery::{Delivery, Ticket};
pub use diagnostic::{Diagnostic, Diagnostics};
pub use digest::Digest;
pub use event::{Event, EventKind, Harness, Part, Place, Reply, Start, Status, Work};
pub use expr::{Expr, Reference, Scope};
pub use globs::Globs;
pub use id::{CommitId, RunId, StepId, TreeId};
pub use redact::{REDACTED, Redactor};
pub use schema::Schema;
pub use script::script;
pub use source::{Source, Span};
pub use template::Template;
pub use verdict::{Finding, Verdict};
pub use yaml::Spanned;
