//! Merges commits in memory.

use std::path::PathBuf;

use tackroom_core::{CommitId, TreeId};

use super::cli::{self, Git};
use super::{GitError, Repository, Result};

/// As far as git can merge by itself. Files in conflict hold its markers.
#[derive(Clone, Debug)]
pub struct Merge {
    pub tree: TreeId,
    pub conflicts: Vec<PathBuf>,
    /// What git says of each conflict.
    pub account: String,
}

impl Repository {
    /// Touches no file and moves no ref.
    pub async fn merge_commits(&self, ours: &CommitId, theirs: &CommitId) -> Result<Merge> {
        Merge::of(&self.git(), ours, theirs).await
    }
}

impl Merge {
    pub(super) async fn of(git: &Git, ours: &CommitId, theirs: &CommitId) -> Result<Self> {
        let call = git.call("merge-tree --write-tree -z --name-only --messages");
        let outcome = call.arg(ours.as_str()).arg(theirs.as_str()).exiting(&[0, 1]).await?;
        // The tree, the paths in conflict, an empty field, and then messages.
        let mut fields = outcome.stdout.split(|&byte| byte == 0);
        let tree = fields.next().filter(|tree| !tree.is_empty());
        let tree = tree.ok_or_else(|| GitError::Unreadable(cli::text(&outcome.stderr)))?;
        let conflicts =
            fields.by_ref().take_while(|path| !path.is_empty()).map(cli::path).collect();
        // Each message is a count, that many paths, a kind and a sentence.
        let mut account = Vec::new();
        while let Some(paths) = fields.next().and_then(|count| cli::text(count).parse().ok()) {
            let (kind, sentence) = (fields.nth(paths), fields.next());
            if kind.is_some_and(|kind| kind.starts_with(b"CONFLICT")) {
                account.extend(sentence.map(cli::text));
            }
        }
        if account.is_empty() && !outcome.status.success() {
            account.push("CONFLICT: git could not merge the two by itself".to_owned());
        }
        Ok(Self { tree: TreeId::new(cli::text(tree)), conflicts, account: account.join("\n") })
    }
}
