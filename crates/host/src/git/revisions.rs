//! Finds commits by the names that people give them, and by their place in the history.

use tackroom_core::CommitId;

use super::{GitError, Repository, Result, cli, disk};

const DEFAULT_BRANCHES: [&str; 3] =
    ["refs/remotes/origin/HEAD", "refs/heads/main", "refs/heads/master"];

impl Repository {
    /// The commit that `revision` names, in any of git's notations.
    pub async fn resolve(&self, revision: &str) -> Result<CommitId> {
        // In two steps, because `:/words` would take a suffix for more words.
        if let Some(object) = self.verify(revision).await?
            && let Some(commit) = self.commit_at(&object).await?
        {
            return Ok(commit);
        }
        Err(self.explain_missing(revision.to_owned()).await?)
    }

    /// A clone that CI has made often lacks the local branch, or the history.
    async fn explain_missing(&self, revision: String) -> Result<GitError> {
        Ok(if self.commit_at(&format!("refs/remotes/origin/{revision}")).await?.is_some() {
            GitError::OnlyRemote(revision)
        } else if disk::inspect(&self.common.join("shallow"))?.is_some() {
            GitError::Shallow(revision)
        } else if revision == "HEAD" {
            GitError::NoCommit(self.root().to_owned())
        } else {
            GitError::UnknownRevision(revision)
        })
    }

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

    /// The first line of a commit's message.
    pub async fn subject(&self, commit: &CommitId) -> Result<String> {
        let git = self.git();
        let call = git.call("rev-list -1 --no-commit-header --format=%s --end-of-options");
        call.arg(commit.as_str()).arg("--").text().await
    }

    /// `None` if the two share no history.
    pub async fn merge_base(&self, a: &CommitId, b: &CommitId) -> Result<Option<CommitId>> {
        let git = self.git();
        let call = git.call("merge-base --end-of-options").arg(a.as_str()).arg(b.as_str());
        let answer = call.exiting(&[0, 1]).await?;
        Ok(answer.status.success().then(|| CommitId::new(cli::text(&answer.stdout))))
    }

    /// The tip of `origin/HEAD`, or else of the local `main` or `master`.
    pub async fn default_branch(&self) -> Result<Option<CommitId>> {
        for name in DEFAULT_BRANCHES {
            if let Some(commit) = self.commit_at(name).await? {
                return Ok(Some(commit));
            }
        }
        Ok(None)
    }

    pub(super) async fn commit_at(&self, name: &str) -> Result<Option<CommitId>> {
        Ok(self.verify(&format!("{name}^{{commit}}")).await?.map(CommitId::new))
    }

    async fn verify(&self, name: &str) -> Result<Option<String>> {
        let git = self.git();
        let call = git.call("rev-parse --quiet --verify --end-of-options").arg(name);
        let id = cli::text(&call.exiting(&[0, 1]).await?.stdout);
        // Git answers `^main` and `a..b` too, with more than an id.
        Ok(Some(id).filter(|id| !id.is_empty() && id.bytes().all(|byte| byte.is_ascii_hexdigit())))
    }
}
