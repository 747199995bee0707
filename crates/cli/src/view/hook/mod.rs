//! What the `hook` commands say.

mod install;
mod replay;

pub(crate) use install::{installation, removal};
pub(crate) use replay::{flips, replayed};
