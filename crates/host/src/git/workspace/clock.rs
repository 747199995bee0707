//! Waits out the coarseness of file times, so that different contents never share one.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tokio::time::sleep;

use super::view::View;
use crate::git::Result;
use crate::git::disk::{self, Stamp};
use crate::git::error::cannot;

/// Enough for the coarsest file systems, which count in steps of two seconds.
const MOST_WAITS: usize = 2_000;

/// Returns when any further write to these files must give them another stamp.
pub(super) async fn pass(view: &View, files: &[(PathBuf, Stamp)]) -> Result<()> {
    let Some(newest) = files.iter().map(|(_, stamp)| stamp.changed).max() else { return Ok(()) };
    let probe = view.layout.private.join("clock");
    for _ in 0..MOST_WAITS {
        disk::remove(&probe)?;
        disk::write(&probe, "")?;
        if Stamp::of(&probe)?.is_some_and(|now| now.changed > newest) {
            break;
        }
        sleep(Duration::from_millis(1)).await;
    }
    Ok(())
}

/// Python trusts its cached bytecode for a source file of the same size and the same second, so a
/// file that replaces such a one is given the next second.
pub(super) async fn tell_apart(root: &Path, replaced: &[(PathBuf, Stamp)]) -> Result<()> {
    let mut alike = Vec::new();
    for (path, before) in replaced {
        let path = root.join(path);
        let now = disk::inspect(&path)?.filter(|found| found.is_file()).as_ref().map(Stamp::new);
        if now.is_some_and(|now| now.size == before.size && now.modified.0 == before.modified.0) {
            alike.push(path);
        }
    }
    if !alike.is_empty() {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        // File times lag the clock by a tick, and the next write must not fall back a second.
        sleep(Duration::from_millis(u64::from(1_020 - now.subsec_millis()))).await;
    }
    alike.iter().try_for_each(|path| {
        let touched = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
        touched.map_err(cannot("touch", path))
    })
}
