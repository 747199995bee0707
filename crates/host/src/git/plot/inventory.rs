//! A record of a small folder, by which it is known for certain that nothing in it was touched.

use std::fs::{self, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use tackroom_core::Digest;

use crate::git::disk::Stamp;
use crate::git::error::cannot;
use crate::git::{Result, cli};

#[derive(Debug)]
pub(super) struct Inventory {
    root: PathBuf,
    top: Item,
    below: Vec<(PathBuf, Item)>,
}

#[derive(Debug)]
struct Item {
    stamp: Stamp,
    links: u64,
    content: String,
}

impl Inventory {
    pub(super) fn take(root: &Path) -> Result<Self> {
        let take = || {
            let (mut pending, mut below) = (vec![PathBuf::new()], Vec::new());
            while let Some(folder) = pending.pop() {
                for found in fs::read_dir(root.join(&folder))? {
                    let found = found?;
                    let path = folder.join(found.file_name());
                    pending.extend(found.file_type()?.is_dir().then(|| path.clone()));
                    below.push((path, Item::at(&found.path())?));
                }
            }
            Ok(Self { root: root.to_owned(), top: Item::at(root)?, below })
        };
        take().map_err(cannot("list", root))
    }

    /// What cannot be read counts as touched.
    pub(super) fn is_intact(&self) -> bool {
        // The folder's own time was the file system's clock before anybody was let in.
        let opened = self.top.stamp.changed;
        let holds = |path: &Path, item: &Item| item.is_at(path, opened).unwrap_or(false);
        holds(&self.root, &self.top)
            && self.below.iter().all(|(path, item)| holds(&self.root.join(path), item))
    }

    /// Renames the folder, which must be intact.
    pub(super) fn move_to(&mut self, root: &Path) -> io::Result<()> {
        fs::rename(&self.root, root)?;
        self.root = root.to_owned();
        self.top.stamp = Stamp::exact(&root.symlink_metadata()?);
        Ok(())
    }
}

impl Item {
    fn at(path: &Path) -> io::Result<Self> {
        let found = path.symlink_metadata()?;
        Ok(Self {
            stamp: Stamp::exact(&found),
            links: found.nlink(),
            content: content(path, &found)?,
        })
    }

    /// A write within the same tick of the clock leaves the stamp as it was. Rather than wait for
    /// the next tick, we read whatever was no older than the moment `opened`.
    fn is_at(&self, path: &Path, opened: (i64, i64)) -> io::Result<bool> {
        let found = path.symlink_metadata()?;
        Ok((Stamp::exact(&found), found.nlink()) == (self.stamp, self.links)
            && (self.stamp.changed < opened || content(path, &found)? == self.content))
    }
}

/// Each entry of a folder is an item of its own, so their number is all that is left to know.
fn content(path: &Path, found: &Metadata) -> io::Result<String> {
    Ok(if found.is_dir() {
        fs::read_dir(path)?.count().to_string()
    } else if found.is_symlink() {
        Digest::of(cli::bytes(&fs::read_link(path)?))
    } else {
        Digest::of(fs::read(path)?)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Since Linux 6.13 a real write always moves the stamp, so a coarse clock is played here.
    #[test]
    fn a_write_that_leaves_the_stamps_alike_is_seen() -> Result<(), Box<dyn std::error::Error>> {
        for (name, text) in [("file", "two"), ("new", "")] {
            let folder = tempfile::tempdir()?;
            fs::write(folder.path().join("file"), "one")?;
            let before = Inventory::take(folder.path())?;
            assert!(before.is_intact());
            fs::write(folder.path().join(name), text)?;
            let mut after = Inventory::take(folder.path())?;
            after.below.retain(|(path, _)| path == Path::new("file"));
            after.top.content = before.top.content;
            after.below[0].1.content.clone_from(&before.below[0].1.content);
            assert!(!after.is_intact(), "{name}");
        }
        Ok(())
    }
}
