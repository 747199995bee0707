//! Turns the names that people give to commits into their ids.

use tackroom_core::CommitId;

use super::{GitError, Repository, Result, cli};

const DEFAULT_BRANCHES: [&str; 3] =
    ["refs/remotes/origin/HEAD", "refs/heads/main", "refs/heads/master"];

impl Repository {
    /// The commit that `revision` names, in any of git's notations.
    pub async fn resolve(&self, revision: &str) -> Result<CommitId> {
        let unknown = || GitError::UnknownRevision(revision.to_owned());
        // In two steps, because `:/words` would take a suffix for more words.
        let object = self.verify(revision).await?.ok_or_else(unknown)?;
        self.commit_at(&object).await?.ok_or_else(unknown)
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
