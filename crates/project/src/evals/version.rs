//! One version of the harness, as trials run it: the working tree's, or the one at a git ref.

use std::collections::{HashMap, HashSet};
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tackroom_core::{CommitId, Diagnostic, Globs, Harness, TreeId};
use tackroom_flow::Flow;
use tackroom_host::git::{DeclaredCrlf, Entry, Graft, Mode, Nursery, Repository};

use crate::Result;
use crate::config::{ConfigSpec, FOLDER};
use crate::harness::{is_beside_harness, own_files};
use crate::trees::extract;

/// A harness in the nursery, with a copy on disk to load its project from.
#[derive(Debug)]
pub(super) struct Version {
    pub(super) harness: Harness,
    pub(super) root: PathBuf,
    /// What goes into each trial's repository.
    pub(super) entries: Vec<Entry>,
    /// Those, and the context files and scripts that its settings name.
    pub(super) tree: TreeId,
}

/// Where an eval keeps its files.
#[derive(Debug)]
pub(super) struct Yard {
    pub(super) checkout: Repository,
    pub(super) nursery: Nursery,
    pub(super) dir: PathBuf,
    /// What counts as the harness, by the working tree's word.
    pub(super) globs: Globs,
}

impl Yard {
    pub(super) fn is_harness(&self, path: &Path) -> bool {
        self.globs.matches(path) && !is_beside_harness(path)
    }

    /// The harness in the working tree, uncommitted files included.
    pub(super) async fn candidate(&self) -> Result<Version> {
        let root = self.checkout.root();
        let mut files = Vec::new();
        for path in self.checkout.checkout_files().await? {
            if self.is_harness(&path) && !path.starts_with(FOLDER) {
                files.extend(read(&root.join(&path), false)?.map(|content| (path, content)));
            }
        }
        for path in own_files(root)?.into_iter().chain(named_files(root)) {
            files.extend(read(&root.join(&path), true)?.map(|content| (path, content)));
        }
        let as_read = files.iter_mut().map(|(path, graft)| (path.as_path(), graft)).collect();
        self.undo_crlf(as_read, DeclaredCrlf::Undo).await?;
        // A run would get what a sparse checkout leaves out.
        for entry in self.checkout.left_out().await? {
            if self.is_harness(&entry.path) && !root.join(&entry.path).exists() {
                files.push((entry.path.clone(), Graft::Entry(entry)));
            }
        }
        // A repository with no commit yet has a harness all the same.
        let commit = self.checkout.head().await.unwrap_or_else(|_| CommitId::new(""));
        self.version("candidate", commit, &self.nursery.empty_tree().await?, files).await
    }

    /// Takes files that were read from these paths in the checkout as git stores them.
    pub(super) async fn undo_crlf(
        &self,
        files: Vec<(&Path, &mut Graft)>,
        declared: DeclaredCrlf,
    ) -> Result<()> {
        let contents = files.into_iter().filter_map(|(path, graft)| match graft {
            Graft::Content(_, content) => Some((path, content)),
            Graft::Entry(_) | Graft::Remove => None,
        });
        Ok(self.checkout.undo_crlf(contents, declared).await?)
    }

    /// The harness at `commit`. If that has no `.tackroom/`, it borrows the candidate's.
    pub(super) async fn reference(&self, commit: CommitId, candidate: &Version) -> Result<Version> {
        let repository = self.nursery.repository();
        let mut all = repository.entries(&repository.tree(&commit).await?).await?;
        let today = repository.entries(&candidate.tree).await?;
        self.take_unedited(&mut all, &today).await?;
        let mut entries: Vec<_> =
            all.iter().filter(|entry| self.is_harness(&entry.path)).cloned().collect();
        if !entries.iter().any(|entry| entry.path.starts_with(FOLDER)) {
            entries.extend(
                today
                    .iter()
                    .filter(|entry| entry.path.starts_with(FOLDER) || !self.is_harness(&entry.path))
                    .cloned(),
            );
        }
        let settings = self.dir.join("settings");
        extract(self.nursery.repository(), &entries, &settings).await?;
        let named = named_files(&settings);
        entries.extend(all.into_iter().filter(|entry| named.contains(&entry.path)));
        // With only the pointer of an edited file, the reference would fail and hide a regression.
        let today = HashSet::<_>::from_iter(&today);
        let edited = Vec::from_iter(entries.iter().filter(|entry| !today.contains(entry)));
        let smudged = self.checkout.smudged(&edited).await?;
        let files = entries.into_iter().map(|entry| match smudged.get(&entry.path) {
            Some(content) => (entry.path, Graft::Content(entry.mode, content.clone())),
            None => (entry.path.clone(), Graft::Entry(entry)),
        });
        self.version("reference", commit, &self.nursery.empty_tree().await?, files.collect()).await
    }

