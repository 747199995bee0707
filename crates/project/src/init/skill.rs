//! `init --agent-rules`: a skill for people who build agents, and a review that enforces it.

use std::io::ErrorKind;
use std::path::Path;

use super::schemas::with_reference;
use super::starter::shipped;
use crate::{Error, Result};

/// Where codex and the built-in agent look for skills.
const SKILL: (&str, &str) = (
    ".agents/skills/building-agents/SKILL.md",
    include_str!("../../starter/skills/building-agents/SKILL.md"),
);

/// Where claude looks. It is a link, so that there is one text to edit.
pub(super) const LINK: &str = ".claude/skills/building-agents";
const LINK_TARGET: &str = "../../.agents/skills/building-agents";

/// It runs the tests, and so needs a test command.
pub(super) const FLOW: &str = REVIEW[0].0;

const REVIEW: [(&str, &str); 4] = shipped![
    "flows/agent-task.yaml",
    "steps/agent-review/step.yaml",
    "steps/agent-review/prompt.md",
    "steps/agent-review/output.schema.json"
];

pub(super) fn shipped() -> impl Iterator<Item = (&'static str, &'static str)> {
    [SKILL].into_iter().chain(REVIEW)
}

pub(super) fn files() -> impl Iterator<Item = (&'static str, String)> {
    shipped().map(|(path, text)| (path, with_reference(path, text.to_owned())))
}

/// Says whether it made the link, which it does not if something is there.
pub(super) fn link(root: &Path) -> Result<bool> {
    let link = root.join(LINK);
    link.parent()
        .into_iter()
        .try_for_each(std::fs::create_dir_all)
        .map_err(Error::writing(&link))?;
    match std::os::unix::fs::symlink(LINK_TARGET, &link) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        made => made.map(|()| true).map_err(Error::writing(&link)),
    }
}
