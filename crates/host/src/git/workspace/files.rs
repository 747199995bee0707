//! Turns the workspace's files into a tree, and a tree into its files, touching only what differs.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tackroom_core::{CommitId, TreeId};

use super::ignores::insert_with_parents;
use super::ledger::{COPIED, LEFTOVERS};
use super::survey::{Scope, Survey};
use super::view::View;
use super::{clock, compare};
use crate::git::disk::{self, Stamp};
use crate::git::{Entry, Mode, Result, cli};

/// What we know of the files. The private index holds `tree`.
#[derive(Debug)]
pub(super) struct Files {
    tree: TreeId,
    /// Every path in `tree`, with the stamp that its file had when it was last known to match.
    stamps: HashMap<OsString, Option<Stamp>>,
    /// Where git converts files: the size that each had before it was written, until that is committed.
    sizes: HashMap<PathBuf, u64>,
    /// Stamps and names together, so that a leftover stops being one when it is written.
    leftovers: HashSet<Vec<u8>>,
    /// The top-most ignored paths that the last walk met, but for well-known caches.
    pub(super) ignored: BTreeSet<PathBuf>,
    scope: Arc<Scope>,
}

/// How the files differ from what we know.
#[derive(Default)]
pub(super) struct Drift {
    pub(super) touched: Vec<(PathBuf, Stamp)>,
    pub(super) new: Vec<(PathBuf, Stamp)>,
    leftovers: Vec<(PathBuf, Stamp)>,
    pub(super) missing: Vec<PathBuf>,
}

impl Files {
    /// Fills an empty workspace.
    pub(super) async fn create(view: &View, tree: &TreeId) -> Result<Self> {
        let (mut files, entries) = Self::unstamped(view, tree).await?;
        let paths: Vec<_> = entries.into_iter().map(|entry| entry.path).collect();
        view.index.check_out(&paths).await?;
        files.stamp(view, &paths).await?;
        view.flush(paths).await?;
        Ok(files)
    }

    /// Compares every file with `tree` by content.
    pub(super) async fn load(view: &View, tree: &TreeId) -> Result<Self> {
        let (mut files, entries) = Self::unstamped(view, tree).await?;
        let found = files.drift().await?.touched;
        clock::pass(view, &found).await?;
        let differing = compare::differing(view, &entries, &found).await?;
        files.note(found.into_iter().filter(|(path, _)| !differing.contains(path)));
        Ok(files)
    }

    async fn unstamped(view: &View, tree: &TreeId) -> Result<(Self, Vec<Entry>)> {
        let entries = view.repository.entries(tree).await?;
        disk::remove(&view.layout.private.join("repo/index.lock"))?;
        view.index.load(tree.as_str()).await?;
        let scope = Scope {
            root: view.root().to_owned(),
            ignores: view.ignores.clone(),
            tracked: HashSet::new(),
            submodules: BTreeMap::new(),
            copied: view.ledger.list(COPIED)?,
            enters_clones: true,
        };
        let mut files = Self {
            tree: tree.clone(),
            stamps: HashMap::with_capacity(entries.len()),
            sizes: HashMap::new(),
            leftovers: view.ledger.list(LEFTOVERS)?,
            ignored: BTreeSet::new(),
            scope: Arc::new(scope),
        };
        entries.iter().for_each(|entry| files.track(entry));
        Ok((files, entries))
    }

    pub(super) fn tree(&self) -> &TreeId {
        &self.tree
    }

    pub(super) fn holds(&self, path: &Path) -> bool {
        self.stamps.contains_key(path.as_os_str())
    }

    /// The path of each below `root`, and its pinned commit.
    pub(super) fn submodules(&self, root: &Path) -> Vec<(PathBuf, CommitId)> {
        self.scope.submodules.iter().map(|(path, id)| (root.join(path), id.clone())).collect()
    }

    /// Leaves these untracked files out of every snapshot, whatever happens to them.
    pub(super) fn exclude(&mut self, view: &View, paths: &[PathBuf]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let copied = &mut Arc::make_mut(&mut self.scope).copied;
        copied.extend(paths.iter().map(|path| cli::bytes(path).to_vec()));
        view.ledger.set_list(COPIED, copied)
    }

