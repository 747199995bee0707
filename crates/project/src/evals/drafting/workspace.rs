//! Gives a draft the files that it starts from: a commit that every clone has, and a patch.

use serde_json::json;
use tackroom_core::{CommitId, Diagnostic, Globs, TreeId, text};
use tackroom_eval::promote::Draft;
use tackroom_host::git::{Graft, Repository, Shot};

use super::Drafter;
use crate::Result;

/// Of the list of files in a warning.
const MAX_LIST_BYTES: usize = 2000;

impl Drafter<'_> {
    /// Starts the case from the files of `base`.
    pub(in crate::evals) async fn pin_commit(
        &self,
        draft: &mut Draft,
        base: &CommitId,
        copy: &Globs,
        is_published: bool,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<()> {
        let (from, to) = (self.pin(draft, base, warnings).await?, self.checkout.tree(base).await?);
        draft.patch(
            self.cutter(self.nursery.repository(), copy, is_published).patch(&from, &to).await?,
        );
        Ok(())
    }

    /// Starts the case from a snapshot of the checkout, which `mirror` holds.
    pub(in crate::evals) async fn pin_snapshot(
        &self,
        draft: &mut Draft,
        mirror: &Repository,
        shot: &Shot,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<()> {
        let from = match &shot.head {
            Some(head) => self.pin(draft, head, warnings).await?,
            None => self.nursery.empty_tree().await?,
        };
        let cutter = self.cutter(mirror, &self.project.copy, true);
        let committed = match &shot.head {
            Some(head) => mirror.tree(head).await?,
            None => from.clone(),
        };
        // A trial gets today's `copy` files by itself.
        let untracked = cutter.new_files(&committed, &shot.tree).await?.into_iter();
        let (copied, held): (Vec<_>, Vec<_>) = untracked.partition(|it| cutter.copy.matches(it));
        let tree = match copied.is_empty() {
            true => shot.tree.clone(),
            false => {
                let removals = copied.into_iter().map(|path| (path, Graft::Remove)).collect();
                mirror.graft(&shot.tree, removals, &self.dir.0).await?
            }
        };
        draft.patch(cutter.patch(&from, &tree).await?);
        if !held.is_empty() {
            let names = Vec::from_iter(held.iter().map(|path| path.to_string_lossy())).join(", ");
            let holds = format!(
                "the patch holds {} that had not been committed: {}",
                text::count(held.len(), "file"),
                text::clip(&names, MAX_LIST_BYTES)
            );
            let help = "see that nothing in them is private; `copy` keeps a file out of the patch";
            warnings.push(Diagnostic::new(holds).help(help).as_warning());
        }
        Ok(())
    }

    /// Gives the workspace a commit below `base` that every clone has, and returns its tree.
    async fn pin(
        &self,
        draft: &mut Draft,
        base: &CommitId,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<TreeId> {
        let commit = match self.checkout.default_branch().await? {
            Some(default) => self.checkout.merge_base(base, &default).await?.unwrap_or(default),
            None => {
                let none = "there is no default branch, so the case needs a commit of this one";
                let help = "`git remote set-head origin --auto` tells git which branch that is";
                warnings.push(Diagnostic::new(none).help(help).as_warning());
                let head = self.checkout.head().await?;
                self.checkout.merge_base(base, &head).await?.unwrap_or(head)
            }
        };
        draft.set("workspace", json!({ "commit": commit }));
        Ok(self.checkout.tree(&commit).await?)
    }
}
