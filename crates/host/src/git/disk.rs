//! File operations that follow no link that an agent may have planted.

use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::Result;
use super::error::cannot;

/// What the file system says about a file. Its change time cannot be set back, so an equal stamp
/// means an untouched file.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Stamp {
    pub(super) inode: u64,
    pub(super) size: u64,
    pub(super) mode: u32,
    pub(super) modified: (i64, i64),
    pub(super) changed: (i64, i64),
}

impl Stamp {
    pub(super) fn new(metadata: &Metadata) -> Self {
        if metadata.is_dir() {
            // Only a submodule's folder is stamped, and what is in it does not count.
            return Self::default();
        }
        Self::exact(metadata)
    }

    pub(super) fn exact(metadata: &Metadata) -> Self {
        Self {
            inode: metadata.ino(),
            size: metadata.size(),
            mode: metadata.mode(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    pub(super) fn of(path: &Path) -> Result<Option<Self>> {
        Ok(inspect(path)?.as_ref().map(Self::new))
    }
}

/// Turns "there is no such file" into `None`.
pub(super) fn if_present<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

pub(super) fn inspect(path: &Path) -> Result<Option<Metadata>> {
    if_present(fs::symlink_metadata(path)).map_err(cannot("inspect", path))
}

pub(super) fn is_folder(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|metadata| metadata.is_dir())
}

/// The folders above a relative path, nearest first.
pub(super) fn parents(path: &Path) -> impl Iterator<Item = &Path> {
    path.ancestors().skip(1).filter(|parent| !parent.as_os_str().is_empty())
}

/// The first file or link that stands where `path` needs a folder.
pub(super) fn obstacle<'a>(root: &Path, path: &'a Path) -> Option<&'a Path> {
    let blocks =
        |parent: &&Path| fs::symlink_metadata(root.join(parent)).is_ok_and(|m| !m.is_dir());
    parents(path).filter(blocks).last()
}

pub(super) fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    if_present(fs::read(path)).map_err(cannot("read", path))
}

pub(super) fn make_folder(path: &Path) -> Result<()> {
    fs::create_dir_all(path).map_err(cannot("create", path))
}

pub(super) fn make_parent(path: &Path) -> Result<()> {
    path.parent().map_or(Ok(()), make_folder)
}

pub(super) fn temporary(parent: &Path) -> Result<TempDir> {
    make_folder(parent)?;
    TempDir::with_prefix_in(".tackroom-", parent).map_err(cannot("write in", parent))
}

/// For files that are made again after a crash.
pub(super) fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<()> {
    let written = match fs::write(path, &content) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            make_parent(path)?;
            fs::write(path, content)
        }
        written => written,
    };
    written.map_err(cannot("write", path))
}

pub(super) fn rename(from: &Path, to: &Path) -> Result<()> {
    make_parent(to)?;
    fs::rename(from, to).map_err(cannot("replace", to))
}

/// Removes whatever is there, if anything.
pub(super) fn remove(path: &Path) -> Result<()> {
    let removed = match inspect(path)? {
        None => Ok(()),
        Some(found) if found.is_dir() => fs::remove_dir_all(path)
            .or_else(|_| make_removable(path).and_then(|()| fs::remove_dir_all(path))),
        Some(_) => fs::remove_file(path),
    };
    removed.map_err(cannot("remove", path))
}

/// Some package managers leave read-only folders.
fn make_removable(folder: &Path) -> io::Result<()> {
    fs::set_permissions(folder, fs::Permissions::from_mode(0o700))?;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            make_removable(&entry.path())?;
        }
    }
    Ok(())
}

/// Removes the folders that the removal of `path` left empty, as git does.
pub(super) fn prune(root: &Path, path: &Path) {
    let _ = parents(path).try_for_each(|parent| fs::remove_dir(root.join(parent)));
}

/// Everything at or under `start`, relative to `root`, but for the folders that `enter` accepts.
pub(super) fn leaves(
    root: &Path,
    start: &Path,
    enter: impl Fn(&Path) -> bool,
) -> Result<Vec<PathBuf>> {
    let (mut pending, mut leaves) = (vec![start.to_owned()], Vec::new());
    while let Some(path) = pending.pop() {
        let full = root.join(&path);
        match inspect(&full)? {
            Some(found) if found.is_dir() && enter(&path) => {
                for entry in fs::read_dir(&full).map_err(cannot("list", &full))? {
                    pending.push(path.join(entry.map_err(cannot("list", &full))?.file_name()));
                }
            }
            Some(_) => leaves.push(path),
            None => {}
        }
    }
    Ok(leaves)
}

/// Keeps long file work off the threads that drive timers and pipes.
pub(super) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let outcome = tokio::task::spawn_blocking(work).await;
    outcome.map_err(|error| cannot("finish work in", Path::new("the workspace"))(error.into()))?
}
