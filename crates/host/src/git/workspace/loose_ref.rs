//! Moves a branch that is a file of its own as `git update-ref` would, to save each step a process.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::time::SystemTime;

use tackroom_core::CommitId;

use crate::git::durability::Durability;

/// False, with the branch as it was, if that is for git to do: it is locked, packed, kept in a
/// reftable, without a reflog, or not at `from`.
pub(super) fn advance(
    common: &Path,
    reference: &str,
    (from, to): (&CommitId, &CommitId),
    durability: Durability,
) -> bool {
    let file = common.join(reference);
    let lock = file.with_added_extension("lock");
    let Ok(mut draft) = File::create_new(&lock) else { return false };
    let mut replace = || -> io::Result<bool> {
        if fs::read_to_string(&file)?.trim_end() != from.as_str() {
            return Ok(false);
        }
        let mut log = File::options().append(true).open(common.join("logs").join(reference))?;
        draft.set_permissions(file.metadata()?.permissions())?;
        draft.write_all(format!("{to}\n").as_bytes())?;
        if durability == Durability::Flushed {
            draft.sync_all()?;
        }
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let entry = format!("{from} {to} tackroom <tackroom@localhost> {now} +0000\ttackroom\n");
        log.write_all(entry.as_bytes())?;
        fs::rename(&lock, &file).map(|()| true)
    };
    let is_moved = replace().unwrap_or(false);
    if !is_moved {
        fs::remove_file(&lock).ok();
    }
    is_moved
}
