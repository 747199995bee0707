//! Commands that leave nothing behind.
//!
//! The runner never starts a command itself. It takes a [`supervisor`] from its [`pool`], sends it a
//! [`Launch`] over a socket, and keeps that socket open as a [`lifeline`]. However the runner lets
//! go, the kernel closes the socket, and the supervisor ends the command's whole [`tree`].

mod child;
mod command;
mod ends;
mod exit;
mod launch;
mod lifeline;
mod pool;
mod running;
pub(crate) mod supervisor;
mod tree;

pub use child::{Child, Output};
pub use command::Command;
pub use exit::Exit;
pub(crate) use launch::Launch;
pub(crate) use pool::Pool;
