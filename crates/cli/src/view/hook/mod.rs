//! What the `hook` commands say.

mod install;

pub(crate) use install::{installation, removal};