    /// Whether the files of a harness are those of its commit.
    pub(super) async fn is_committed(&self, version: &Version) -> Result<bool> {
        let tree = self.checkout.tree(&version.harness.commit).await?;
        let mut committed = self.checkout.entries(&tree).await?;
        committed.retain(|entry| self.is_harness(&entry.path));
        self.take_unedited(&mut committed, &version.entries).await?;
        let now = version.entries.iter().map(|it| (&it.path, &it.id));
        Ok(committed.iter().map(|it| (&it.path, &it.id)).eq(now))
    }

    /// Git may store a pointer or a cipher for a file. If nobody has edited it, both arms get the
    /// file as it is `today`.
    async fn take_unedited(&self, stored: &mut [Entry], today: &[Entry]) -> Result<()> {
        let today = HashMap::<_, _>::from_iter(today.iter().map(|entry| (&entry.path, &entry.id)));
        let is_unlike = |entry: &&Entry| today.get(&entry.path).is_some_and(|id| **id != entry.id);
        let unedited = self.checkout.unedited(stored.iter().filter(is_unlike).collect()).await?;
        let unedited = HashSet::<_>::from_iter(unedited.iter().map(|entry| entry.path.clone()));
        for entry in stored.iter_mut().filter(|entry| unedited.contains(&entry.path)) {
            entry.id.clone_from(today[&entry.path]);
        }
        Ok(())
    }

    /// The harness that `edits` make of `tree`, with its copy in the folder `name`.
    pub(super) async fn version(
        &self,
        name: &str,
        commit: CommitId,
        tree: &TreeId,
        edits: Vec<(PathBuf, Graft)>,
    ) -> Result<Version> {
        let tree = self.graft(tree, edits).await?;
        let (mut entries, root) =
            (self.nursery.repository().entries(&tree).await?, self.dir.join(name));
        extract(self.nursery.repository(), &entries, &root).await?;
        entries.retain(|entry| self.is_harness(&entry.path));
        Ok(Version {
            harness: Harness { hash: tree.as_str()[..16].to_owned(), commit },
            root,
            entries,
            tree,
        })
    }

    pub(super) async fn graft(
        &self,
        tree: &TreeId,
        edits: Vec<(PathBuf, Graft)>,
    ) -> Result<TreeId> {
        Ok(self.nursery.repository().graft(tree, edits, &self.dir).await?)
    }
}

/// The files that the settings and flows under `root` name, which may lie outside the harness.
fn named_files(root: &Path) -> Vec<PathBuf> {
    let models = ConfigSpec::read(root).map(|config| config.models).unwrap_or_default();
    let scripts = models
        .values()
        .filter_map(|model| model.script())
        .map(|script| PathBuf::from(&script.value));
    let named = Flow::named_files(root)
        .into_iter()
        .chain(tackroom_chat::Contracts::named_files(root))
        .chain(scripts.flat_map(|script| [Path::new(FOLDER).join(&script), script]));
    let inside = |path: PathBuf| {
        let parts = path.components().filter(|part| *part != std::path::Component::CurDir);
        parts.map(|part| matches!(part, std::path::Component::Normal(_)).then_some(part)).collect()
    };
    named.filter_map(inside).collect()
}

/// A file or link as git would store it, unless there is none at `path`.
pub(super) fn read(path: &Path, follow_link: bool) -> Result<Option<Graft>, Diagnostic> {
    let read = || {
        let found = if follow_link { path.metadata() } else { path.symlink_metadata() };
        std::io::Result::Ok(match found {
            Ok(found) if found.is_symlink() => {
                Some(Graft::Content(Mode::Symlink, path.read_link()?.into_os_string().into_vec()))
            }
            Ok(found) if found.is_file() => {
                let mode = if found.permissions().mode() & 0o100 == 0 {
                    Mode::File
                } else {
                    Mode::Executable
                };
                Some(Graft::Content(mode, std::fs::read(path)?))
            }
            _ => None,
        })
    };
    read().map_err(|error| Diagnostic::new(format!("cannot read {}: {error}", path.display())))
}
