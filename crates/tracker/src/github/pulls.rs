//! A branch's one pull request.

use serde::Deserialize;
use serde_json::json;
use tackroom_core::CommitId;
use tackroom_host::Host;

use super::Repo;
use super::api::{Api, encoded};
use crate::Result;

/// What GitHub answers, among other things, if the branch has a pull request already.
const UNPROCESSABLE: u16 = 422;

#[derive(Debug)]
pub struct Proposal<'a> {
    pub repo: Repo,
    /// Pushed already, at `head`.
    pub branch: &'a str,
    pub head: &'a CommitId,
    pub base: &'a str,
    pub title: &'a str,
    pub body: &'a str,
    pub draft: bool,
}

#[derive(Deserialize)]
struct Pull {
    number: u64,
    state: String,
    html_url: String,
    head: Head,
}

#[derive(Deserialize)]
struct Head {
    sha: CommitId,
}

/// Whether `gh` is there, is logged in, and sees the repository's pull requests.
pub async fn can_propose(host: &Host, repo: &Repo) -> Result<()> {
    let answer = Api::new(host, repo.clone()).send("GET", "pulls?per_page=1", None).await?;
    answer.read::<Vec<Pull>>().map(drop)
}

/// Opens the pull request, or brings the one that the branch has up to date. Returns its address.
pub async fn propose(host: &Host, proposal: &Proposal<'_>) -> Result<String> {
    let api = Api::new(host, proposal.repo.clone());
    if let Some(url) = revise(&api, proposal).await? {
        return Ok(url);
    }
    let Proposal { branch, base, title, body, draft, .. } = proposal;
    let new = json!({ "head": branch, "base": base, "title": title, "body": body, "draft": draft });
    let answer = api.send("POST", "pulls", Some(new)).await?;
    // An earlier request may have been on its way while we looked.
    if answer.status == UNPROCESSABLE
        && let Some(url) = revise(&api, proposal).await?
    {
        return Ok(url);
    }
    Ok(answer.read::<Pull>()?.html_url)
}

/// One that was merged or closed with these very commits has had its answer, and is left alone.
async fn revise(api: &Api, proposal: &Proposal<'_>) -> Result<Option<String>> {
    let head = format!("{}:{}", api.repo.owner, proposal.branch);
    let pulls: Vec<Pull> =
        api.list("pulls", &format!("state=all&head={}&", encoded(&head))).await?;
    let Some(open) = pulls.iter().find(|pull| pull.state == "open") else {
        return Ok(pulls
            .into_iter()
            .find(|it| it.head.sha == *proposal.head)
            .map(|it| it.html_url));
    };
    let (path, body) = (format!("pulls/{}", open.number), json!({ "body": proposal.body }));
    Ok(Some(api.send("PATCH", &path, Some(body)).await?.read::<Pull>()?.html_url))
}
