//! GitHub's issues: which carry the label, and what blocks them.

use serde::Deserialize;
use tackroom_core::{Diagnostic, Ticket};

use super::api::{Api, encoded};
use crate::{Issue, Listing, Ready, Result, TrackerError};

#[derive(Debug)]
pub(crate) struct Issues {
    pub(super) api: Api,
    pub(super) label: String,
    maintainers: Vec<String>,
}

#[derive(Deserialize)]
pub(super) struct Listed {
    pub(super) number: u64,
    pub(super) title: String,
    state: String,
    html_url: String,
    updated_at: String,
    labels: Vec<Label>,
    /// GitHub lists pull requests among its issues.
    pull_request: Option<serde::de::IgnoredAny>,
    issue_dependencies_summary: Option<Dependencies>,
}

#[derive(Deserialize)]
pub(super) struct Label {
    pub(super) name: String,
}

#[derive(Deserialize)]
struct Dependencies {
    /// Only those that are open.
    blocked_by: usize,
}

#[derive(Clone, Deserialize, PartialEq)]
pub(super) struct Account {
    pub(super) login: String,
    #[serde(rename = "type")]
    pub(super) kind: String,
}

#[derive(Deserialize)]
struct Access {
    permission: String,
}

impl Issues {
    pub(crate) fn new(api: Api, label: String, maintainers: Vec<String>) -> Self {
        Self { api, label, maintainers }
    }

    pub(crate) fn id(name: &str) -> Result<String> {
        let number = name.strip_prefix('#').unwrap_or(name).parse::<u32>();
        let error = || Diagnostic::new(format!("`{name}` is not the number of an issue")).into();
        number.map(|number| number.to_string()).map_err(|_| error())
    }

    pub(crate) async fn ready(&self) -> Result<Listing> {
        let query =
            format!("state=open&labels={}&sort=created&direction=asc&", encoded(&self.label));
        let mut listing = Listing::default();
        for issue in self.api.list::<Listed>("issues", &query).await? {
            if issue.pull_request.is_none() {
                let blocked_by = self.blockers(&issue).await?;
                let Listed { number, title, updated_at: stamp, .. } = issue;
                listing.ready.push(Ready { id: number.to_string(), title, blocked_by, stamp });
            }
        }
        Ok(listing)
    }

    pub(crate) async fn read(&self, id: &str) -> Result<Issue> {
        let issue = self.labelled(id).await?;
        TrackerError::unless_free(id, &self.blockers(&issue).await?)?;
        let marking = self.marking(&issue).await?;
        let closes = Some(format!("{}#{id}", self.api.repo));
        Ok(Issue {
            ticket: Ticket { id: id.to_owned(), url: Some(issue.html_url), closes },
            title: marking.title,
            body: marking.body,
            mark: marking.event.to_string(),
        })
    }

    /// The issue as it is now, if it is open and has the label.
    pub(super) async fn labelled(&self, id: &str) -> Result<Listed> {
        let how = || TrackerError::not_ready(id, format!("give it the label `{}`", self.label));
        Some(self.open(id).await?).filter(|issue| self.has_label(issue)).ok_or_else(how)
    }

    pub(super) async fn open(&self, id: &str) -> Result<Listed> {
        let found = self.api.send("GET", &format!("issues/{id}"), None).await?.found::<Listed>()?;
        match found {
            None => Err(TrackerError::refused(id, format!("is not in {}", self.api.repo))),
            Some(it) if it.pull_request.is_some() => {
                Err(TrackerError::refused(id, "is a pull request"))
            }
            Some(it) if it.state != "open" => Err(TrackerError::refused(id, "is closed")),
            Some(it) => Ok(it),
        }
    }

    pub(super) fn has_label(&self, issue: &Listed) -> bool {
        issue.labels.iter().any(|label| self.is_ours(label))
    }

    pub(super) fn is_ours(&self, label: &Label) -> bool {
        label.name.to_lowercase() == self.label.to_lowercase()
    }

    pub(super) async fn is_maintainer(&self, account: &Account) -> Result<bool> {
        if self.maintainers.iter().any(|login| login.eq_ignore_ascii_case(&account.login)) {
            return Ok(true);
        }
        let path = format!("collaborators/{}/permission", encoded(&account.login));
        let access = self.api.send("GET", &path, None).await?.found::<Access>()?;
        // The role `maintain` is reported as `write`.
        Ok(access.is_some_and(|access| ["admin", "write"].contains(&access.permission.as_str())))
    }

    async fn blockers(&self, issue: &Listed) -> Result<Vec<String>> {
        let open = issue.issue_dependencies_summary.as_ref().map_or(0, |it| it.blocked_by);
        if open == 0 {
            return Ok(Vec::new());
        }
        let path = format!("issues/{}/dependencies/blocked_by", issue.number);
        let blockers = self.api.list::<Listed>(&path, "").await?.into_iter();
        let named: Vec<_> =
            blockers.filter(|it| it.state == "open").map(|it| it.number.to_string()).collect();
        Ok(if named.is_empty() { vec!["an issue that cannot be seen".to_owned()] } else { named })
    }
}
