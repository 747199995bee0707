//! Snapshots of the user's own checkout, in an object store of ours that borrows from theirs.
//!
//! Their index, refs and objects are only read, so no push or bundle can carry a snapshot away.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tackroom_core::{CommitId, Globs, TreeId};

use super::ignores::Ignores;
use super::impression::{Impression, Mark, Marker};
use super::survey::Scope;
use super::view::Rules;
use crate::git::disk::{self, Stamp};
use crate::git::index::Index;
use crate::git::plot::git_folder;
use crate::git::{Entry, GitError, Mode, Repository, Result, cli};

/// An untracked file that is larger is taken for data, and left out.
const MAX_UNTRACKED_BYTES: u64 = 16 << 20;
/// Past these, a person would wait too long at a prompt.
const MAX_NEW_FILES: usize = 20_000;
const MAX_NEW_BYTES: u64 = 512 << 20;

/// A checkout at one moment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shot {
    pub tree: TreeId,
    pub head: Option<CommitId>,
    /// Untracked files that were too large.
    pub left_out: Vec<String>,
    /// Each folder's ignore rules as they stood, from the weakest to the strongest.
    rules: Vec<(String, String)>,
}

/// Several processes may use one folder at a time.
#[derive(Debug)]
pub struct Mirror {
    checkout: Repository,
    repository: Repository,
    dir: PathBuf,
}

/// The files that count, as a walk found them.
struct Found {
    files: Vec<(PathBuf, Stamp)>,
    folders: Vec<PathBuf>,
    too_large: Vec<PathBuf>,
    scope: Scope,
}

impl Mirror {
    /// The last shot in `dir`, if nothing in the checkout was touched since. It starts no process.
    pub fn unchanged(dir: &Path, root: &Path) -> Option<Shot> {
        Impression::read(dir).filter(|last| last.still_fits(root)).map(|last| last.shot)
    }

    /// The folders that the last shot in `dir` looked into, beside a few of git's own files.
    pub fn surveyed(dir: &Path) -> HashSet<PathBuf> {
        Impression::read(dir).iter().flat_map(Impression::witnesses).collect()
    }

    pub async fn open(checkout: &Repository, dir: &Path) -> Result<Self> {
        let git_dir = dir.join("repo");
        if !disk::is_folder(&git_dir) {
            let (draft, id) = (disk::temporary(dir)?, checkout.empty_tree().await?);
            let objects = checkout.common.join("objects");
            git_folder::make(draft.path(), "ref: refs/heads/main", id.as_str(), &objects)?;
            let placed = disk::rename(draft.path(), &git_dir);
            placed.or_else(|lost| disk::is_folder(&git_dir).then_some(()).ok_or(lost))?;
        }
        let repository = checkout.disposable(&git_dir);
        Ok(Self { checkout: checkout.clone(), repository, dir: dir.to_owned() })
    }

    /// Holds every shot, and all of the user's objects. It has none of their refs.
    pub fn repository(&self) -> &Repository {
        &self.repository
    }

    /// The checkout now, by the ignore rules that it has now. `except` names untracked files.
    pub async fn take(&self, except: &Globs) -> Result<Shot> {
        let marker = Marker::now();
        let (head, (tracked, rule_files)) =
            tokio::try_join!(self.checkout.commit_at("HEAD"), self.listing())?;
        let rules = self.read_rules(&rule_files)?;
        let found = self.survey(&rules, &tracked, except).await?;
        let last = Impression::read(&self.dir).filter(|last| last.shot.head == head);
        let tree = self.store(&found, head.as_ref(), last).await?;

        let left_out = found.too_large.iter().map(|path| path.display().to_string()).collect();
        let shot = Shot { tree, head, left_out, rules };
        let git_files = ["HEAD", "index", "logs/HEAD"].map(|name| self.checkout.git_dir.join(name));
        let rule_files = rule_files.into_iter().map(|(_, file)| file);
        let witnesses = found.folders.into_iter().chain(rule_files).chain(git_files);
        marker.press(&shot, self.checkout.root(), &found.files, witnesses).write(&self.dir)?;
        Ok(shot)
    }

    /// The checkout now, by the rules of `earlier`: nothing done to git since can hide a change.
    pub async fn retake(&self, earlier: &Shot, except: &Globs) -> Result<TreeId> {
        let known = self.repository.entries(&earlier.tree).await?;
        let found = self.survey(&earlier.rules, &known, except).await?;
        let last = Impression::read(&self.dir);
        let head = if last.is_none() { self.checkout.commit_at("HEAD").await? } else { None };
        self.store(&found, head.as_ref(), last).await
    }

