//! The gates on an agent's work. A [`Check`] looks at [`Evidence`] and gives a verdict, in the same
//! way whichever agent did the work.
//!
//! Only the commands and the checks on file content are handed the whole evidence. The others get
//! the plain values that they read, and so need no workspace.

mod budget;
mod check;
mod command;
mod content;
mod evidence;
mod expression;
mod intact;
mod judge;
mod paths;
mod pattern;
mod reading;
mod ruling;
mod rust;
mod script;
mod spec;
mod start;
mod swap;
mod syntax;
mod trace;
mod version;

pub use budget::Budget;
pub use check::{Check, Stage};
pub use command::Memo;
pub use evidence::{Evidence, Grader, Tests};
pub use judge::Specimen;
pub use spec::CheckSpec;
pub use start::{lacks_program, tests_can_start};
pub use trace::{ENVELOPES, tools_called};
