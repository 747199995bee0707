//! Keeps each submodule's files at its pinned commit, which is all that a branch can say of them.
//!
//! A submodule is watched as the workspace is, through a view of its own. Git never runs under the
//! `.git` in it, which is the agent's.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use tackroom_core::{CommitId, Digest, TreeId};

use super::files::{Drift, Files};
use super::ledger::Ledger;
use super::view::View;
use super::{Layout, borrower};
use crate::git::error::cannot;
use crate::git::{GitError, Repository, Result, cli, disk};

/// What to do about files that differ from the pinned commit.
#[derive(Clone, Copy)]
pub(super) enum Differences {
    Leave,
    /// They are a borrower's.
    Undo,
    /// They are the agent's or a person's, who must hear that they were undone.
    Refuse,
}

/// Those that have files, nested ones included, by their path in the workspace.
#[derive(Debug, Default)]
pub(super) struct Submodules(BTreeMap<PathBuf, Submodule>);

#[derive(Debug)]
struct Submodule {
    view: View,
    files: Files,
    source: Source,
    /// Untracked files that are neither ignored nor leftovers: a build's, or new source.
    strays: Vec<PathBuf>,
}

/// Where the pinned commit was found.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Source {
    Checkout,
    Fetched,
    /// The folder is held to the empty tree.
    Nowhere,
}

impl Submodules {
    /// Fills each empty submodule of `files` that can be filled, and looks at the others.
    pub(super) async fn tend(
        &mut self,
        outer: &View,
        files: &Files,
        differences: Differences,
    ) -> Result<()> {
        let mut known = std::mem::take(&mut self.0);
        let (mut pending, mut refusal) = (files.submodules(Path::new("")), None);
        while let Some((path, commit)) = pending.pop() {
            let folder = outer.root().join(&path);
            if !is_there(outer, &path) {
                continue;
            }
            let found = match known.remove(&path) {
                Some(known) if known.source != Source::Nowhere && has_files(&folder)? => {
                    Some(known)
                }
                _ => Box::pin(Submodule::open(outer, &path, commit)).await?,
            };
            let Some(mut submodule) = found else { continue };
            match differences {
                Differences::Leave => {}
                Differences::Undo => submodule.put_back().await?,
                Differences::Refuse => {
                    refusal = refusal.or(submodule.inspect(&path).await?);
                }
            }
            pending.extend(submodule.files.submodules(&path));
            self.0.insert(path, submodule);
        }
        refusal.map_or(Ok(()), Err)
    }

    /// Moves strays out of a borrower's sight, since a checkout of the branch would lack them.
    pub(super) fn hide_strays(&self, outer: &View) -> Result<()> {
        for (path, Submodule { view, strays, .. }) in &self.0 {
            for stray in strays {
                disk::rename(&view.root().join(stray), &hideout(outer).join(path).join(stray))?;
                disk::prune(view.root(), stray);
            }
        }
        Ok(())
    }

    /// Where a borrower has built the same file, that one stays.
    pub(super) fn show_strays(outer: &View) -> Result<()> {
        let hideout = hideout(outer);
        for path in disk::leaves(&hideout, Path::new(""), |_| true)? {
            let target = outer.root().join(&path);
            if disk::obstacle(outer.root(), &path).is_none() && disk::inspect(&target)?.is_none() {
                disk::rename(&hideout.join(&path), &target)?;
            }
        }
        disk::remove(&hideout)
    }

    /// Each `.git` below the root of a submodule.
    pub(super) async fn repositories(&self, outer: &View) -> Result<Vec<PathBuf>> {
        let mut found = Vec::new();
        for (path, submodule) in &self.0 {
            if is_there(outer, path) {
                let survey = submodule.files.survey().await?;
                found.extend(survey.repositories.iter().map(|inner| path.join(inner)));
            }
        }
        Ok(found)
    }
}

