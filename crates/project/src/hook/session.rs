//! Where an event comes from: which checkout, which turn, and whether a person is at work at all.

use std::path::{Path, PathBuf};

use tackroom_hook::{Payload, REPLAYING, Shelf, Turn};
use tackroom_host::resolved;
use tokio::time::Instant;

use crate::Machine;
use crate::config::{ConfigSpec, FOLDER};

/// Every process of a run or a trial has it, and so do the commands of the gate itself.
const WORKSPACE: &str = "TACKROOM_WORKSPACE";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Occasion {
    Everyday,
    /// The event is from a transcript.
    Replay,
    /// The agent was started by tackroom.
    Run,
}

pub(super) struct Session<'a> {
    pub(super) machine: &'a Machine,
    pub(super) payload: &'a Payload,
    pub(super) occasion: Occasion,
    pub(super) shelf: Shelf,
    pub(super) began: Instant,
}

impl<'a> Session<'a> {
    pub(super) fn new(machine: &'a Machine, payload: &'a Payload) -> Self {
        let is_set = |name| machine.host.environment().get(name).is_some();
        let occasion = match (is_set(REPLAYING), is_set(WORKSPACE)) {
            (true, _) => Occasion::Replay,
            (false, true) => Occasion::Run,
            (false, false) => Occasion::Everyday,
        };
        Self {
            machine,
            payload,
            occasion,
            shelf: Shelf::new(&machine.state),
            began: Instant::now(),
        }
    }

    pub(super) fn cwd(&self) -> PathBuf {
        self.machine.dir.join(self.payload.cwd.as_deref().unwrap_or(Path::new("")))
    }

    /// The project that the agent is in or, if it has wandered off, the one that it was started in.
    pub(super) fn root(&self) -> Option<PathBuf> {
        let started_in = self.machine.host.environment().get("CLAUDE_PROJECT_DIR");
        let dirs = [self.cwd()].into_iter().chain(started_in.map(PathBuf::from));
        dirs.chain([self.machine.dir.clone()]).find_map(|dir| {
            let is_root = |dir: &&Path| dir.join(FOLDER).is_dir() && dir.join(".git").exists();
            resolved(&dir).ancestors().find(is_root).map(Path::to_owned)
        })
    }

    /// The turn that the last prompt began.
    pub(super) fn turn(&self) -> Result<Option<Turn>, String> {
        if self.occasion != Occasion::Everyday {
            return Ok(None);
        }
        let turn = self.shelf.current(&self.payload.session_id);
        turn.map_err(|error| format!("cannot read what was kept of the last prompt: {error}"))
    }

    /// A turn that begins now, under today's settings. `None` outside a project.
    pub(super) fn new_turn(&self) -> Option<Turn> {
        let root = self.root()?;
        let settings = ConfigSpec::text(&root).map_err(|mistake| mistake.to_string());
        Some(Turn::new(self.payload, root, settings, (self.machine.clock)()))
    }
}
