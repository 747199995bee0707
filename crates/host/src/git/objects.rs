//! Reads, compares and edits trees without touching any file.

use std::path::{Path, PathBuf};

use tackroom_core::TreeId;
use tempfile::TempDir;

use super::error::cannot;
use super::index::Index;
use super::{GitError, Repository, Result, cli, disk};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mode {
    File,
    Executable,
    Symlink,
    Submodule,
}

impl Mode {
    const ALL: [Self; 4] = [Self::File, Self::Executable, Self::Symlink, Self::Submodule];

    pub(super) fn octal(self) -> &'static str {
        match self {
            Self::File => "100644",
            Self::Executable => "100755",
            Self::Symlink => "120000",
            Self::Submodule => "160000",
        }
    }
}

/// One file of a tree.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    pub path: PathBuf,
    pub mode: Mode,
    pub id: String,
}

impl Entry {
    /// Neither a link nor a submodule.
    pub(super) fn is_a_file(&self) -> bool {
        matches!(self.mode, Mode::File | Mode::Executable)
    }

    /// `None` for the zeros with which git writes "absent".
    pub(super) fn parse(path: &[u8], mode: &str, id: &str) -> Option<Self> {
        let mode = Mode::ALL.into_iter().find(|known| known.octal() == mode)?;
        Some(Self { path: cli::path(path), mode, id: id.to_owned() })
    }
}

/// One path that differs between two trees. A rename is a removal and an addition.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: PathBuf,
    pub before: Option<Entry>,
    pub after: Option<Entry>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DiffStyle {
    Patch,
    Stat,
    /// A patch that holds binary files too, and so can be applied.
    Binary,
}

/// What to put at a path. An entry's own path is not used.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Graft {
    Entry(Entry),
    Content(Mode, Vec<u8>),
    Remove,
}

impl Repository {
    /// Git knows this tree without its being stored.
    pub(super) async fn empty_tree(&self) -> Result<TreeId> {
        Ok(TreeId::new(self.git().call("hash-object -t tree --stdin").text().await?))
    }

    pub async fn entries(&self, tree: &TreeId) -> Result<Vec<Entry>> {
        let listing = self.git().call("ls-tree -r -z --full-tree").arg(tree.as_str()).run().await?;
        let entry = |record| {
            let (fields, path) = cli::split_once(record, b'\t')?;
            let mut fields = str::from_utf8(fields).ok()?.split(' ');
            Entry::parse(path, fields.next()?, fields.nth(1)?)
        };
        cli::records(&listing).map(|r| entry(r).ok_or_else(|| unreadable(r))).collect()
    }

    pub async fn changes(&self, from: &TreeId, to: &TreeId) -> Result<Vec<Change>> {
        if from == to {
            return Ok(Vec::new());
        }
        let git = self.git();
        let call = git.call("diff-tree -r -z --no-renames --ignore-submodules=none");
        let listing = call.arg(from.as_str()).arg(to.as_str()).run().await?;
        let change = |pair: &[&[u8]]| {
            let &[fields, path] = pair else { return None };
            let fields: Vec<_> = str::from_utf8(fields.get(1..)?).ok()?.split(' ').collect();
            let [old_mode, new_mode, old_id, new_id, _] = fields[..] else { return None };
            let before = Entry::parse(path, old_mode, old_id);
            let after = Entry::parse(path, new_mode, new_id);
            Some(Change { path: cli::path(path), before, after })
        };
        let records: Vec<_> = cli::records(&listing).collect();
        records.chunks(2).map(|pair| change(pair).ok_or_else(|| unreadable(pair[0]))).collect()
    }

    /// The content of each entry, in order. A submodule has none.
    pub async fn blobs(&self, entries: &[&Entry]) -> Result<Vec<Vec<u8>>> {
        let files = entries.iter().filter(|entry| entry.mode != Mode::Submodule);
        let ids: String = files.map(|entry| format!("{}\n", entry.id)).collect();
        if ids.is_empty() {
            return Ok(vec![Vec::new(); entries.len()]);
        }
        let output = self.git().call("cat-file --batch=%(objectsize)").input(ids).run().await?;
        let mut rest = output.as_slice();
        let mut next = || {
            let (size, body) = cli::split_once(rest, b'\n')?;
            let (content, tail) =
                body.split_at_checked(str::from_utf8(size).ok()?.parse().ok()?)?;
            rest = tail.get(1..)?;
            Some(content.to_vec())
        };
        let content = |entry: &&Entry| match entry.mode {
            Mode::Submodule => Ok(Vec::new()),
            _ => next().ok_or_else(|| GitError::Failed {
                command: "cat-file".into(),
                dir: self.root().to_owned(),
                message: format!("object {} for {} is missing", entry.id, entry.path.display()),
            }),
        };
        entries.iter().map(content).collect()
    }

    /// Renames are detected. Binary files are only named, unless `style` says otherwise.
    pub async fn diff(&self, from: &TreeId, to: &TreeId, style: DiffStyle) -> Result<Vec<u8>> {
        let git = self.git().settings(&["core.quotePath=false"]);
        let call = git.call("diff-tree -r -M --no-ext-diff --no-textconv --ignore-submodules=none");
        let style = match style {
            DiffStyle::Patch => "--patch",
            DiffStyle::Stat => "--stat",
            DiffStyle::Binary => "--binary",
        };
        call.arg(style).arg(from.as_str()).arg(to.as_str()).run().await
    }

    /// `tree` with `edits` made. Removals come first.
    pub async fn graft(
        &self,
        tree: &TreeId,
        edits: Vec<(PathBuf, Graft)>,
        scratch: &Path,
    ) -> Result<TreeId> {
        if edits.is_empty() {
            return Ok(tree.clone());
        }
        let (mut removed, mut entries) = (Vec::new(), Vec::new());
        for (path, graft) in edits {
            match graft {
                Graft::Remove => removed.push(path),
                Graft::Entry(entry) => entries.push(Entry { path, ..entry }),
                Graft::Content(mode, content) => {
                    let git = self.git();
                    let call = git.call("hash-object -w --no-filters --stdin").input(content);
                    entries.push(Entry { path, mode, id: call.text().await? });
                }
            }
        }
        let (_folder, index) = self.index_of(tree.as_str(), scratch).await?;
        index.remove(&removed).await?;
        index.put(&entries).await?;
        index.write_tree().await
    }

    /// An index over the checkout's files that holds `tree` and lasts as long as its folder.
    pub(super) async fn index_of(&self, tree: &str, scratch: &Path) -> Result<(TempDir, Index)> {
        let scratch = std::path::absolute(scratch).map_err(cannot("find", scratch))?;
        let folder = disk::temporary(&scratch)?;
        let index = Index::new(self.git(), folder.path().join("index"));
        index.load(tree).await?;
        Ok((folder, index))
    }
}

fn unreadable(record: &[u8]) -> GitError {
    GitError::Unreadable(cli::text(record))
}
