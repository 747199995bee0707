//! Between a folder of files and the entries of a git tree.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use tackroom_core::Diagnostic;
use tackroom_host::git::{Entry, Mode, Repository};

use crate::config::FOLDER;
use crate::{Error, Result};

/// Writes the files of `entries` under `root`, which comes to have a `.tackroom/` in any case.
pub(crate) async fn extract(repository: &Repository, entries: &[Entry], root: &Path) -> Result<()> {
    let files: Vec<_> = entries.iter().filter(|entry| entry.mode != Mode::Submodule).collect();
    let blobs = repository.blobs(&files).await?;
    std::fs::create_dir_all(root.join(FOLDER)).map_err(Error::writing(root))?;
    for (entry, content) in files.into_iter().zip(blobs) {
        let path = root.join(&entry.path);
        let write = || {
            path.parent().into_iter().try_for_each(std::fs::create_dir_all)?;
            match entry.mode {
                Mode::Symlink => {
                    std::os::unix::fs::symlink(std::ffi::OsStr::from_bytes(&content), &path)
                }
                Mode::Executable => std::fs::write(&path, content).and_then(|()| {
                    std::fs::set_permissions(&path, PermissionsExt::from_mode(0o700))
                }),
                Mode::File | Mode::Submodule => std::fs::write(&path, content),
            }
        };
        write().map_err(Error::writing(&path))?;
    }
    Ok(())
}

/// The paths from `root` of all files under it. A link to a file counts as one.
pub(crate) fn files_under(root: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let mut walk = WalkBuilder::new(root);
    walk.standard_filters(false).filter_entry(|entry| entry.file_name() != ".git");
    let mut files = Vec::new();
    for entry in walk.build() {
        let unreadable = |why| Diagnostic::new(format!("cannot read {}: {why}", root.display()));
        let path = entry.map_err(unreadable)?.into_path();
        files.extend(path.strip_prefix(root).ok().filter(|_| path.is_file()).map(Path::to_owned));
    }
    Ok(files)
}
