//! The files of a snapshot, as the checks on tests need them.

use std::collections::{BTreeMap, HashSet};
use std::path::{Component, Path, PathBuf};

use tackroom_core::{Globs, TreeId};
use tackroom_host::git::{Entry, GitError, Mode, Repository};

use crate::{Evidence, rust};

pub(crate) type Entries = BTreeMap<PathBuf, Entry>;
pub(crate) type Contents = BTreeMap<PathBuf, Vec<u8>>;

pub(crate) struct Version {
    pub(crate) entries: Entries,
    /// Of the changed files that were asked for, and the Rust files and `package.json` of the
    /// packages that changed.
    pub(crate) contents: Contents,
    /// Those Rust files that the compiler reaches.
    pub(crate) modules: BTreeMap<PathBuf, rust::Module>,
}

impl Version {
    /// Before and after, with the content of the changed files that are `wanted`.
    pub(crate) async fn both(
        evidence: &Evidence<'_>,
        wanted: &(impl Fn(&Path) -> bool + Sync),
    ) -> Result<(Self, Self), GitError> {
        let load = |tree| Self::load(evidence, tree, wanted);
        futures::try_join!(load(evidence.before), load(evidence.after))
    }

    async fn load(
        evidence: &Evidence<'_>,
        tree: &TreeId,
        wanted: &(impl Fn(&Path) -> bool + Sync),
    ) -> Result<Self, GitError> {
        let repository = evidence.desk.repository();
        let entries = entries(repository, tree).await?;
        let package = |path: &Path| {
            let mut folders = path.ancestors().skip(1);
            folders.find(|it| entries.contains_key(&it.join("Cargo.toml"))).map(Path::to_owned)
        };
        let changed: HashSet<&Path> = evidence.changes.iter().map(|it| it.path.as_path()).collect();
        let packages: HashSet<PathBuf> =
            changed.iter().filter(|it| rust::is_source(it)).filter_map(|it| package(it)).collect();
        let folders: HashSet<&Path> = changed.iter().flat_map(|it| it.ancestors()).collect();
        let needed: Vec<&Entry> = (entries.values())
            .filter(|Entry { path, .. }| match changed.contains(path.as_path()) {
                true => rust::is_source(path) || wanted(path),
                false if path.ends_with("package.json") => {
                    wanted(path) && path.parent().is_some_and(|it| folders.contains(it))
                }
                false => {
                    rust::is_source(path) && package(path).is_some_and(|it| packages.contains(&it))
                }
            })
            .collect();
        let contents = contents(repository, needed).await?;
        let modules = rust::modules(&packages, &contents);
        Ok(Self { entries, contents, modules })
    }

    /// The text of a regular file, if it was loaded.
    pub(crate) fn text(&self, path: &Path) -> Option<&str> {
        self.entries.get(path).filter(|entry| entry.mode != Mode::Symlink)?;
        std::str::from_utf8(self.contents.get(path)?).ok()
    }

    /// Whether all of this file is there for the tests.
    pub(crate) fn is_test_file(&self, path: &Path, test_files: &Globs) -> bool {
        test_files.matches(path) || self.modules.get(path).is_some_and(|module| module.test_only)
    }

    pub(crate) fn has(&self, wanted: impl Fn(&Path) -> bool) -> bool {
        self.entries.keys().any(|path| wanted(path))
    }
}

pub(crate) async fn entries(repository: &Repository, tree: &TreeId) -> Result<Entries, GitError> {
    let entries = repository.entries(tree).await?;
    Ok(entries.into_iter().map(|entry| (entry.path.clone(), entry)).collect())
}

/// A submodule has no content here, and is left out.
pub(crate) async fn contents(
    repository: &Repository,
    mut files: Vec<&Entry>,
) -> Result<Contents, GitError> {
    files.retain(|entry| entry.mode != Mode::Submodule);
    let blobs = repository.blobs(&files).await?;
    Ok(files.iter().map(|entry| entry.path.clone()).zip(blobs).collect())
}

/// Where `relative` leads from `folder`, unless that is outside the tree.
pub(crate) fn resolve(folder: &Path, relative: &Path) -> Option<PathBuf> {
    let mut path = folder.to_owned();
    for part in relative.components() {
        match part {
            Component::Normal(name) => path.push(name),
            Component::CurDir => {}
            Component::ParentDir if path.pop() => {}
            _ => return None,
        }
    }
    Some(path)
}
