//! Which repository on which GitHub is meant.

use std::fmt;

use tackroom_core::{Diagnostic, Spanned};
use tackroom_host::git::Repository;

use crate::{Result, TrackerError};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repo {
    /// By default, the one that `gh` is logged in to.
    pub(super) host: Option<String>,
    pub(super) owner: String,
    pub(super) name: String,
}

impl Repo {
    pub fn parse(written: &Spanned<String>) -> Result<Self, Diagnostic> {
        let repo = match written.split('/').collect::<Vec<_>>()[..] {
            [owner, name] => Self::new(None, owner, name),
            [host, owner, name] => Self::new(Some(host), owner, name),
            _ => None,
        };
        repo.ok_or_else(|| written.span.error("write this as OWNER/NAME or HOST/OWNER/NAME"))
    }

    /// `given`, or else where the checkout's `remote` points.
    pub async fn given_or_behind(
        given: Option<Self>,
        checkout: &Repository,
        remote: &str,
    ) -> Result<Self> {
        if let Some(given) = given {
            return Ok(given);
        }
        let url = checkout.remote_url(remote).await;
        let url = url.map_err(|error| TrackerError::Failed(error.to_string()))?;
        // The address is not quoted, since it may hold a token.
        url.as_deref().and_then(Self::at).ok_or_else(|| {
            TrackerError::Failed(format!(
                "the remote `{remote}` is missing or names no repository on GitHub; \
                 give `repo: OWNER/NAME` in the settings"
            ))
        })
    }

    /// From an address in either of git's forms: `SCHEME://HOST/PATH` or `HOST:PATH`.
    fn at(url: &str) -> Option<Self> {
        let (authority, path) = match url.split_once("://") {
            Some((_, rest)) => rest.split_once('/')?,
            None => url.split_once(':')?,
        };
        let host = authority.rsplit('@').next()?.split(':').next()?;
        let (owner, name) = path.trim_matches('/').split_once('/')?;
        // GitHub's own address for SSH over the HTTPS port.
        let host = if host == "ssh.github.com" { "github.com" } else { host };
        Self::new(Some(host), owner, name.strip_suffix(".git").unwrap_or(name))
    }

    fn new(host: Option<&str>, owner: &str, name: &str) -> Option<Self> {
        let is_name = |part: &str| {
            !["", ".", ".."].contains(&part)
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let is_whole = host.into_iter().chain([owner, name]).all(is_name);
        let host = host.map(str::to_owned);
        is_whole.then(|| Self { host, owner: owner.to_owned(), name: name.to_owned() })
    }
}

impl fmt::Display for Repo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.owner, self.name)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_names_its_repository_in_any_of_gits_forms() {
        for url in [
            "https://github.com/acme/shop",
            "https://me:token@github.com/acme/shop.git/",
            "git@github.com:acme/shop.git",
            "ssh://git@ssh.github.com:443/acme/shop.git",
        ] {
            assert_eq!(Repo::at(url), Repo::new(Some("github.com"), "acme", "shop"), "{url}");
        }
        for url in ["/srv/acme/shop.git", "../shop", "file:///acme/shop", "https://h/a/b/c"] {
            assert_eq!(Repo::at(url), None, "{url}");
        }
    }
}
