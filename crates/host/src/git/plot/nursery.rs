//! One eval's own object store, in which the trees that trials start from are put together.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tackroom_core::TreeId;
use tokio::sync::{Mutex, Semaphore};

use super::{BRANCH, Seed, git_folder};
use crate::git::error::cannot;
use crate::git::{GitError, Repository, Result, disk};

/// How many bytes of files all seeds together may hold in memory.
const MEMORY: usize = 64 << 20;

/// Borrows the user's objects and adds nothing to their repository. Cheap to clone.
#[derive(Clone, Debug)]
pub struct Nursery(Arc<Shared>);

#[derive(Debug)]
struct Shared {
    repository: Repository,
    dir: PathBuf,
    empty_tree: TreeId,
    memory: Arc<Semaphore>,
    seeds: Mutex<HashMap<(TreeId, Option<TreeId>), Seed>>,
}

impl Nursery {
    /// Makes `repo` and `seeds` in `dir` afresh: nothing in them is flushed, so none of it is trusted.
    pub async fn open(checkout: &Repository, dir: &Path) -> Result<Self> {
        let dir = std::path::absolute(dir).map_err(cannot("find", dir))?;
        ["repo", "seeds"].iter().try_for_each(|name| disk::remove(&dir.join(name)))?;
        let empty_tree = checkout.empty_tree().await?;
        let (head, objects) =
            (format!("ref: refs/heads/{BRANCH}"), checkout.common.join("objects"));
        let git_dir = git_folder::make(&dir.join("repo"), &head, empty_tree.as_str(), &objects)?;
        let repository = checkout.disposable(&git_dir);
        let (memory, seeds) = (Arc::new(Semaphore::new(MEMORY)), Mutex::default());
        Ok(Self(Arc::new(Shared { repository, dir, empty_tree, memory, seeds })))
    }

    /// Reads and edits the user's trees and ours. It has none of their refs.
    pub fn repository(&self) -> &Repository {
        &self.0.repository
    }

    pub async fn empty_tree(&self) -> Result<TreeId> {
        Ok(self.0.empty_tree.clone())
    }

    /// `tree` with `patch` applied exactly, binary files included. An empty patch changes nothing.
    pub async fn patched(&self, tree: &TreeId, patch: &[u8]) -> Result<TreeId> {
        if patch.trim_ascii().is_empty() {
            return Ok(tree.clone());
        }
        let (_folder, index) = self.repository().index_of(tree.as_str(), &self.0.dir).await?;
        let git = index.git().clone().settings(&["apply.ignoreWhitespace=no"]);
        let applied = git.call("apply --cached --whitespace=nowarn").input(patch).run().await;
        applied.map_err(|error| match error {
            GitError::Failed { message, .. } => GitError::PatchRejected(message),
            other => other,
        })?;
        index.write_tree().await
    }

    /// A parentless commit of `tree`, and on it one of `work` if that is given. The same trees give
    /// the same commits on any machine and day, and asking again is free.
    pub async fn seed(&self, tree: &TreeId, work: Option<&TreeId>) -> Result<Seed> {
        let Shared { repository, dir, memory, seeds, .. } = &*self.0;
        let (mut seeds, key) = (seeds.lock().await, (tree.clone(), work.cloned()));
        if let Some(seed) = seeds.get(&key) {
            return Ok(seed.clone());
        }
        let seed = Seed::commit(repository, tree, work, &dir.join("seeds"), memory).await?;
        seeds.insert(key, seed.clone());
        Ok(seed)
    }
}
