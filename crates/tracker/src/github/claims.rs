//! Claims and outcomes, as comments. Their order on GitHub settles a race between two machines.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use tackroom_core::RunId;

use super::api::encoded;
use super::issues::{Account, Issues};
use crate::{Issue, Outcome, Result, TrackerError};

const CLAIM: &str = "<!-- tackroom claim ";

#[derive(Deserialize)]
struct Comment {
    id: u64,
    body: String,
    user: Option<Account>,
}

impl Comment {
    /// The marking that it claims, and for which run.
    fn claim(&self) -> Option<(&str, &str)> {
        self.body.strip_prefix(CLAIM)?.split_once(" -->")?.0.split_once(' ')
    }

    fn is_claim_of(&self, run: &RunId) -> bool {
        self.claim().is_some_and(|(_, by)| by == run.as_str())
    }
}

impl Issues {
    pub(crate) async fn claim(&self, issue: &Issue, run: &RunId) -> Result<()> {
        let id = &issue.ticket.id;
        let mut comments = self.comments(id).await?;
        if !comments.iter().any(|comment| comment.is_claim_of(run)) {
            self.labelled(id).await?;
            self.unless_taken(id, &comments, |mark| mark == issue.mark).await?;
            let text =
                format!("{CLAIM}{} {run} -->\ntackroom is on this, in run `{run}`.", issue.mark);
            let posted = self.comment(id, text).await?;
            comments = self.comments(id).await?;
            comments.push(posted);
        }
        let at = comments.iter().position(|comment| comment.is_claim_of(run)).unwrap_or_default();
        let taken = self.unless_taken(id, &comments[..at], |mark| mark == issue.mark).await;
        let path = match &taken {
            Ok(()) => format!("issues/{id}/labels/{}", encoded(&self.label)),
            Err(TrackerError::Refused(_)) => format!("issues/comments/{}", comments[at].id),
            Err(_) => return taken,
        };
        self.api.send("DELETE", &path, None).await?.found::<IgnoredAny>()?;
        taken
    }

    pub(crate) async fn confirm(&self, id: &str, run: &RunId) -> Result<()> {
        if self.has_label(&self.open(id).await?) {
            return Err(TrackerError::refused(id, "is marked ready again"));
        }
        let comments = self.comments(id).await?;
        let at = comments.iter().position(|comment| comment.is_claim_of(run));
        let at =
            at.ok_or_else(|| TrackerError::refused(id, format!("has no claim of run {run}")))?;
        // A later claim of the same marking is one that lost the race.
        let ours = comments[at].claim().map(|(mark, _)| mark);
        self.unless_taken(id, &comments[at..], |mark| Some(mark) != ours).await
    }

    /// Anyone can write a comment that looks like a claim, so its author must be a maintainer or an
    /// app that one installed.
    async fn unless_taken(
        &self,
        id: &str,
        comments: &[Comment],
        counts: impl Fn(&str) -> bool,
    ) -> Result<()> {
        for comment in comments {
            if let (Some((mark, run)), Some(author)) = (comment.claim(), &comment.user)
                && counts(mark)
                && (author.kind == "Bot" || self.is_maintainer(author).await?)
            {
                let why = format!("was claimed by run {run}");
                return Err(TrackerError::refused(id, why));
            }
        }
        Ok(())
    }

    pub(crate) async fn report(&self, id: &str, outcome: &Outcome) -> Result<()> {
        let comments = self.comments(id).await?;
        if comments.iter().any(|comment| comment.body.starts_with(&outcome.marker())) {
            return Ok(());
        }
        // First, since the comment is the sign that all is done.
        if outcome.landed {
            let closed = json!({ "state": "closed", "state_reason": "completed" });
            self.api
                .send("PATCH", &format!("issues/{id}"), Some(closed))
                .await?
                .read::<IgnoredAny>()?;
        }
        self.comment(id, format!("{}\n{}", outcome.marker(), outcome.text)).await.map(drop)
    }

    async fn comments(&self, id: &str) -> Result<Vec<Comment>> {
        self.api.list(&format!("issues/{id}/comments"), "").await
    }

    async fn comment(&self, id: &str, body: String) -> Result<Comment> {
        let path = format!("issues/{id}/comments");
        self.api.send("POST", &path, Some(json!({ "body": body }))).await?.read()
    }
}