    pub(super) async fn snapshot(&mut self, view: &View) -> Result<TreeId> {
        let Drift { mut touched, new, missing, .. } = self.drift().await?;
        if touched.iter().any(|(path, now)| self.could_fool_git(path, now)) {
            view.index.load(self.tree.as_str()).await?;
        }
        touched.extend(new);
        if touched.is_empty() && missing.is_empty() {
            return Ok(self.tree.clone());
        }
        clock::pass(view, &touched).await?;
        let written: Vec<_> = touched.iter().map(|(path, _)| path.clone()).collect();
        let record = async {
            view.index.remove(&missing).await?;
            view.index.add(&written).await?;
            view.index.write_tree().await
        };
        // Were the files lost in a power cut, that would look like the agent undoing its work.
        let flush = view.flush([written.as_slice(), &missing].concat());
        (self.tree, ()) = tokio::try_join!(record, flush)?;
        for path in missing.iter().chain(&written) {
            if let Some(before) = self.known_stamp(path).filter(|_| view.converts) {
                self.sizes.entry(path.clone()).or_insert(before.size);
            }
            self.forget(path);
        }
        self.note(touched);
        Ok(self.tree.clone())
    }

    /// Git skips a file whose size is the same and whose times are within the same second.
    fn could_fool_git(&self, path: &Path, now: &Stamp) -> bool {
        let before = self.known_stamp(path);
        before.is_some_and(|before| before.size == now.size && before.changed.0 == now.changed.0)
    }

    fn known_stamp(&self, path: &Path) -> Option<Stamp> {
        self.stamps.get(path.as_os_str()).copied().flatten()
    }

    /// Of the files that were written since `tip`, remembers only the hidden edits: those that git
    /// stores as it did before, such as one with other line ends.
    pub(super) async fn sift_hidden_edits(&mut self, view: &View, tip: &TreeId) -> Result<()> {
        self.sizes = self.hidden_edits(view, tip).await?;
        Ok(())
    }

    /// Has the next [`turn_into`](Self::turn_into) undo the hidden edits. False if there are none.
    pub(super) async fn doubt_hidden_edits(&mut self, view: &View, tip: &TreeId) -> Result<bool> {
        let hidden = self.hidden_edits(view, tip).await?;
        self.sizes.retain(|path, _| !hidden.contains_key(path));
        self.stamps.extend(hidden.keys().map(|path| (path.into(), None)));
        Ok(!hidden.is_empty())
    }

    async fn hidden_edits(&self, view: &View, tip: &TreeId) -> Result<HashMap<PathBuf, u64>> {
        let mut resized = self.sizes.clone();
        resized.retain(|path, size| self.known_stamp(path).is_some_and(|now| now.size != *size));
        if !resized.is_empty() {
            for change in view.repository.changes(tip, &self.tree).await? {
                resized.remove(&change.path);
            }
        }
        Ok(resized)
    }

    /// Makes the tracked files `tree`, whatever became of them. All other files become leftovers.
    pub(super) async fn turn_into(&mut self, view: &View, tree: &TreeId) -> Result<()> {
        let Drift { touched, mut new, leftovers, missing } = self.drift().await?;
        let has_new = !new.is_empty();
        new.extend(leftovers);
        if has_new {
            clock::pass(view, &new).await?;
            self.leftovers = new.iter().map(|(path, stamp)| leftover(path, stamp)).collect();
            view.ledger.set_list(LEFTOVERS, &self.leftovers)?;
        }
        let changes = view.repository.changes(&self.tree, tree).await?;
        let mut stale: BTreeSet<_> = touched.iter().map(|(path, _)| path.clone()).collect();
        stale.extend(missing.into_iter().chain(changes.iter().map(|change| change.path.clone())));
        if stale.is_empty() {
            self.tree = tree.clone();
            return Ok(());
        }

        let replaced = clear(view.root(), &stale)?;
        for change in &changes {
            self.forget(&change.path);
            change.after.iter().for_each(|entry| self.track(entry));
        }
        let (written, removed): (Vec<_>, Vec<_>) = stale.into_iter().partition(|p| self.holds(p));
        if self.tree != *tree {
            view.index.switch(tree).await?;
            self.tree = tree.clone();
        }
        view.index.check_out(&written).await?;
        let prunable = removed.iter().filter(|path| disk::obstacle(view.root(), path).is_none());
        prunable.for_each(|path| disk::prune(view.root(), path));
        clock::tell_apart(view.root(), &replaced).await?;
        self.stamp(view, &written).await?;
        view.flush([written, removed].concat()).await
    }

