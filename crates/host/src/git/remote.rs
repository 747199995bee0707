//! The only calls that leave the machine. They run as the user's own would, hooks included, since a
//! `pre-push` hook is where Git LFS uploads and where a scan for secrets says no.

use std::ffi::{OsStr, OsString};
use std::time::Duration;

use tackroom_core::CommitId;

use super::{GitError, Repository, Result};

const TIMEOUT: Duration = Duration::from_secs(1800);

impl Repository {
    /// As it is written, before any `insteadOf`.
    pub async fn remote_url(&self, remote: &str) -> Result<Option<String>> {
        let git = self.git();
        let url =
            git.call("config --get").arg(format!("remote.{remote}.url")).exiting(&[0, 1]).await?;
        Ok(url.status.success().then(|| super::cli::text(&url.stdout)))
    }

    /// The tip of a branch on `remote`, with its history. No ref moves, so runs can do this at once.
    pub async fn fetch(&self, remote: &str, branch: &str) -> Result<CommitId> {
        let name = format!("refs/heads/{branch}");
        let listing = self.reach("ls-remote", [remote, &name]).await?;
        let tip = listing.lines().find_map(|line| line.strip_suffix(&name)?.strip_suffix('\t'));
        let tip = tip.ok_or_else(|| GitError::UnknownRevision(format!("{remote}/{branch}")))?;
        if self.commit_at(tip).await?.is_none() {
            let fetch = "fetch --quiet --no-tags --no-write-fetch-head --no-recurse-submodules \
                         --no-auto-maintenance --refmap=";
            self.reach(fetch, [remote, &name]).await?;
        }
        self.resolve(tip).await
    }

    /// Sends one commit to one branch, and never by force.
    pub async fn push(&self, remote: &str, commit: &CommitId, branch: &str) -> Result<()> {
        let push = "push --quiet --no-follow-tags --recurse-submodules=no";
        self.reach(push, [remote, &format!("{commit}:refs/heads/{branch}")]).await.map(drop)
    }

    async fn reach(&self, subcommand: &'static str, operands: [&str; 2]) -> Result<String> {
        self.reach_with(subcommand, &operands, &[]).await
    }

    pub(super) async fn reach_with(
        &self,
        subcommand: &'static str,
        operands: &[impl AsRef<OsStr>],
        variables: &[(&str, OsString)],
    ) -> Result<String> {
        let dir = self.git().dir().to_owned();
        let git = self.host.command("git").args(subcommand.split(' ')).arg("--").args(operands);
        let git = variables.iter().fold(git, |git, (name, value)| git.env(name, value));
        let git = git.current_dir(&dir).env("GIT_TERMINAL_PROMPT", "0").timeout(TIMEOUT);
        let ran = git.output().await.map_err(GitError::Start)?;
        if ran.exit.success() {
            return Ok(ran.stdout);
        }
        let command = subcommand.split(' ').next().unwrap_or_default().to_owned();
        Err(GitError::Failed {
            command,
            dir,
            message: format!("{} ({})", ran.log.trim(), ran.exit),
        })
    }
}
