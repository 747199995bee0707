//! What stands for `worker` in a binary without the `cluster` feature.

use std::sync::Arc;

use tackroom_project::cluster::{Courier, not_built_in};
use tackroom_project::{Error, Machine};

use crate::args::cluster::WorkerArgs;
use crate::exit::Exit;
use crate::terminal::Terminal;

pub(super) fn courier(_: &Machine) -> Option<Arc<dyn Courier>> {
    None
}

pub(super) async fn work(_: Machine, _: WorkerArgs, _: Terminal) -> anyhow::Result<Exit> {
    Err(Error::from(not_built_in()).into())
}
