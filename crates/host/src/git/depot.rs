//! Refs of our own on a remote, through which machines hand each other trees and commits.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tackroom_core::{CommitId, TreeId};

use super::cli::{self, Git};
use super::error::cannot;
use super::index::SHA256_HEX;
use super::workspace::borrower::borrow_objects;
use super::{Entry, Mode, Repository, Result, disk};
use crate::Host;

/// Outside `refs/heads`, so that no clone fetches them and no branch is ever moved.
const ROOT: &str = "refs/tackroom/cluster";

/// The refs under one name. Each writer has a shelf of its own there, so none can undo another's.
#[derive(Clone, Debug)]
pub struct Depot {
    repository: Repository,
    /// A remote's name, or a URL.
    remote: String,
    folder: String,
}

impl Depot {
    pub fn new(repository: &Repository, remote: &str, name: &str) -> Self {
        let (repository, remote) = (repository.clone(), remote.to_owned());
        Self { repository, remote, folder: format!("{ROOT}/{name}") }
    }

    pub fn folder(&self) -> &str {
        &self.folder
    }

    /// Puts a commit on `shelf` that keeps `trees` and `commits` alive, and gives its id. `maker`
    /// has all of them, and borrows from our repository if it is another.
    pub async fn put(
        &self,
        shelf: &str,
        maker: &Repository,
        (trees, commits): (&[TreeId], &[CommitId]),
    ) -> Result<CommitId> {
        let listing: String =
            trees.iter().map(|tree| format!("040000 tree {tree}\t{tree}\n")).collect();
        let all = TreeId::new(maker.git().call("mktree").input(listing).text().await?);
        let parcel =
            maker.commit_on(&all, &Vec::from_iter(commits), "For tackroom's workers").await?;

        let objects = OsString::from_vec(cli::quoted(cli::bytes(&maker.common.join("objects"))));
        let variables = [("GIT_ALTERNATE_OBJECT_DIRECTORIES", objects)];
        let push = "push --quiet --no-follow-tags --recurse-submodules=no";
        let operands = [self.url().await?, format!("+{parcel}:{}/{shelf}", self.folder)];
        self.repository.reach_with(push, &operands, &variables).await?;
        Ok(parcel)
    }

    /// Brings in what is on every shelf, and gives those commits. No ref moves.
    pub async fn fetch(&self) -> Result<Vec<CommitId>> {
        let fetch = "fetch --quiet --no-tags --no-write-fetch-head --no-recurse-submodules \
                     --no-auto-maintenance --refmap=";
        self.on_every_shelf(fetch).await
    }

    pub async fn clear(&self) -> Result<()> {
        self.on_every_shelf("push --quiet --no-verify --delete").await.map(drop)
    }

    /// One for all that we do, though a remote may be pushed to at several and fetched at another.
    async fn url(&self) -> Result<String> {
        Ok(self.repository.push_url(&self.remote).await?.unwrap_or_else(|| self.remote.clone()))
    }

    async fn on_every_shelf(&self, subcommand: &'static str) -> Result<Vec<CommitId>> {
        let url = self.url().await?;
        let all = [url.clone(), format!("{}/*", self.folder)];
        let listing = self.repository.reach_with("ls-remote", &all, &[]).await?;
        let shelves = listing.lines().filter_map(|line| line.split_once('\t'));
        let (commits, names): (Vec<_>, Vec<_>) =
            shelves.map(|(commit, name)| (CommitId::new(commit), name.to_owned())).unzip();
        if !names.is_empty() {
            self.repository.reach_with(subcommand, &[vec![url], names].concat(), &[]).await?;
        }
        Ok(commits)
    }
}

/// What a user's git does beyond what their commits say, for another machine to do the same.
#[derive(Debug, Serialize, Deserialize)]
pub struct Habits {
    name: String,
    email: String,
    excludes: String,
    attributes: String,
}

impl Repository {
    /// Where another machine finds `remote`. It brings its own password or token.
    pub async fn public_url(&self, remote: &str) -> Result<Option<String>> {
        Ok(self.push_url(remote).await?.map(|url| public(&url, self.root())))
    }

    async fn push_url(&self, remote: &str) -> Result<Option<String>> {
        const NO_SUCH_REMOTE: i32 = 2;
        let git = self.git();
        let asked = git.call("remote get-url --push --").arg(remote).exiting(&[0, NO_SUCH_REMOTE]);
        let answer = asked.await?;
        Ok(answer.status.success().then(|| cli::text(&answer.stdout)))
    }

