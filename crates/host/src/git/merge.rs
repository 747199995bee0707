//! Merges of commits, and moving a branch of the user's to one without disturbing their work.

use std::path::{Path, PathBuf};

use tackroom_core::{CommitId, Globs, TreeId, text};

use super::{GitError, Repository, Result, cli, disk};

/// As far as git can merge by itself. Files in conflict hold its markers.
#[derive(Clone, Debug)]
pub struct Merge {
    pub tree: TreeId,
    pub conflicts: Vec<PathBuf>,
    /// What git says of each conflict.
    pub account: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Landing {
    Landed(CommitId),
    /// The branch is no longer where it was expected.
    Moved,
    /// A person is at work on the branch, as this says. Nothing was changed.
    Occupied(String),
}

impl Repository {
    /// `None` if HEAD is detached.
    pub async fn current_branch(&self) -> Result<Option<String>> {
        let head = self.git().call("symbolic-ref --quiet HEAD").exiting(&[0, 1]).await?;
        Ok(cli::text(&head.stdout).strip_prefix("refs/heads/").map(str::to_owned))
    }

    pub async fn branch_tip(&self, branch: &str) -> Result<CommitId> {
        let tip = self.commit_at(&format!("refs/heads/{branch}")).await?;
        tip.ok_or_else(|| GitError::UnknownRevision(branch.to_owned()))
    }

    /// Whether `earlier` is `commit` or in its history.
    pub async fn descends(&self, commit: &CommitId, earlier: &CommitId) -> Result<bool> {
        if commit == earlier {
            return Ok(true);
        }
        let git = self.git();
        let call = git.call("merge-base --is-ancestor").arg(earlier.as_str()).arg(commit.as_str());
        Ok(call.exiting(&[0, 1]).await?.status.success())
    }

    /// The commit by which `work` came into the history of `tip`, if it has.
    pub async fn arrival(&self, tip: &CommitId, work: &CommitId) -> Result<Option<CommitId>> {
        if !self.descends(tip, work).await? {
            return Ok(None);
        }
        let git = self.git();
        let call = git.call("rev-list --ancestry-path --topo-order").arg(format!("{work}..{tip}"));
        let later = call.text().await?;
        Ok(Some(later.lines().next_back().map_or_else(|| work.clone(), CommitId::new)))
    }

    /// Touches no file and moves no ref.
    pub async fn merge_commits(&self, ours: &CommitId, theirs: &CommitId) -> Result<Merge> {
        let git = self.git();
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
        Ok(Merge { tree: TreeId::new(cli::text(tree)), conflicts, account: account.join("\n") })
    }

    /// Adds one merge commit with exactly the files of `work` to `branch`, which must be at `tip`.
    /// Where the branch is checked out its files follow, unless [`Self::occupation`] finds any.
    pub async fn land(
        &self,
        branch: &str,
        (tip, work): (&CommitId, &CommitId),
        message: &str,
        spared: &Globs,
    ) -> Result<Landing> {
        if let Some(why) = self.occupation(branch, spared).await? {
            return Ok(Landing::Occupied(why));
        }
        let merge = self.commit_on(&self.tree(work).await?, &[tip, work], message).await?;
        // One process in either case, which goes on to its end even if ours is killed.
        let moved = match self.checkout_of(branch).await? {
            Some(checkout) => {
                let git = checkout.git().var("GIT_REFLOG_ACTION", "tackroom");
                let forward =
                    "merge --quiet --ff-only --no-squash --no-autostash --no-overwrite-ignore";
                git.call(forward).arg(merge.as_str()).run().await
            }
            None => {
                let git = self.git();
                let call = git.call("update-ref -m tackroom").arg(format!("refs/heads/{branch}"));
                call.arg(merge.as_str()).arg(tip.as_str()).run().await
            }
        };
        match moved {
            Ok(_) => Ok(Landing::Landed(merge)),
            Err(GitError::Failed { .. }) if self.branch_tip(branch).await? != *tip => {
                Ok(Landing::Moved)
            }
            Err(GitError::Failed { dir, message, .. }) => Ok(Landing::Occupied(format!(
                "git will not merge in {}\n\n{message}",
                dir.display()
            ))),
            Err(other) => Err(other),
        }
    }

    /// What shows that a person is at work on `branch`: a rebase, or changes to tracked files that
    /// are not `spared`.
    pub async fn occupation(&self, branch: &str, spared: &Globs) -> Result<Option<String>> {
        if self.is_being_rebased(branch)? {
            return Ok(Some(format!("`{branch}` is being rebased")));
        }
        let Some(checkout) = self.checkout_of(branch).await? else { return Ok(None) };
        let mut changed = checkout.status("--ignored=no").await?;
        changed.retain(|line| line.code != *b"??" && !spared.matches(&line.path));
        Ok(changed.first().map(|first| {
            let (dir, count) = (checkout.root().display(), text::count(changed.len(), "file"));
            format!("{dir} has uncommitted changes to {count}, first {}", first.path.display())
        }))
    }

    async fn checkout_of(&self, branch: &str) -> Result<Option<Self>> {
        let git = self.git();
        let call = git.call("for-each-ref --format=%(worktreepath) --count=1");
        let answer = call.arg(format!("refs/heads/{branch}")).run().await?;
        let dir = cli::path(answer.strip_suffix(b"\n").unwrap_or_default());
        if !dir.join(".git").exists() || dir == Path::new("") {
            // A submodule's checkout is listed under its git folder.
            let is_here = self.current_branch().await?.is_some_and(|here| here == branch);
            return Ok(is_here.then(|| self.clone()));
        }
        if dir == self.root() {
            return Ok(Some(self.clone()));
        }
        Self::discover(&self.host, &dir).await.map(Some)
    }

    /// A rebase detaches HEAD, and at its end or abort sets the branch, whatever happened meanwhile.
    fn is_being_rebased(&self, branch: &str) -> Result<bool> {
        let linked = std::fs::read_dir(self.common.join("worktrees")).into_iter().flatten();
        for git_dir in linked.flatten().map(|entry| entry.path()).chain([self.common.clone()]) {
            for file in ["rebase-merge/head-name", "rebase-apply/head-name"] {
                let name = disk::read(&git_dir.join(file))?.unwrap_or_default();
                if cli::text(&name).strip_prefix("refs/heads/") == Some(branch) {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}