    /// The tracked files, and each file of ignore rules with its folder, weakest first.
    async fn listing(&self) -> Result<(Vec<Entry>, Vec<(PathBuf, PathBuf)>)> {
        let git = self.checkout.git();
        // Tools hide their folders with a `.gitignore` that ignores itself.
        let call = git.call("ls-files -z -t --stage --others --exclude-standard");
        let listing = call.arg("--exclude=!.gitignore").run().await?;
        let (mut tracked, mut files) = (Vec::new(), Vec::new());
        for record in cli::records(&listing) {
            let path = match (record.strip_prefix(b"? "), cli::split_once(record, b'\t')) {
                (Some(untracked), _) => cli::path(untracked),
                (None, Some((fields, path))) => {
                    let is_submodule = fields.get(2..8) == Some(Mode::Submodule.octal().as_bytes());
                    let mode = if is_submodule { Mode::Submodule } else { Mode::File };
                    tracked.push(Entry { path: cli::path(path), mode, id: String::new() });
                    cli::path(path)
                }
                (None, None) => return Err(GitError::Unreadable(cli::text(record))),
            };
            files.extend(path.ends_with(".gitignore").then_some(path));
        }
        let users = self.checkout.settings.excludes.clone().into_iter();
        let users = users.chain([self.checkout.common.join("info/exclude")]);
        let own = files.into_iter().map(|file| (file.with_file_name(""), file));
        Ok((tracked, users.map(|file| (PathBuf::new(), file)).chain(own).collect()))
    }

    fn read_rules(&self, files: &[(PathBuf, PathBuf)]) -> Result<Vec<(String, String)>> {
        let read = |(folder, file): &(PathBuf, PathBuf)| {
            let text = disk::read(&self.checkout.root().join(file))?.unwrap_or_default();
            Ok((folder.to_string_lossy().into(), String::from_utf8_lossy(&text).into()))
        };
        files.iter().map(read).collect()
    }

    async fn survey(
        &self,
        rules: &[(String, String)],
        tracked: &[Entry],
        except: &Globs,
    ) -> Result<Found> {
        let rules = rules.iter().map(|(folder, text)| Rules::new(folder.as_ref(), text.as_bytes()));
        let submodules = tracked.iter().filter(|entry| entry.mode == Mode::Submodule);
        let scope = Scope {
            root: self.checkout.root().to_owned(),
            ignores: Arc::new(Ignores::new(&Vec::from_iter(rules), tracked)?),
            tracked: HashSet::new(),
            submodules: submodules.map(|it| (it.path.clone(), CommitId::new(&it.id))).collect(),
            copied: HashSet::new(),
            enters_clones: false,
        };
        let except = except.clone();
        disk::blocking(move || {
            let (survey, mut files, mut too_large) = (scope.survey()?, Vec::new(), Vec::new());
            for (path, stamp) in survey.files {
                match scope.ignores.in_base(path.as_os_str()) {
                    true if scope.submodules.contains_key(&path) => {}
                    false if except.matches(&path) => {}
                    false if stamp.size > MAX_UNTRACKED_BYTES => too_large.push(path),
                    _ => files.push((path, stamp)),
                }
            }
            Ok(Found { files, folders: survey.folders, too_large, scope })
        })
        .await
    }

    /// Reads only the files that differ from the `last` shot or, with none, from `head`.
    async fn store(
        &self,
        found: &Found,
        head: Option<&CommitId>,
        last: Option<Impression>,
    ) -> Result<TreeId> {
        let (start, mut known) = match last {
            Some(last) => (last.shot.tree.clone(), last.files()),
            None => self.committed(found, head).await?,
        };
        let differs =
            |(path, stamp): &&(PathBuf, Stamp)| known.remove(path) != Some(Mark::of(stamp));
        let touched: Vec<_> = found.files.iter().filter(differs).collect();
        let gone: Vec<_> = known.into_keys().collect();
        if touched.is_empty() && gone.is_empty() {
            return Ok(start);
        }
        let is_new =
            |(path, _): &&&(PathBuf, Stamp)| !found.scope.ignores.in_base(path.as_os_str());
        let sizes: Vec<_> = touched.iter().filter(is_new).map(|(_, stamp)| stamp.size).collect();
        let (files, bytes) = (sizes.len(), sizes.into_iter().sum());
        if files > MAX_NEW_FILES || bytes > MAX_NEW_BYTES {
            return Err(GitError::TooMuchUntracked { files, bytes });
        }

        let folder = disk::temporary(&self.dir)?;
        let objects = self.repository.common.join("objects");
        let git = self.checkout.git().var("GIT_OBJECT_DIRECTORY", objects);
        let index = Index::new(git, folder.path().join("index"));
        index.load(start.as_str()).await?;
        index.remove(&gone).await?;
        index.add(&Vec::from_iter(touched.iter().map(|(path, _)| path.clone()))).await?;
        index.write_tree().await
    }

    /// The tree of `head` and the files known to match it, going by the user's index.
    async fn committed(
        &self,
        found: &Found,
        head: Option<&CommitId>,
    ) -> Result<(TreeId, HashMap<PathBuf, Mark>)> {
        let Some(head) = head else { return Ok((self.checkout.empty_tree().await?, [].into())) };
        let Scope { ignores, submodules, .. } = &found.scope;
        let (tree, changed) =
            tokio::try_join!(self.checkout.tree(head), self.checkout.uncommitted())?;
        let tracked = found.files.iter().filter(|(path, _)| ignores.in_base(path.as_os_str()));
        let tracked = tracked.map(|(path, stamp)| (path.clone(), Mark::of(stamp)));
        let changed = changed.into_iter().filter(|path| !submodules.contains_key(path));
        Ok((tree, tracked.chain(changed.map(|path| (path, Mark::UNSURE))).collect()))
    }
}
