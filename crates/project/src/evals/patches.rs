//! The patches that carry a run's files into a case, and the commit that they apply to.

use std::path::Path;

use tackroom_core::{CommitId, Diagnostic, Globs, Redactor, TreeId};
use tackroom_host::git::{Change, DiffStyle, Graft, Mode, Repository};

use crate::Result;
use crate::harness::is_measure;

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

/// The newest ancestor of `commit` that every clone has, if there is a default branch to say so.
pub(super) async fn anchor(checkout: &Repository, commit: &CommitId) -> Result<Option<CommitId>> {
    let Some(default) = checkout.default_branch().await? else { return Ok(None) };
    Ok(Some(checkout.merge_base(commit, &default).await?.unwrap_or(default)))
}

impl Cutter<'_> {
    /// What turns `from` into `to`, less the harness and the suites, which a trial replaces.
    pub(super) async fn patch(&self, from: &TreeId, to: &TreeId) -> Result<Vec<u8>> {
        let mut changes = self.repository.changes(from, to).await?;
        changes.retain(|change| !self.harness.matches(&change.path) && !is_measure(&change.path));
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
            Diagnostic::new(format!("the case's patch would hold {}, {why}", path.display()))
                .help("nothing was written; promote work that started without it")
        };
        if let Some(change) = changes.iter().find(|change| self.copy.matches(&change.path)) {
            return Err(refusal(&change.path, "which is one of the `copy` files").into());
        }
        let has_secret = |bytes: &[u8]| self.redactor.finds_secret(&String::from_utf8_lossy(bytes));
        let sides = changes.iter().flat_map(|change| {
            let sides = [&change.before, &change.after].into_iter().flatten();
            sides.filter(|entry| entry.mode != Mode::Submodule).map(move |entry| (change, entry))
        });
        let (owners, entries): (Vec<_>, Vec<_>) = sides.unzip();
        for (change, content) in owners.into_iter().zip(self.repository.blobs(&entries).await?) {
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
