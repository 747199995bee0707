//! What the user's checkout holds beyond its last commit, read without writing its index.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tackroom_core::{CommitId, Globs};

use super::{Repository, Result, cli, disk};

/// One line of `git status`.
pub(super) struct Status {
    /// The state in the index, then in the files.
    pub(super) code: [u8; 2],
    pub(super) path: PathBuf,
    pub(super) is_folder: bool,
}

impl Repository {
    /// Staged, unstaged and untracked files.
    pub async fn uncommitted(&self) -> Result<Vec<PathBuf>> {
        let status = self.status("--ignored=no").await?;
        let paths: BTreeSet<_> = status.into_iter().map(|line| line.path).collect();
        Ok(paths.into_iter().collect())
    }

    /// A commit on HEAD, and on no branch, that holds the uncommitted files; HEAD if there are none.
    pub async fn commit_uncommitted(&self, except: &Globs, scratch: &Path) -> Result<CommitId> {
        let head = self.head().await?;
        let (mut gone, mut present) = (Vec::new(), Vec::new());
        for line in self.status("--ignored=no").await? {
            match line.code {
                // An untracked folder is listed whole only if it is a repository of its own.
                _ if line.is_folder || except.matches(&line.path) => {}
                [b'D', b' '] | [b' ' | b'A' | b'M' | b'T', b'D'] => gone.push(line.path),
                _ => present.push(line.path),
            }
        }
        if gone.is_empty() && present.is_empty() {
            return Ok(head);
        }
        let (_folder, index) = self.index_of(head.as_str(), scratch).await?;
        index.remove(&gone).await?;
        index.add(&present).await?;
        let tree = index.write_tree().await?;
        if tree == self.tree(&head).await? {
            return Ok(head);
        }
        self.commit(&tree, Some(&head), "Uncommitted changes at the start of the run").await
    }

    /// The files and links that are there now and are tracked, or untracked and not ignored.
    pub async fn checkout_files(&self) -> Result<Vec<PathBuf>> {
        let git = self.git();
        let listing = git.call("ls-files -z --cached --others --exclude-standard").run().await?;
        let root = self.root().to_owned();
        disk::blocking(move || {
            let is_file =
                |path: &PathBuf| root.join(path).symlink_metadata().is_ok_and(|m| !m.is_dir());
            let mut paths: Vec<_> = cli::records(&listing).map(cli::path).filter(is_file).collect();
            paths.sort();
            paths.dedup();
            Ok(paths)
        })
        .await
    }

    pub(super) async fn status(&self, ignored: &str) -> Result<Vec<Status>> {
        let git = self.git();
        let call = git.call("status --porcelain=v1 -z --no-renames --untracked-files=all");
        let listing = call.arg(ignored).run().await?;
        let lines = cli::records(&listing).filter_map(|record| {
            let [staged, unstaged, b' ', name @ ..] = record else { return None };
            let folder = name.strip_suffix(b"/");
            let path = cli::path(folder.unwrap_or(name));
            Some(Status { code: [*staged, *unstaged], path, is_folder: folder.is_some() })
        });
        Ok(lines.collect())
    }
}
