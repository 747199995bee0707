//! The patches that carry a run's files into a case.

pub(super) mod assigned;

use std::path::{Path, PathBuf};

use tackroom_core::{Diagnostic, Globs, Redactor, TreeId};
use tackroom_host::git::{Change, DiffStyle, Graft, Mode, Repository};

use self::assigned::assigned_secrets;
use crate::Result;
use crate::harness::is_beside_harness;

/// A patch is committed, and read in reviews.
const MAX_BYTES: usize = 8 << 20;

pub(super) struct Cutter<'a> {
    /// One whose new objects do not go into the user's.
    pub(super) repository: &'a Repository,
    pub(super) scratch: &'a Path,
    pub(super) harness: &'a Globs,
    pub(super) copy: &'a Globs,
    pub(super) redactor: &'a Redactor,
    /// False for a patch that never leaves the state folder, and so may hold anything.
    pub(super) is_published: bool,
}

impl Cutter<'_> {
    /// What turns `from` into `to`, less the harness and the suites, which a trial replaces.
    pub(super) async fn patch(&self, from: &TreeId, to: &TreeId) -> Result<Vec<u8>> {
        let changes = self.changes(from, to).await?;
        let patch = self.diff(from, &changes).await?;
        if !self.is_published {
            return Ok(patch);
        }
        if patch.len() > MAX_BYTES {
            let error = Diagnostic::new(format!(
                "the case would need a patch of {} MiB, and the limit is {}",
                patch.len().div_ceil(1 << 20),
                MAX_BYTES >> 20
            ));
            return Err(error
                .help("merge what the work started from into the default branch")
                .into());
        }
        self.refuse_secrets(from, &changes).await?;
        Ok(patch)
    }

    /// The files that a patch from `from` to `to` would make.
    pub(super) async fn new_files(&self, from: &TreeId, to: &TreeId) -> Result<Vec<PathBuf>> {
        let changes = self.changes(from, to).await?.into_iter();
        Ok(changes.filter(|change| change.before.is_none()).map(|change| change.path).collect())
    }

    async fn changes(&self, from: &TreeId, to: &TreeId) -> Result<Vec<Change>> {
        let mut changes = self.repository.changes(from, to).await?;
        changes.retain(|change| {
            !self.harness.matches(&change.path) && !is_beside_harness(&change.path)
        });
        Ok(changes)
    }

    async fn diff(&self, from: &TreeId, changes: &[Change]) -> Result<Vec<u8>> {
        if changes.is_empty() {
            return Ok(Vec::new());
        }
        let edits = changes.iter().map(|change| {
            (change.path.clone(), change.after.clone().map_or(Graft::Remove, Graft::Entry))
        });
        let to = self.repository.graft(from, edits.collect(), self.scratch).await?;
        Ok(self.repository.diff(from, &to, DiffStyle::Binary).await?)
    }

    /// A patch cannot be redacted, since it would then make other files or not apply.
    async fn refuse_secrets(&self, from: &TreeId, changes: &[Change]) -> Result<()> {
        let refusal = |path: &Path, why: &str| {
            Diagnostic::new(format!("the case's patch would hold {}, {why}", path.display())).help(
                "nothing was written; promote work that started without it. An untracked file of \
                 a captured turn is left out once `copy` names it",
            )
        };
        if let Some(change) = changes.iter().find(|change| self.copy.matches(&change.path)) {
            return Err(refusal(&change.path, "which is one of the `copy` files").into());
        }
        let sides = changes.iter().flat_map(|change| {
            let sides = [&change.before, &change.after].into_iter().flatten();
            sides.filter(|entry| entry.mode != Mode::Submodule).map(move |entry| (change, entry))
        });
        let (owners, entries): (Vec<_>, Vec<_>) = sides.unzip();
        let contents = self.repository.blobs(&entries).await?;
        let has_secret = |bytes: &[u8]| self.redactor.finds_secret(&String::from_utf8_lossy(bytes));
        let mut committed = (None, Vec::new());
        for ((change, entry), content) in owners.into_iter().zip(entries).zip(contents) {
            // What the old side sets is committed, and is no news to whoever reads the patch.
            let is_new_side = change.after.as_ref().is_some_and(|after| after.id == entry.id);
            let mut assigned = assigned_secrets(&change.path, &content);
            if !is_new_side {
                committed = (Some(&change.path), std::mem::take(&mut assigned));
            }
            assigned.retain(|it| committed.0 != Some(&change.path) || !committed.1.contains(it));
            if !assigned.is_empty() {
                return Err(refusal(&change.path, "which sets a password or a key").into());
            }
            if !has_secret(&content) {
                continue;
            }
            // A secret that was there before, far from any changed line, is not in the patch.
            let shown = self.diff(from, std::slice::from_ref(change)).await?;
            let lines = shown.split_inclusive(|&byte| byte == b'\n');
            let is_encoded = lines.clone().any(|line| line == b"GIT binary patch\n");
            let unmarked: Vec<_> = lines.flat_map(|line| &line[1..]).copied().collect();
            if is_encoded || has_secret(&unmarked) {
                return Err(refusal(&change.path, "which has a secret in it").into());
            }
        }
        Ok(())
    }
}
