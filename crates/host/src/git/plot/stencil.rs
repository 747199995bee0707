//! A small seed's files in memory, to be written without git.

use std::collections::BTreeSet;
use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::Seed;
use super::index_file::IndexFile;
use crate::git::error::cannot;
use crate::git::{Entry, Mode, Repository, Result, cli, disk};

const MOST_FILES: usize = 2048;
const MOST_BYTES: u32 = 16 << 20;
/// Roughly what a file costs in memory beside its content.
const BYTES_PER_FILE: u32 = 256;

#[derive(Debug)]
pub(super) struct Stencil {
    /// In git's order.
    files: Vec<(Entry, Vec<u8>)>,
    folders: BTreeSet<PathBuf>,
    id_length: usize,
    _memory: OwnedSemaphorePermit,
}

impl Stencil {
    pub(super) async fn cut(
        nursery: &Repository,
        seed: &Seed,
        memory: &Arc<Semaphore>,
    ) -> Result<Option<Self>> {
        let entries = nursery.entries(seed.tip_tree()).await?;
        if entries.len() > MOST_FILES || !entries.iter().all(is_plain) {
            return Ok(None);
        }
        // The base's attributes are the ones that count.
        let work = nursery.changes(seed.base_tree(), seed.tip_tree()).await?;
        if work.iter().any(|change| is_attributes(&change.path)) {
            return Ok(None);
        }
        let size = size(nursery, &entries).await?.filter(|&size| size <= MOST_BYTES);
        let permit = size.and_then(|size| memory.clone().try_acquire_many_owned(size).ok());
        let Some(permit) = permit else { return Ok(None) };

        let contents = nursery.blobs(&Vec::from_iter(&entries)).await?;
        let paths = entries.iter().map(|entry| &entry.path);
        Ok(Some(Self {
            folders: paths.flat_map(|path| disk::parents(path)).map(Path::to_owned).collect(),
            files: entries.into_iter().zip(contents).collect(),
            id_length: seed.tip().as_str().len(),
            _memory: permit,
        }))
    }

    /// Writes the files into the empty folder `root`, and returns an index that knows them.
    pub(super) fn apply(&self, root: &Path) -> Result<Vec<u8>> {
        // Folders come first and nothing is replaced, so nothing is written through a link.
        for folder in self.folders.iter().map(|folder| root.join(folder)) {
            fs::create_dir(&folder).map_err(cannot("create", &folder))?;
        }
        let mut index = IndexFile::new(self.files.len(), self.id_length);
        for (entry, content) in &self.files {
            let path = root.join(&entry.path);
            let written = write(&path, entry.mode, content).and_then(|it| index.add(entry, &it));
            written.map_err(cannot("write", &path))?;
        }
        Ok(index.finish())
    }
}

/// Whether git would write this file just as it is stored, and every other beside it.
fn is_plain(entry: &Entry) -> bool {
    let is_name =
        |part| matches!(part, Component::Normal(name) if !name.eq_ignore_ascii_case(".git"));
    entry.mode != Mode::Submodule
        && entry.path.components().all(is_name)
        && !is_attributes(&entry.path)
}

fn is_attributes(path: &Path) -> bool {
    path.ends_with(".gitattributes")
}

/// What holding these files would cost. `None` if that is beyond counting, or one is missing.
async fn size(nursery: &Repository, entries: &[Entry]) -> Result<Option<u32>> {
    let ids: String = entries.iter().map(|entry| format!("{}\n", entry.id)).collect();
    if ids.is_empty() {
        return Ok(Some(0));
    }
    let git = nursery.git();
    let sizes = git.call("cat-file --batch-check=%(objectsize)").input(ids).text().await?;
    let add =
        |sum: u32, size: &str| sum.checked_add(size.parse().ok()?)?.checked_add(BYTES_PER_FILE);
    Ok(sizes.lines().try_fold(0, add))
}

fn write(path: &Path, mode: Mode, content: &[u8]) -> io::Result<Metadata> {
    if mode == Mode::Symlink {
        return symlink(cli::path(content), path).and_then(|()| path.symlink_metadata());
    }
    let permissions = if mode == Mode::Executable { 0o777 } else { 0o666 };
    let mut file = File::options().write(true).create_new(true).mode(permissions).open(path)?;
    file.write_all(content)?;
    file.metadata()
}
