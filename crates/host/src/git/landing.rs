//! Moves a branch of the user's to a merge without disturbing their work.

use std::path::Path;

use tackroom_core::{CommitId, Globs, text};

use super::{GitError, Repository, Result, cli, disk};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Landing {
    Landed(CommitId),
    /// The branch is no longer where it was expected.
    Moved,
    /// A person is at work on the branch, as this says. Nothing was changed.
    Occupied(String),
}

impl Repository {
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
        Self::around(&self.host, &dir).await.map(Some)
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
