//! Brings a run's changes into the user's files: all of them, or none.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tackroom_core::TreeId;

use super::disk::{self, Stamp};
use super::durability::Durability;
use super::error::cannot;
use super::{Change, GitError, Merge, Mode, Repository, Result, cli};

impl Repository {
    /// Merges the change from `from` to `to` into the checkout's files, and says what that
    /// changed there. Its index is not touched.
    pub async fn apply(&self, from: &TreeId, to: &TreeId) -> Result<Vec<Change>> {
        let wanted = self.changes(from, to).await?;
        refuse(wanted.iter().filter(|change| is_submodule(change)).map(|c| c.path.clone()))?;
        if wanted.is_empty() {
            return Ok(wanted);
        }
        let root = self.root();
        // Files are moved into place, which works only within one file system.
        let scratch = if self.git_dir.starts_with(root) { &self.git_dir } else { root };
        let (folder, index) = self.index_of(from.as_str(), scratch).await?;

        let mut seen = BTreeMap::new();
        for change in wanted {
            let stamp = file_stamp(root, &change.path)?;
            seen.insert(change.path, stamp);
        }
        let (present, absent): (Vec<_>, Vec<_>) =
            seen.keys().cloned().partition(|path| seen[path].is_some());
        // These would pass for deleted already.
        let left_out = self.left_out().await?.into_iter().map(|entry| entry.path);
        refuse(left_out.filter(|path| absent.binary_search(path).is_ok()))?;
        index.remove(&absent).await?;
        index.add(&present).await?;
        let current = index.write_tree().await?;

        let merged = self.merge(from, &current, to).await?;
        let changes = self.changes(&current, &merged).await?;
        let (written, removed): (Vec<_>, Vec<_>) = changes.iter().partition(|c| c.after.is_some());
        let [written, removed] =
            [written, removed].map(|list| list.iter().map(|c| c.path.clone()).collect::<Vec<_>>());
        index.switch(&merged).await?;
        let mut prefix = std::ffi::OsString::from("--prefix=");
        prefix.push(folder.path().join("new/"));
        let stage = index.git().call("checkout-index -z --stdin").arg(prefix);
        stage.input(cli::terminated(&written)).run().await?;
        Durability::Flushed.flush(&folder.path().join("new"), written.clone()).await?;

        // Nothing below waits, so it cannot be cancelled half-way.
        refuse(in_the_way(root, &written, &removed)?)?;
        let edited = |path: &&PathBuf| file_stamp(root, path).ok().as_ref() != seen.get(*path);
        refuse(written.iter().chain(&removed).filter(edited).cloned())?;
        let mut swap = Swap { root, stage: folder.path(), done: Vec::new() };
        let outcome = swap.perform(&written, &removed);
        if outcome.is_err() && swap.undo().is_err() {
            // The folder holds the only copy of what could not be put back.
            let kept = folder.keep().join("old");
            let error = std::io::Error::other("applying failed, and so did undoing it");
            return Err(cannot("put back your files from", &kept)(error));
        }
        outcome.map(|()| changes)
    }

    async fn merge(&self, base: &TreeId, left: &TreeId, right: &TreeId) -> Result<TreeId> {
        if left == base {
            return Ok(right.clone());
        }
        // Git 2.39 merges only commits.
        let base = self.commit(base, None, "base").await?;
        let left = self.commit(left, Some(&base), "checkout").await?;
        let right = self.commit(right, Some(&base), "run").await?;
        let git = self.git().settings(&["merge.directoryRenames=false"]);
        let Merge { tree, conflicts, account } = Merge::of(&git, &left, &right).await?;
        if account.is_empty() { Ok(tree) } else { Err(GitError::Conflict(conflicts)) }
    }
}

fn is_submodule(change: &Change) -> bool {
    change.before.iter().chain(&change.after).any(|entry| entry.mode == Mode::Submodule)
}

fn refuse(conflicts: impl IntoIterator<Item = PathBuf>) -> Result<()> {
    let conflicts: BTreeSet<_> = conflicts.into_iter().collect();
    if conflicts.is_empty() { Ok(()) } else { Err(GitError::Conflict(Vec::from_iter(conflicts))) }
}

/// `None` unless git would see a file or link at `path`.
fn file_stamp(root: &Path, path: &Path) -> Result<Option<Stamp>> {
    if disk::obstacle(root, path).is_some() {
        return Ok(None);
    }
    Ok(disk::inspect(&root.join(path))?.filter(|found| !found.is_dir()).as_ref().map(Stamp::new))
}

/// The user's files that stand where a folder is needed, or lie in a folder where a file is.
fn in_the_way(root: &Path, written: &[PathBuf], removed: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for path in written {
        match disk::obstacle(root, path) {
            Some(obstacle) => found.push(obstacle.to_owned()),
            None if disk::is_folder(&root.join(path)) => {
                found.extend(disk::leaves(root, path, |_| true)?);
            }
            None => {}
        }
    }
    found.retain(|path| !removed.contains(path));
    Ok(found)
}

/// Moves staged files from `stage/new` into place, keeping what they replace in `stage/old`.
struct Swap<'a> {
    root: &'a Path,
    stage: &'a Path,
    /// Each path, and its earlier file if it had one.
    done: Vec<(&'a Path, Option<PathBuf>)>,
}

impl<'a> Swap<'a> {
    fn perform(&mut self, written: &'a [PathBuf], removed: &'a [PathBuf]) -> Result<()> {
        for path in removed {
            let old = self.stage.join("old").join(path);
            disk::rename(&self.root.join(path), &old)?;
            self.done.push((path, Some(old)));
        }
        for path in written {
            let (new, target) = (self.stage.join("new").join(path), self.root.join(path));
            let old = self.make_way(path, &new)?;
            disk::rename(&new, &target)?;
            self.done.push((path, old));
        }
        removed.iter().for_each(|path| disk::prune(self.root, path));
        Ok(())
    }

    /// The old file is linked, not moved, so that its name never points at nothing.
    fn make_way(&self, path: &Path, new: &Path) -> Result<Option<PathBuf>> {
        let (old, target) = (self.stage.join("old").join(path), self.root.join(path));
        let Some(found) = disk::inspect(&target)? else { return Ok(None) };
        if found.is_dir() {
            // `in_the_way` has shown that only empty folders are left in it.
            return disk::remove(&target).map(|()| None);
        }
        if let Some(staged) = disk::inspect(new)?.filter(|m| m.is_file() && found.is_file())
            && (staged.permissions().mode() ^ found.permissions().mode()) & 0o100 == 0
        {
            fs::set_permissions(new, found.permissions()).map_err(cannot("write", new))?;
        }
        disk::make_parent(&old)?;
        let kept = fs::hard_link(&target, &old).or_else(|_| fs::copy(&target, &old).map(drop));
        kept.map_err(cannot("keep a copy of", &target))?;
        Ok(Some(old))
    }

    fn undo(self) -> Result<()> {
        for (path, old) in self.done.into_iter().rev() {
            let target = self.root.join(path);
            match old {
                Some(old) => disk::rename(&old, &target)?,
                None => {
                    disk::remove(&target)?;
                    disk::prune(self.root, path);
                }
            }
        }
        Ok(())
    }
}
