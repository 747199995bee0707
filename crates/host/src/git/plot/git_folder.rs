//! The git folders of an eval. Each borrows objects from elsewhere, and nothing else.

use std::path::{Path, PathBuf};

use super::{BRANCH, Seed};
use crate::git::error::cannot;
use crate::git::workspace::borrower::{self, OVERRIDES};
use crate::git::{Result, disk};

/// Outranks what the user's global configuration says of who commits, and of which files count and
/// how they are written, so that a trial starts and ends the same on any machine.
const NEUTRAL: &str = "\
[user]
\tname = tackroom
\temail = tackroom@localhost
[core]
\tattributesFile = /dev/null
\tautocrlf = false
\teol = lf
\texcludesFile = /dev/null
[filter \"lfs\"]
\tprocess =
\trequired = false
";

/// Makes a git folder with no refs, and returns its full path. `id` is of any object in `objects`.
pub(in crate::git) fn make(dir: &Path, head: &str, id: &str, objects: &Path) -> Result<PathBuf> {
    disk::make_folder(&dir.join("refs"))?;
    let config = [borrower::format_of(id), NEUTRAL.as_bytes(), OVERRIDES.as_bytes()];
    disk::write(&dir.join("config"), config.concat())?;
    disk::write(&dir.join("HEAD"), format!("{head}\n"))?;
    borrower::borrow_objects(dir, objects)?;
    std::path::absolute(dir).map_err(cannot("find", dir))
}

/// What stands in for the user's repository. Its HEAD is detached, so the branch is free to take.
pub(super) async fn make_for_trial(dir: &Path, seed: &Seed) -> Result<PathBuf> {
    let tip = seed.tip().as_str();
    make(dir, tip, tip, seed.objects().await?)
}

pub(super) async fn make_for_agent(dir: &Path, seed: &Seed, index: &[u8]) -> Result<()> {
    let (tip, branch) = (seed.tip(), format!("refs/heads/{BRANCH}"));
    make(dir, &format!("ref: {branch}"), tip.as_str(), seed.objects().await?)?;
    disk::write(&dir.join("packed-refs"), format!("{tip} {branch}\n"))?;
    disk::write(&dir.join("index"), index)
}

pub(super) fn point_at_agents(worktree: &Path) -> Result<()> {
    disk::write(&worktree.join(".git"), "gitdir: ../scratch/git\n")
}
