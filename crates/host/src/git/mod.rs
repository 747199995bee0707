//! The user's repository and the workspaces that runs and trials work in, through the `git` CLI.

mod apply;
mod checked_out;
mod cli;
mod depot;
mod desk;
mod disk;
mod durability;
mod error;
mod index;
mod landing;
mod merge;
mod objects;
mod plot;
mod remote;
mod repository;
mod revisions;
mod sealed;
mod settings;
mod uncommitted;
mod workspace;

pub use checked_out::DeclaredCrlf;
pub use depot::{Depot, Habits};
pub use desk::Desk;
pub use error::{GitError, Result};
pub use landing::Landing;
pub use merge::Merge;
pub use objects::{Change, DiffStyle, Entry, Graft, Mode};
pub use plot::{Nursery, Plot, Seed};
pub use repository::Repository;
pub use sealed::Sealed;
pub use workspace::{Layout, Mirror, Shot, Workspace, is_cache};
