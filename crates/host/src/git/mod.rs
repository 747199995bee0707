//! The user's repository and the workspaces that runs work in, through the `git` CLI.

mod apply;
mod cli;
mod disk;
mod error;
mod index;
mod objects;
mod repository;
mod settings;
mod uncommitted;
mod workspace;

pub use error::{GitError, Result};
pub use objects::{Change, DiffStyle, Entry, Graft, Mode};
pub use repository::Repository;
pub use workspace::{Layout, Workspace};
