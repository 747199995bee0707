//! The machine: processes, the sandbox and git.

mod environment;
pub mod git;
mod host;
mod keys;
mod lock;
mod login;
mod process;
mod relocate;
mod replace;
mod role;
mod sandbox;
mod secrets;
mod shell;

pub use environment::Environment;
pub use host::Host;
pub use lock::{Lock, LockError};
pub use process::{Child, Command, Exit, Output};
pub use replace::replace_file;
pub use role::hidden_role;
pub use sandbox::{Sandbox, SandboxSpec, resolved};
pub use secrets::{secrets_in_files, secrets_in_settings};
pub use shell::{Shell, ShellError, Site};