    /// The repository in `dir`, made if need be, with no files and ids of the kind of `like`.
    pub async fn without_files(host: &Host, dir: &Path, like: &str) -> Result<Self> {
        if disk::inspect(&dir.join(".git/objects"))?.is_none() {
            disk::make_folder(dir)?;
            let format = if like.len() == SHA256_HEX { "sha256" } else { "sha1" };
            let git = Git::searching(host, dir);
            let init = git.call("init --quiet --initial-branch=main --template= --object-format");
            init.arg(format).run().await?;
        }
        Self::discover(host, dir).await
    }

    /// Such a repository that has all of our objects, and these `habits`.
    pub async fn borrowed(&self, dir: &Path, like: &str, habits: &Habits) -> Result<Self> {
        let borrower = Self::without_files(&self.host, dir, like).await?;
        borrow_objects(&borrower.common, &self.common.join("objects"))?;
        disk::write(&borrower.common.join("info/exclude"), &habits.excludes)?;
        disk::write(&borrower.common.join("info/attributes"), &habits.attributes)?;
        for (key, value) in [("user.name", &habits.name), ("user.email", &habits.email)] {
            borrower.configure(key, Some(value.as_ref())).await?;
        }
        Self::discover(&self.host, dir).await
    }

    pub fn habits(&self) -> Result<Habits> {
        // The clone's own rules outrank the user's, and so come last.
        let rules = |global: &Option<PathBuf>, own| {
            let files = global.iter().cloned().chain([self.common.join(own)]);
            let texts =
                files.map(|file| Ok(cli::text(&disk::read(&file)?.unwrap_or_default()) + "\n"));
            texts.collect::<Result<String>>()
        };
        Ok(Habits {
            name: cli::text(&self.settings.name),
            email: cli::text(&self.settings.email),
            excludes: rules(&self.settings.excludes, "info/exclude")?,
            attributes: rules(&self.settings.attributes, "info/attributes")?,
        })
    }

    /// Has later fetches ask only for what `commit` does not hold.
    pub async fn remember(&self, commit: &CommitId) -> Result<()> {
        let git = self.git();
        git.call("update-ref refs/tackroom/latest").arg(commit.as_str()).run().await.map(drop)
    }

    /// The tree of the files at `paths` under `root`, as they are and with links followed.
    pub async fn store_files(
        &self,
        root: &Path,
        paths: Vec<PathBuf>,
        scratch: &Path,
    ) -> Result<TreeId> {
        let line = |path: &PathBuf| [cli::quoted(cli::bytes(&root.join(path))), vec![b'\n']];
        let lines: Vec<_> = paths.iter().flat_map(line).flatten().collect();
        let git = self.git();
        let ids = git.call("hash-object -w --no-filters --stdin-paths").input(lines).text().await?;
        let entry = |(path, id): (PathBuf, &str)| {
            let found = root.join(&path).metadata().map_err(cannot("read", &path))?;
            let is_executable = found.permissions().mode() & 0o100 != 0;
            let mode = if is_executable { Mode::Executable } else { Mode::File };
            Ok(Entry { path, mode, id: id.to_owned() })
        };
        let entries = paths.into_iter().zip(ids.lines()).map(entry).collect::<Result<Vec<_>>>()?;
        let (_folder, index) = self.index_of("--empty", scratch).await?;
        index.put(&entries).await?;
        index.write_tree().await
    }
}

/// Over HTTP a token may stand in the user's place, so that goes too. A path is made absolute.
fn public(url: &str, root: &Path) -> String {
    let Some((scheme, rest)) = url.split_once("://") else {
        let is_scp_like = url.split('/').next().is_some_and(|first| first.contains(':'));
        return if is_scp_like { url.to_owned() } else { root.join(url).display().to_string() };
    };
    let authority = rest.split('/').next().unwrap_or_default();
    let Some((login, _)) = authority.rsplit_once('@') else { return url.to_owned() };
    let place = &rest[login.len() + 1..];
    match login.split(':').next().filter(|_| scheme.contains("ssh")) {
        Some(user) => format!("{scheme}://{user}@{place}"),
        None => format!("{scheme}://{place}"),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_public_url_has_no_password_or_token_and_means_the_same_from_any_folder() {
        for (url, public) in [
            ("https://me:p@ss@example.com/a@b.git", "https://example.com/a@b.git"),
            ("https://token@example.com/a.git", "https://example.com/a.git"),
            ("ssh://git:pass@example.com:22/a.git", "ssh://git@example.com:22/a.git"),
            ("git@example.com:a/b.git", "git@example.com:a/b.git"),
            ("file:///srv/a.git", "file:///srv/a.git"),
            ("/srv/a:b.git", "/srv/a:b.git"),
            ("../a.git", "/home/repo/../a.git"),
        ] {
            assert_eq!(super::public(url, "/home/repo".as_ref()), public);
        }
    }
}
