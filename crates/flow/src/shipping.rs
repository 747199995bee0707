//! `deliver` in the settings: where finished work goes, and by which way.

use schemars::JsonSchema;
use serde::Deserialize;
use tackroom_core::yaml::WordOr;
use tackroom_core::{CommitId, Diagnostic, Globs, Span, Spanned};
use tackroom_host::git::{GitError, Repository};
use tackroom_tracker::{Kind, Repo};

const WAYS: [&str; 3] = ["branch", "merge", "pull_request"];

type Text = Spanned<String>;

/// `branch`, `merge` or `pull_request`, or a mapping with one of them under `by`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct DeliverSpec(Spanned<WordOr<Written>>);

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Deliver")]
struct Written {
    /// `branch` (the default), `merge` or `pull_request`.
    by: Option<Text>,
    /// The branch that work goes to. By default, the one that is checked out when a run starts.
    base: Option<Text>,
    /// For pull requests: where to push. `origin` by default.
    remote: Option<Text>,
    /// For pull requests: `OWNER/NAME` or `HOST/OWNER/NAME`. By default, where the remote points.
    repo: Option<Text>,
    /// For pull requests: open them as drafts.
    draft: Option<Spanned<bool>>,
}

#[derive(Clone, Debug)]
pub struct Shipping {
    pub way: Way,
    base: Option<String>,
    pub remote: String,
    /// Our own files in the checkout. Changes to them do not hold a merge up.
    pub spared: Globs,
    /// Is asked whether a run's issue is still to be done, before its work leaves.
    pub tracker: Option<Kind>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Way {
    Branch,
    Merge,
    PullRequest { repo: Option<Repo>, draft: bool },
}

impl Shipping {
    pub fn new(
        spec: Option<&DeliverSpec>,
        spared: Globs,
        tracker: Option<Kind>,
    ) -> Result<Self, Diagnostic> {
        let nothing = Written::default();
        let (by, keys) = match spec.map(|spec| (&spec.0.value, &spec.0.span)) {
            None => (None, &nothing),
            Some((WordOr::Word(word), span)) => (Some((word.as_str(), span)), &nothing),
            Some((WordOr::Map(keys), _)) => {
                (keys.by.as_ref().map(|by| (by.as_str(), &by.span)), keys)
            }
        };
        let remote = keys.remote.as_ref().map(name).transpose()?;
        Ok(Self {
            way: Way::new(by, keys)?,
            base: keys.base.as_ref().map(name).transpose()?,
            remote: remote.unwrap_or_else(|| "origin".to_owned()),
            spared,
            tracker,
        })
    }

    /// The branch that work goes to, for a run that started on `checked_out`.
    pub fn base_branch<'a>(&'a self, checked_out: Option<&'a str>) -> Option<&'a str> {
        self.base.as_deref().or(checked_out)
    }

    /// Where that branch is now: on the remote for pull requests, and otherwise here.
    pub async fn tip(&self, repository: &Repository, branch: &str) -> Result<CommitId, GitError> {
        match self.way {
            Way::Branch | Way::Merge => repository.branch_tip(branch).await,
            Way::PullRequest { .. } => repository.fetch(&self.remote, branch).await,
        }
    }

    /// The base branch and its tip, if work that builds on `base` can go there. It cannot if that
    /// would take other commits along, which no check has seen and which may be private.
    pub async fn destination<'a>(
        &'a self,
        repository: &Repository,
        checked_out: Option<&'a str>,
        base: &CommitId,
    ) -> Result<Result<(&'a str, CommitId), String>, GitError> {
        let Some(branch) = self.base_branch(checked_out) else {
            return Ok(Err("no branch was checked out, and `deliver.base` names none".to_owned()));
        };
        let name = match self.way {
            Way::Branch | Way::Merge => branch.to_owned(),
            Way::PullRequest { .. } => format!("{}/{branch}", self.remote),
        };
        let tip = match self.tip(repository, branch).await {
            Err(GitError::UnknownRevision(_)) => {
                return Ok(Err(format!("there is no branch `{name}`")));
            }
            tip => tip?,
        };
        if repository.descends(&tip, base).await? {
            return Ok(Ok((branch, tip)));
        }
        Ok(Err(format!("`{name}` does not hold {}, which the run builds on", base.short())))
    }
}

impl Way {
    fn new(by: Option<(&str, &Span)>, keys: &Written) -> Result<Self, Diagnostic> {
        let way = match by {
            None | Some(("branch", _)) => Self::Branch,
            Some(("merge", _)) => Self::Merge,
            Some(("pull_request", _)) => {
                let repo = keys.repo.as_ref().map(Repo::parse).transpose()?;
                let draft = keys.draft.as_ref().is_some_and(|draft| draft.value);
                return Ok(Self::PullRequest { repo, draft });
            }
            Some((word, span)) => {
                return Err(span.error(format!("unknown value `{word}`")).suggest(word, WAYS));
            }
        };
        let idle = [
            ("remote", keys.remote.as_ref().map(|it| &it.span)),
            ("repo", keys.repo.as_ref().map(|it| &it.span)),
            ("draft", keys.draft.as_ref().map(|it| &it.span)),
        ];
        let refusal = idle.into_iter().find_map(|(key, span)| {
            Some(span?.key(key).error(format!("`{key}` has no effect without `by: pull_request`")))
        });
        refusal.map_or(Ok(way), Err)
    }
}

/// Of a branch or a remote, and nothing that git would read as an option, a range or a pattern.
fn name(written: &Text) -> Result<String, Diagnostic> {
    let is_odd = |c: char| c.is_whitespace() || c.is_control() || "~^:?*[\\{".contains(c);
    let name = written.as_str();
    if name.is_empty() || name.starts_with('-') || name.contains("..") || name.contains(is_odd) {
        return Err(written.span.error("git allows no such name"));
    }
    Ok(name.to_owned())
}
