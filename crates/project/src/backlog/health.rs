//! What `validate` and `doctor` find out about `tracker`, `deliver` and `notify`. Nothing is written.

use std::sync::Arc;
use std::time::Duration;

use tackroom_core::{Diagnostic, text};
use tackroom_flow::{Flow, Way};
use tackroom_host::Host;
use tackroom_host::git::Repository;
use tackroom_tracker::{Kind, Listing, Repo, Tracker};

use crate::{Error, Health, Item, Project, Result};

/// Nobody runs `doctor` to sit out a rate limit.
const PATIENCE: Duration = Duration::from_secs(30);

impl Project {
    /// What can be seen without a network or a command. `flows` are all that the project has.
    pub(crate) fn backlog_warnings(&self, flows: &[Flow]) -> Vec<Diagnostic> {
        let mut warnings = match &self.tracker {
            Some(Kind::Folder(path)) => tackroom_tracker::faults_in(&self.root, path),
            _ => Vec::new(),
        };
        if self.rig.shipping.way != Way::Branch && !flows.iter().any(Flow::delivers) {
            let idle = Diagnostic::new("`deliver` is set, but no flow has that step");
            warnings.push(idle.help("end a flow with `- uses: sync` and `- uses: deliver`"));
        }
        warnings.extend(flows.iter().flat_map(Flow::late_writers));
        warnings.into_iter().map(Diagnostic::as_warning).collect()
    }

    /// One item for each of the three settings that is in use.
    pub(crate) async fn backlog_health(&self, host: &Host, repository: &Repository) -> Vec<Item> {
        let mut items = Vec::new();
        if let Some(kind) = &self.tracker {
            let listed = promptly(self.listing(kind, host, repository)).await;
            let summary = listed.as_ref().map(|Listing { ready, .. }| {
                let blocked = ready.iter().filter(|issue| !issue.blocked_by.is_empty()).count();
                format!("{} ready, {blocked} of them blocked", text::count(ready.len(), "issue"))
            });
            items.push(Item::new("tracker", summary, Health::Problem));
            let faults = listed.into_iter().flat_map(|listing| listing.faults);
            items.extend(faults.map(|fault| Item::new("tracker", Err(fault), Health::Note)));
        }
        if self.rig.shipping.way != Way::Branch {
            let route = promptly(self.route(host, repository)).await;
            items.push(Item::new("deliver", route, Health::Problem));
        }
        if let Some(notify) = &self.notify {
            items.push(Item::new("notify", promptly(notify.probe(host)).await, Health::Problem));
        }
        items
    }

    async fn listing(&self, kind: &Kind, host: &Host, repository: &Repository) -> Result<Listing> {
        let remote = &self.rig.shipping.remote;
        Ok(Tracker::open(kind, host, repository, remote, Arc::new(drop)).await?.ready().await?)
    }

    async fn route(&self, host: &Host, repository: &Repository) -> Result<String> {
        let (shipping, checked_out) = (&self.rig.shipping, repository.current_branch().await?);
        let branch = shipping.base_branch(checked_out.as_deref()).ok_or_else(|| {
            Error::invalid("no branch is checked out, and `deliver.base` names none")
        })?;
        shipping.tip(repository, branch).await?;
        let Way::PullRequest { repo, .. } = &shipping.way else {
            return Ok(match repository.occupation(branch, &shipping.spared).await? {
                Some(why) => format!("merges into {branch}, but not while {why}"),
                None => format!("merges into {branch}"),
            });
        };
        let repo = Repo::given_or_behind(repo.clone(), repository, &shipping.remote).await?;
        tackroom_tracker::can_propose(host, &repo).await?;
        Ok(format!(
            "pushes to {}, and opens pull requests into {branch} of {repo}",
            shipping.remote
        ))
    }
}

async fn promptly<T>(work: impl Future<Output = Result<T>>) -> Result<T> {
    let silence = || Error::Unusable(format!("no answer in {} seconds", PATIENCE.as_secs()));
    tokio::time::timeout(PATIENCE, work).await.map_err(|_| silence()).flatten()
}