    pub(super) async fn survey(&self) -> Result<Survey> {
        let scope = self.scope.clone();
        disk::blocking(move || scope.survey()).await
    }

    /// How the files differ from the tree by content. Unlike a snapshot, this stores nothing.
    pub(super) async fn edits(&mut self, view: &View) -> Result<Drift> {
        let drift = self.drift().await?;
        if drift.touched.is_empty() {
            return Ok(drift);
        }
        *self = Self::load(view, &self.tree).await?;
        self.drift().await
    }

    async fn drift(&mut self) -> Result<Drift> {
        let (mut drift, mut intact) = (Drift::default(), Vec::with_capacity(self.stamps.len()));
        let Survey { files, ignored, .. } = self.survey().await?;
        self.ignored = ignored.into_iter().collect();
        for (path, stamp) in files {
            match self.stamps.get(path.as_os_str()) {
                Some(known) if *known == Some(stamp) => intact.push(path),
                _ if self.is_leftover(&path, &stamp) => drift.leftovers.push((path, stamp)),
                Some(_) => drift.touched.push((path, stamp)),
                None => drift.new.push((path, stamp)),
            }
        }
        if intact.len() + drift.touched.len() < self.stamps.len() {
            let present = intact.iter().chain(drift.touched.iter().map(|(path, _)| path));
            let present: HashSet<_> = present.map(|path| path.as_os_str()).collect();
            let missing = self.stamps.keys().filter(|path| !present.contains(path.as_os_str()));
            drift.missing = missing.map(PathBuf::from).collect();
        }
        Ok(drift)
    }

    fn is_leftover(&self, path: &Path, stamp: &Stamp) -> bool {
        !self.leftovers.is_empty() && self.leftovers.contains(&leftover(path, stamp))
    }

    fn track(&mut self, entry: &Entry) {
        let scope = Arc::make_mut(&mut self.scope);
        if !scope.ignores.in_base(entry.path.as_os_str()) {
            insert_with_parents(&mut scope.tracked, &entry.path);
        }
        if entry.mode == Mode::Submodule {
            scope.submodules.insert(entry.path.clone(), CommitId::new(&entry.id));
        }
        self.stamps.insert(entry.path.clone().into(), None);
    }

    fn forget(&mut self, path: &Path) {
        self.stamps.remove(path.as_os_str());
        Arc::make_mut(&mut self.scope).submodules.remove(path);
    }

    fn note(&mut self, files: impl IntoIterator<Item = (PathBuf, Stamp)>) {
        self.stamps.extend(files.into_iter().map(|(path, stamp)| (path.into(), Some(stamp))));
    }

    /// Notes files that we have just written ourselves.
    async fn stamp(&mut self, view: &View, paths: &[PathBuf]) -> Result<()> {
        let mut written = Vec::with_capacity(paths.len());
        for path in paths {
            written.extend(Stamp::of(&view.root().join(path))?.map(|stamp| (path.clone(), stamp)));
        }
        clock::pass(view, &written).await?;
        self.note(written);
        Ok(())
    }
}

fn leftover(path: &Path, stamp: &Stamp) -> Vec<u8> {
    let Stamp { inode, size, changed: (seconds, nanoseconds), .. } = stamp;
    [format!("{inode} {size} {seconds}.{nanoseconds} ").as_bytes(), cli::bytes(path)].concat()
}

/// Deletes these files, since git would not rewrite one that it takes for unchanged, and returns
/// the stamps that they had.
fn clear(root: &Path, paths: &BTreeSet<PathBuf>) -> Result<Vec<(PathBuf, Stamp)>> {
    let mut cleared = Vec::new();
    for path in paths.iter().filter(|path| disk::obstacle(root, path).is_none()) {
        let full = root.join(path);
        match disk::inspect(&full)? {
            // A submodule's folder goes only if it is empty.
            Some(found) if found.is_dir() => drop(fs::remove_dir(&full)),
            Some(found) => {
                disk::remove(&full)?;
                cleared.push((path.clone(), Stamp::new(&found)));
            }
            None => {}
        }
    }
    Ok(cleared)
}
