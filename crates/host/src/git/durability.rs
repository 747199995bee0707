//! Writes that survive a power cut, for the repositories that are worth the wait.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use super::error::cannot;
use super::{Result, disk};

/// Past this many files, one flush of the whole file system is cheaper than one for each.
const FLUSHED_SINGLY: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Durability {
    Flushed,
    /// For what is never taken up again after a crash.
    Unflushed,
}

impl Durability {
    /// Replaces a file in one step, and returns when it is on disk.
    pub(super) fn store(self, path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
        disk::make_parent(path)?;
        self.store_by(&path.with_added_extension("new"), path, content)
    }

    /// The same, in a folder that exists and in which a half-written file must never be seen.
    pub(super) fn store_by(
        self,
        draft: &Path,
        path: &Path,
        content: impl AsRef<[u8]>,
    ) -> Result<()> {
        let store = || {
            let mut file = File::create(draft)?;
            file.write_all(content.as_ref())?;
            if self == Self::Flushed {
                file.sync_all()?;
            }
            fs::rename(draft, path)
        };
        store().map_err(cannot("write", path))?;
        self.flush_parent(path)
    }

    /// Undoes [`store`](Self::store), just as durably.
    pub(super) fn erase(self, path: &Path) -> Result<()> {
        disk::remove(path)?;
        self.flush_parent(path)
    }

    pub(super) fn flush_parent(self, path: &Path) -> Result<()> {
        path.parent().filter(|_| self == Self::Flushed).map_or(Ok(()), flush_one)
    }

    /// Returns when these files, or their absence, and the folders that name them are on disk.
    pub(super) async fn flush(self, root: &Path, paths: Vec<PathBuf>) -> Result<()> {
        if self == Self::Unflushed {
            return Ok(());
        }
        let root = root.to_owned();
        disk::blocking(move || {
            if paths.len() > FLUSHED_SINGLY {
                return flush_all(&root).map_err(cannot("flush", &root));
            }
            let names: BTreeSet<_> = paths.iter().flat_map(|path| path.ancestors()).collect();
            for path in names.into_iter().map(|name| root.join(name)) {
                if disk::inspect(&path)?.is_some_and(|found| found.is_file() || found.is_dir()) {
                    flush_one(&path)?;
                }
            }
            Ok(())
        })
        .await
    }
}

fn flush_one(path: &Path) -> Result<()> {
    File::open(path).and_then(|file| file.sync_all()).map_err(cannot("flush", path))
}

#[cfg(target_os = "linux")]
fn flush_all(root: &Path) -> io::Result<()> {
    Ok(rustix::fs::syncfs(File::open(root)?)?)
}

#[cfg(not(target_os = "linux"))]
fn flush_all(_: &Path) -> io::Result<()> {
    rustix::fs::sync();
    Ok(())
}
