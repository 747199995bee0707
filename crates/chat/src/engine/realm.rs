//! Keeps the conversations of projects that share a store apart.

use std::collections::BTreeSet;
use std::path::Path;

use tackroom_core::Digest;
use tackroom_store::Store;

use super::Result;
use crate::{ChatError, Contracts};

/// Whose conversations they are. Engines that share a store see only those of their own realm.
#[derive(Clone, Debug)]
pub struct Realm(String);

impl Realm {
    pub fn new(name: impl AsRef<[u8]>) -> Self {
        Self(format!("{}/", &Digest::of(name)[..8]))
    }

    /// For a project without a name, which goes by its folder. On a shared store its instances may
    /// be in any folder, and are known by their use cases. A second such project there is refused.
    pub async fn unnamed(folder: &Path, contracts: &Contracts, store: &Store) -> Result<Self> {
        let ours: BTreeSet<_> = contracts.names().map(str::to_owned).collect();
        if !store.is_shared() || ours.is_empty() {
            return Ok(Self::new(folder.as_os_str().as_encoded_bytes()));
        }
        let (here, listed) = (folder.to_string_lossy(), serde_json::to_string(&ours)?);
        let (first, theirs) = store.unnamed_project(&here, &listed).await?;
        if theirs != listed {
            if first != here || ours.is_disjoint(&serde_json::from_str(&theirs)?) {
                return Err(ChatError::Conflict(format!(
                    "the database already has a project without `chat.name`, with the use cases \
                     {theirs}. If this is that project, set `chat.name` to {first:?}; \
                     otherwise, to a name of its own"
                )));
            }
            store.change_unnamed_project(&listed).await?;
        }
        Ok(Self::new(first))
    }

    /// What the store calls a conversation.
    pub(crate) fn key(&self, conversation: &str) -> String {
        [&self.0, conversation].concat()
    }

    /// What all its keys begin with.
    pub(super) fn prefix(&self) -> &str {
        &self.0
    }

    /// The conversation that the store calls `key`, if it is of this realm.
    pub(super) fn own(&self, key: &str) -> Option<String> {
        key.strip_prefix(&self.0).map(str::to_owned)
    }
}
