//! Brings ignored files that a workspace needs, such as `.env`, over from the checkout.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use tackroom_core::Globs;

use super::Layout;
use crate::git::error::cannot;
use crate::git::{Repository, Result, disk};

impl Repository {
    /// The ignored files that `globs` name.
    pub async fn ignored(&self, globs: &Globs) -> Result<Vec<PathBuf>> {
        find(self, globs).await
    }
}

/// An ignored folder is searched only if a pattern names it, so `**/.env` skips `node_modules`.
pub(super) async fn find(repository: &Repository, globs: &Globs) -> Result<Vec<PathBuf>> {
    if globs.is_empty() {
        return Ok(Vec::new());
    }
    let status = repository.status("--ignored=matching").await?;
    let (root, globs) = (repository.root().to_owned(), globs.clone());
    disk::blocking(move || {
        let mut found = Vec::new();
        for line in status.iter().filter(|line| line.code == *b"!!") {
            let is_named = globs.patterns().any(|glob| Path::new(glob).starts_with(&line.path));
            if is_named || globs.matches(&line.path) {
                found.extend(disk::leaves(&root, &line.path, |path| !path.ends_with(".git"))?);
            }
        }
        let is_file = |path: &Path| root.join(path).is_file() || root.join(path).is_symlink();
        found.retain(|path| globs.matches(path) && !path.ends_with(".git") && is_file(path));
        found.sort();
        Ok(found)
    })
    .await
}

/// A file that is there already may have been edited, and stays.
pub(super) async fn bring(checkout: &Path, layout: &Layout, paths: Vec<PathBuf>) -> Result<()> {
    let (checkout, worktree) = (checkout.to_owned(), layout.worktree.clone());
    let draft = layout.private.join("copying");
    let copy = move || {
        for path in &paths {
            let (source, target) = (checkout.join(path), worktree.join(path));
            if disk::inspect(&target)?.is_none() {
                disk::remove(&draft)?;
                duplicate(&checkout, &source, &draft).map_err(cannot("copy", &source))?;
                disk::rename(&draft, &target)?;
            }
        }
        Ok(())
    };
    disk::blocking(copy).await
}

/// A link stays a link, unless it leads to a file that it would not reach from the workspace.
fn duplicate(checkout: &Path, source: &Path, copy: &Path) -> std::io::Result<()> {
    let leads_out = || fs::canonicalize(source).is_ok_and(|end| !end.starts_with(checkout));
    match fs::read_link(source) {
        Ok(link) if !(source.is_file() && (link.is_absolute() || leads_out())) => {
            symlink(link, copy)
        }
        _ => fs::copy(source, copy).map(drop),
    }
}