impl Submodule {
    /// `None` if it is empty and must stay so.
    async fn open(outer: &View, path: &Path, commit: CommitId) -> Result<Option<Self>> {
        let worktree = outer.root().join(path);
        let name = format!("submodule-{}", &Digest::of(cli::bytes(path))[..12]);
        let home = outer.layout.private.join("submodules").join(&name);
        let is_empty = !has_files(&worktree)?;
        let (source, repository, tree) = match find(outer, path, &commit, &home).await? {
            Some(found) => found,
            None if is_empty => return Ok(None),
            None => {
                (Source::Nowhere, outer.repository.clone(), outer.repository.empty_tree().await?)
            }
        };
        let private = home.join(tree.as_str());
        let ledger = Ledger::new(&private, outer.ledger.durability);
        let layout = Layout { worktree, private, base: commit, ..outer.layout.clone() };
        let view = View::new(&repository, layout, ledger, &tree).await?;
        let files = if is_empty || view.ledger.is_incomplete()? {
            view.ledger.start_afresh()?;
            let files = Files::create(&view, &tree).await?;
            if source == Source::Checkout {
                borrower::give_submodule_to_agent(&view, &name)?;
            }
            view.ledger.mark_complete()?;
            files
        } else {
            Files::load(&view, &tree).await?
        };
        Ok(Some(Self { view, files, source, strays: Vec::new() }))
    }

    async fn put_back(&mut self) -> Result<()> {
        let pinned = self.files.tree().clone();
        self.files.turn_into(&self.view, &pinned).await
    }

    /// Notes the strays. If there are edits too, keeps a copy, undoes them and says so.
    async fn inspect(&mut self, path: &Path) -> Result<Option<GitError>> {
        let Drift { touched, new, missing, .. } = self.files.edits(&self.view).await?;
        let [touched, new]: [Vec<_>; 2] =
            [touched, new].map(|files| files.into_iter().map(|(path, _)| path).collect());
        let mut edited = [touched.as_slice(), &missing].concat();
        if self.source == Source::Nowhere {
            edited.extend_from_slice(&new);
        }
        edited.sort();
        let Some(first) = edited.first() else {
            self.strays = new;
            return Ok(None);
        };

        let (root, kept) = (self.view.root(), disk::temporary(&self.view.layout.private)?.keep());
        for file in &new {
            disk::rename(&root.join(file), &kept.join(file))?;
            disk::prune(root, file);
        }
        // These stay for `put_back`, which must see what it replaces to give it another time.
        for file in &touched {
            let copy = kept.join(file);
            disk::make_parent(&copy)?;
            fs::hard_link(root.join(file), &copy).map_err(cannot("write", &copy))?;
        }
        self.strays.clear();
        self.put_back().await?;
        Ok(Some(GitError::SubmoduleEdited {
            submodule: path.to_owned(),
            first: path.join(first),
            count: edited.len(),
            kept,
        }))
    }
}

/// Looks for `commit` in the user's own submodule, and then in one that the run has fetched.
async fn find(
    outer: &View,
    path: &Path,
    commit: &CommitId,
    home: &Path,
) -> Result<Option<(Source, Repository, TreeId)>> {
    let theirs = outer.repository.root().join(path);
    if disk::inspect(&theirs.join(".git"))?.is_some()
        && let Ok(repository) = Repository::around(&outer.repository.host, &theirs).await
        && let Ok(tree) = repository.tree(commit).await
    {
        return Ok(Some((Source::Checkout, repository, tree)));
    }
    let Some(git_dir) = git_dir_of(&outer.root().join(path))? else { return Ok(None) };
    let reader = home.join("fetched");
    borrower::make_reader(&reader, commit, &git_dir.join("objects"))?;
    let repository = outer.repository.bare(&reader);
    Ok(repository.tree(commit).await.ok().map(|tree| (Source::Fetched, repository, tree)))
}

fn git_dir_of(folder: &Path) -> Result<Option<PathBuf>> {
    let dot_git = folder.join(".git");
    match disk::inspect(&dot_git)? {
        Some(found) if found.is_file() => {
            let text = disk::read(&dot_git)?.unwrap_or_default();
            let target = text.trim_ascii_end().strip_prefix(b"gitdir: ");
            Ok(target.map(|target| folder.join(cli::path(target))))
        }
        found => Ok(found.map(|_| dot_git)),
    }
}

/// Whether `path` is a folder that no link leads to.
fn is_there(outer: &View, path: &Path) -> bool {
    disk::obstacle(outer.root(), path).is_none() && disk::is_folder(&outer.root().join(path))
}

fn has_files(folder: &Path) -> Result<bool> {
    let mut entries = fs::read_dir(folder).map_err(cannot("list", folder))?;
    Ok(entries.any(|entry| !entry.is_ok_and(|entry| entry.file_name() == ".git")))
}

fn hideout(outer: &View) -> PathBuf {
    outer.layout.private.join("strays")
}
