//! What is asked of any tracker, with patience for one that is busy.

use std::sync::Arc;
use std::time::Duration;

use tackroom_core::{RunId, text};
use tackroom_host::Host;
use tackroom_host::git::Repository;

use crate::command::Script;
use crate::folder::Folder;
use crate::github::{Api, Issues};
use crate::{Issue, Kind, Listing, Outcome, Repo, Result, TrackerError};

/// After a failure that names no time to wait.
const BACKOFF_SECONDS: [u64; 3] = [1, 2, 4];

/// Tells whoever waits why nothing seems to happen.
pub type Herald = Arc<dyn Fn(String) + Send + Sync>;

pub struct Tracker {
    backend: Backend,
    herald: Herald,
}

#[derive(Debug)]
enum Backend {
    GitHub(Box<Issues>),
    Folder(Folder),
    Command(Script),
}

impl std::fmt::Debug for Tracker {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.backend.fmt(f)
    }
}

impl Tracker {
    /// `remote` names the GitHub repository, unless `kind` does.
    pub async fn open(
        kind: &Kind,
        host: &Host,
        checkout: &Repository,
        remote: &str,
        herald: Herald,
    ) -> Result<Self> {
        let backend = match kind.clone() {
            Kind::GitHub { repo, label, maintainers } => {
                let repo = Repo::given_or_behind(repo, checkout, remote).await?;
                let api = Api::new(host, repo).patient(herald.clone());
                Backend::GitHub(Box::new(Issues::new(api, label, maintainers)))
            }
            Kind::Folder(path) => Backend::Folder(Folder::new(checkout.root(), path)),
            Kind::Command(script) => Backend::Command(Script::new(host, checkout.root(), script)),
        };
        Ok(Self { backend, herald })
    }

    /// The id of the issue that a person means by `name`.
    pub fn id(&self, name: &str) -> Result<String> {
        match &self.backend {
            Backend::GitHub(_) => Issues::id(name),
            Backend::Folder(folder) => folder.id(name),
            Backend::Command(_) => Ok(name.to_owned()),
        }
    }

    /// The issues that are marked ready, blocked ones included.
    pub async fn ready(&self) -> Result<Listing> {
        self.patiently(async || match &self.backend {
            Backend::GitHub(issues) => issues.ready().await,
            Backend::Folder(folder) => folder.ready(),
            Backend::Command(script) => script.ready().await,
        })
        .await
    }

    /// Refuses an issue unless a maintainer has marked it ready and nothing blocks it.
    pub async fn read(&self, id: &str) -> Result<Issue> {
        self.patiently(async || match &self.backend {
            Backend::GitHub(issues) => issues.read(id).await,
            Backend::Folder(folder) => folder.read(id),
            Backend::Command(script) => script.read(id).await,
        })
        .await
    }

    /// Takes the issue off the ready list for `run`. Refuses if another run was first.
    pub async fn claim(&self, issue: &Issue, run: &RunId) -> Result<()> {
        self.patiently(async || match &self.backend {
            Backend::GitHub(issues) => issues.claim(issue, run).await,
            Backend::Folder(folder) => folder.claim(&issue.ticket.id, run),
            Backend::Command(script) => script.claim(&issue.ticket.id, run).await,
        })
        .await
    }

    /// Refuses unless the issue that `run` claimed, to do `task`, is still that run's to do.
    pub async fn confirm(&self, id: &str, run: &RunId, task: &str) -> Result<()> {
        self.patiently(async || match &self.backend {
            Backend::GitHub(issues) => issues.confirm(id, run).await,
            Backend::Folder(folder) => folder.confirm(id, run, task),
            Backend::Command(script) => script.claim(id, run).await,
        })
        .await
    }

    /// Whether [`Self::confirm`] can tell a claim that was made from one that never arrived.
    pub fn shows_claims(&self) -> bool {
        !matches!(self.backend, Backend::Command(_))
    }

    /// Whether a person marked the issue ready after `run` had claimed it under `mark`, if the
    /// tracker can tell. It may also be ready because git has put an older file back.
    pub fn is_marked_anew(&self, issue: &Issue, mark: &str, run: &RunId) -> Option<bool> {
        match &self.backend {
            Backend::GitHub(_) => Some(issue.mark != mark),
            Backend::Folder(_) => Some(issue.mark == run.as_str()),
            Backend::Command(_) => None,
        }
    }

    /// The id that the issue has now, if it was renamed since `run` claimed it.
    pub fn renamed(&self, id: &str, run: &RunId) -> Option<String> {
        let Backend::Folder(folder) = &self.backend else { return None };
        folder.claimed_by(id, run).ok().filter(|now| now != id)
    }

    /// Says how a run ended, unless that has been said, and closes an issue whose work has landed.
    pub async fn report(&self, id: &str, outcome: &Outcome) -> Result<()> {
        self.patiently(async || match &self.backend {
            Backend::GitHub(issues) => issues.report(id, outcome).await,
            Backend::Folder(folder) => folder.report(id, outcome),
            Backend::Command(script) => script.report(id, outcome).await,
        })
        .await
    }

    /// The whole operation is repeated, never one request: a write whose answer was lost may have
    /// happened, and only the operation knows how to look.
    async fn patiently<T>(&self, operation: impl AsyncFn() -> Result<T>) -> Result<T> {
        for seconds in BACKOFF_SECONDS {
            match operation().await {
                Err(TrackerError::Unavailable { reason, retry_after: None }) => {
                    let wait = text::count(seconds as usize, "second");
                    (self.herald)(format!("{reason}; trying again in {wait}"));
                    tokio::time::sleep(Duration::from_secs(seconds)).await;
                }
                done => return done,
            }
        }
        operation().await
    }
}
