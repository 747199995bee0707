//! How we look at a workspace: by rules that come from the base commit and the user, never from
//! the files in it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tackroom_core::TreeId;

use super::ignores::Ignores;
use super::ledger::Ledger;
use super::{Layout, attributes, borrower, filters};
use crate::git::index::Index;
use crate::git::{Entry, Mode, Repository, Result, disk};

/// A file of rules, and the folder that it speaks for.
pub(super) struct Rules {
    pub(super) folder: PathBuf,
    pub(super) text: Vec<u8>,
}

impl Rules {
    pub(super) fn new(folder: &Path, text: &[u8]) -> Self {
        let text = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
        Self { folder: folder.to_owned(), text: text.to_vec() }
    }
}

#[derive(Debug)]
pub(super) struct View {
    pub(super) repository: Repository,
    pub(super) layout: Layout,
    pub(super) ledger: Ledger,
    pub(super) index: Index,
    pub(super) ignores: Arc<Ignores>,
    /// The user's branches and tags, as a `packed-refs` file.
    pub(super) refs: Vec<u8>,
    pub(super) has_required_filter: bool,
    /// Whether git may store a file as other bytes than it has.
    pub(super) converts: bool,
}

impl View {
    /// `base` is the tree whose rules count.
    pub(super) async fn new(
        repository: &Repository,
        layout: Layout,
        ledger: Ledger,
        base: &TreeId,
    ) -> Result<Self> {
        let base = repository.entries(base).await?;
        let (settings, info) = (&repository.settings, repository.common.join("info"));

        // Both lists run from the weakest rules to the strongest, in git's order.
        let mut ignores = Vec::from_iter(users(settings.excludes.as_deref())?);
        ignores.extend(users(Some(&info.join("exclude")))?);
        ignores.extend(committed(repository, &base, ".gitignore").await?);
        let mut attributes = Vec::from_iter(users(settings.attributes.as_deref())?);
        attributes.extend(committed(repository, &base, ".gitattributes").await?);
        attributes.extend(users(Some(&info.join("attributes")))?);

        let flat = attributes::flatten(&attributes, |name| filters::runs(repository, name));
        let git_dir = borrower::make_ours(repository, &layout, &flat)?;
        let git = repository.git_in(&git_dir, &layout.worktree);
        let index = Index::new(git, git_dir.join("index"));
        let git = repository.git();
        let refs = git.call("for-each-ref refs/heads refs/remotes refs/tags");
        let refs = refs.arg("--format=%(objectname) %(refname)").run().await?;
        let ignores = Arc::new(Ignores::new(&ignores, &base)?);
        let has_required_filter = filters::any_required(repository, &attributes);
        let converts = settings.autocrlf || !attributes.is_empty();
        let repository = repository.clone();
        Ok(Self { repository, layout, ledger, index, ignores, refs, has_required_filter, converts })
    }

    pub(super) fn root(&self) -> &Path {
        &self.layout.worktree
    }

    pub(super) async fn flush(&self, paths: Vec<PathBuf>) -> Result<()> {
        self.ledger.durability.flush(self.root(), paths).await
    }
}

fn users(file: Option<&Path>) -> Result<Option<Rules>> {
    let text = file.map(disk::read).transpose()?.flatten();
    Ok(text.map(|text| Rules::new(Path::new(""), &text)))
}

async fn committed(repository: &Repository, base: &[Entry], name: &str) -> Result<Vec<Rules>> {
    let is_rules = |entry: &&Entry| entry.path.ends_with(name) && entry.mode != Mode::Symlink;
    let mut files: Vec<_> = base.iter().filter(is_rules).collect();
    files.sort_by_key(|entry| entry.path.components().count());
    let texts = repository.blobs(&files).await?;
    let folders = files.iter().map(|entry| entry.path.parent().unwrap_or(Path::new("")));
    Ok(folders.zip(&texts).map(|(folder, text)| Rules::new(folder, text)).collect())
}
