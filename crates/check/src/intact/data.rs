//! Test files in no language that we know: fixtures, snapshots, golden files and scripts.

use std::collections::HashSet;
use std::path::Path;

use tackroom_core::Globs;
use tackroom_host::git::{Entry, Mode};

use crate::version::Version;

/// Whether the file grew, or what else happened to it that is not allowed.
pub(super) fn compare(
    path: &Path,
    before: &Version,
    after: &Version,
    test_files: &Globs,
) -> Result<bool, &'static str> {
    let Some(old) = before.entries.get(path) else { return Ok(false) };
    let Some(new) = after.entries.get(path) else {
        let moved = |new: &Entry| {
            (&new.id, new.mode, new.path.file_name()) == (&old.id, old.mode, path.file_name())
                && test_files.matches(&new.path)
                && !before.entries.contains_key(&new.path)
        };
        return if after.entries.values().any(moved) { Ok(false) } else { Err("deleted") };
    };
    match (old.mode, new.mode) {
        (Mode::File | Mode::Executable, Mode::Symlink) => return Err("replaced by a symlink"),
        (Mode::Executable, Mode::File) => return Err("no longer executable"),
        _ if old.id == new.id => return Ok(false),
        _ => {}
    }
    let (old, new) = before.text(path).zip(after.text(path)).ok_or("altered")?;
    let kept = match path.extension().is_some_and(|extension| extension == "snap") {
        true => snapshots(old).is_subset(&snapshots(new)) && names(new) == snapshots(new).len(),
        false => {
            let mut lines = new.lines();
            old.lines().all(|line| lines.next() == Some(line))
        }
    };
    if kept { Ok(true) } else { Err("altered; it may only be added to at its end") }
}

/// Jest and Vitest sort their snapshots, so a new one can stand anywhere in the file.
fn snapshots(file: &str) -> HashSet<&str> {
    file.split("\nexports[").map(str::trim_end).collect()
}

/// Fewer than there are snapshots if a later one overrides an earlier.
fn names(file: &str) -> usize {
    snapshots(file).iter().map(|it| it.split("] = ").next()).collect::<HashSet<_>>().len()
}
