//! Finds the user's checkout, and reads and makes its commits.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tackroom_core::{CommitId, TreeId};

use super::cli::{self, Git};
use super::durability::Durability;
use super::settings::{FIXED_SIGNATURE, Settings};
use super::{GitError, Result, disk};
use crate::Host;

/// The user's checkout. Only `apply`, `land` and `init` write to its files.
#[derive(Clone, Debug)]
pub struct Repository {
    pub(super) host: Host,
    root: PathBuf,
    pub(super) git_dir: PathBuf,
    /// What all worktrees share: objects, refs and configuration.
    pub(super) common: PathBuf,
    pub(super) settings: Settings,
    /// The user's repository, if this is one that an eval made and will throw away.
    origin: Option<Arc<Self>>,
}

impl Repository {
    /// The checkout that `dir` is in.
    pub async fn discover(host: &Host, dir: &Path) -> Result<Self> {
        let found = Self::around(host, dir).await?;
        if found.root.to_str().is_none() {
            return Err(GitError::PathNotText(found.root));
        }
        Ok(found)
    }

    /// The same for one that no run starts from, such as a submodule's.
    pub(super) async fn around(host: &Host, dir: &Path) -> Result<Self> {
        let git = Git::searching(host, dir);
        let ask = "rev-parse --path-format=absolute --show-toplevel --git-dir --git-common-dir";
        let answer = git.call(ask).run().await.map_err(|error| match error {
            GitError::Failed { dir, message, .. } => GitError::NotARepository { dir, message },
            other => other,
        })?;
        let lines: Vec<_> = answer.split(|&byte| byte == b'\n').collect();
        let [root, git_dir, common, b""] = lines[..] else {
            return Err(GitError::Unreadable(cli::text(&answer)));
        };
        let [root, git_dir, common] = [root, git_dir, common].map(cli::path);
        let settings = Settings::read(&Git::new(host, &git_dir, &root), host.environment()).await?;
        Ok(Self { host: host.clone(), root, git_dir, common, settings, origin: None })
    }

    /// Makes `dir` a repository on `main`, unless it is one, and commits everything in it.
    pub async fn init(host: &Host, dir: &Path, message: &str) -> Result<Self> {
        if disk::inspect(&dir.join(".git"))?.is_none() {
            disk::make_folder(dir)?;
            Git::searching(host, dir).call("init --initial-branch=main --template=").run().await?;
        }
        let repository = Self::discover(host, dir).await?;
        let git = repository.git();
        git.call("add --all").run().await?;
        git.call("commit --allow-empty --file=-").input(message).run().await?;
        Ok(repository)
    }

    /// Sets a key of this clone's own configuration, or with `None` removes it.
    pub async fn configure(&self, key: &str, value: Option<&Path>) -> Result<()> {
        /// What git exits with when there is no such key to remove.
        const ABSENT: i32 = 5;
        let git = self.git();
        let set = match value {
            Some(value) => {
                git.call("config --local --replace-all").arg(key).arg(value).exiting(&[0])
            }
            None => git.call("config --local --unset-all").arg(key).exiting(&[0, ABSENT]),
        };
        set.await.map(drop)
    }

    #[must_use]
    pub fn with_host(&self, host: &Host) -> Self {
        Self { host: host.clone(), ..self.clone() }
    }

    /// The user's working tree, even if this is an eval's repository.
    pub fn root(&self) -> &Path {
        &self.checkout().root
    }

    pub(super) fn checkout(&self) -> &Self {
        self.origin.as_deref().unwrap_or(self)
    }

    pub(super) fn durability(&self) -> Durability {
        if self.origin.is_some() { Durability::Unflushed } else { Durability::Flushed }
    }

    pub async fn head(&self) -> Result<CommitId> {
        self.commit_at("HEAD").await?.ok_or_else(|| GitError::NoCommit(self.root.clone()))
    }

    pub async fn tree(&self, commit: &CommitId) -> Result<TreeId> {
        let git = self.git();
        let call =
            git.call("rev-parse --verify --end-of-options").arg(format!("{commit}^{{tree}}"));
        Ok(TreeId::new(call.text().await?))
    }

    /// Writes the object and moves no ref.
    pub(super) async fn commit(
        &self,
        tree: &TreeId,
        parent: Option<&CommitId>,
        message: &str,
    ) -> Result<CommitId> {
        self.commit_on(tree, parent.as_slice(), message).await
    }

    pub(super) async fn commit_on(
        &self,
        tree: &TreeId,
        parents: &[&CommitId],
        message: &str,
    ) -> Result<CommitId> {
        let git = self.git();
        let mut call = git.call("commit-tree --no-gpg-sign").arg(tree.as_str());
        for parent in parents {
            call = call.arg("-p").arg(parent.as_str());
        }
        let message = format!("{}\n", message.replace('\0', "").trim_end());
        Ok(CommitId::new(call.input(message).text().await?))
    }

    /// A git folder of our own, with no files.
    pub(super) fn bare(&self, dir: &Path) -> Self {
        Self { root: dir.into(), git_dir: dir.into(), common: dir.into(), ..self.clone() }
    }

    /// A git folder of an eval's. Its commits have a fixed signature, and nothing in it is flushed.
    pub(super) fn disposable(&self, dir: &Path) -> Self {
        let origin = Some(Arc::new(self.checkout().clone()));
        Self { settings: Settings::neutral(), origin, ..self.bare(dir) }
    }

    pub(super) fn git(&self) -> Git {
        self.git_in(&self.git_dir, &self.root)
    }

    pub(super) fn git_in(&self, git_dir: &Path, work_tree: &Path) -> Git {
        let git = Git::new(&self.host, git_dir, work_tree).settings(&self.settings.fallback);
        if self.origin.is_none() {
            return git;
        }
        let git = git.settings(&["core.fsync=none"]);
        FIXED_SIGNATURE.into_iter().fold(git, |git, (name, value)| git.var(name, value))
    }
}
