//! The commit that a case's trials start from.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use serde::{Deserialize, Serialize};
use tackroom_core::{Diagnostic, Digest, TreeId};
use tackroom_eval::{Fixture, Stage, Suite};
use tackroom_host::git::{DeclaredCrlf, Graft, Seed};

use super::version::{Version, Yard, read};
use crate::harness::is_beside_harness;
use crate::{Error, Result};

/// A stage with no harness in it yet.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Ground {
    tree: TreeId,
    /// With what earlier steps did.
    worked: Option<TreeId>,
    /// Of its fixtures and patches, but not of its commit, since HEAD moves with every day's work.
    pub(super) digest: String,
}

impl Ground {
    /// Identifies all that a trial starts from, but for the harness.
    pub(super) fn trees(&self) -> impl Iterator<Item = &TreeId> {
        [&self.tree].into_iter().chain(&self.worked)
    }
}

impl Yard {
    /// `suites` are taken out, so that no agent can read its own checks.
    pub(super) async fn ground(&self, stage: &Stage, suites: &[&Path]) -> Result<Ground> {
        let repository = self.nursery.repository();
        let mut tree = match &stage.commit {
            Some(revision) => {
                repository
                    .tree(&self.checkout.resolve(revision).await.map_err(Error::invalid)?)
                    .await?
            }
            None => self.nursery.empty_tree().await?,
        };
        let mut digest = Digest::default();
        if let Some(patch) = &stage.patch {
            tree = self.patched(&tree, patch, &mut digest).await?;
        }
        let worked = match &stage.earlier_work {
            Some(patch) => Some(self.patched(&tree, patch, &mut digest).await?),
            None => None,
        };
        let mut fixtures = Vec::new();
        for fixture in &stage.files {
            fixtures.extend(self.fixture(fixture).await?);
        }
        for (path, content) in &fixtures {
            if let Graft::Content(_, bytes) = content {
                digest = digest.part(path.as_os_str().as_encoded_bytes()).part(bytes);
            }
        }

        let clear = async |tree: &TreeId| {
            let paths = repository.entries(tree).await?.into_iter().map(|entry| entry.path);
            let unwanted = paths.filter(|path| {
                self.is_harness(path)
                    || is_beside_harness(path)
                    || Suite::is_a_tape(path)
                    || suites.contains(&path.as_path())
            });
            self.graft(
                tree,
                unwanted
                    .map(|path| (path, Graft::Remove))
                    .chain(fixtures.iter().cloned())
                    .collect(),
            )
            .await
        };
        let worked = match worked {
            Some(worked) => Some(clear(&worked).await?),
            None => None,
        };
        Ok(Ground { tree: clear(&tree).await?, worked, digest: digest.finish() })
    }

    pub(super) async fn seed(&self, ground: &Ground, version: &Version) -> Result<Seed> {
        let harness = || {
            version
                .entries
                .iter()
                .map(|entry| (entry.path.clone(), Graft::Entry(entry.clone())))
                .collect()
        };
        let worked = match &ground.worked {
            Some(worked) => Some(self.graft(worked, harness()).await?),
            None => None,
        };
        Ok(self.nursery.seed(&self.graft(&ground.tree, harness()).await?, worked.as_ref()).await?)
    }

    async fn patched(&self, tree: &TreeId, file: &Path, digest: &mut Digest) -> Result<TreeId> {
        let unusable = |why: &dyn std::fmt::Display| {
            Error::invalid(format!("cannot use the patch {}: {why}", file.display()))
        };
        let patch = std::fs::read(file).map_err(|error| unusable(&error))?;
        *digest = std::mem::take(digest).part(&patch);
        self.nursery.patched(tree, &patch).await.map_err(|error| unusable(&error))
    }

    /// The files of a fixture. Those of the harness are left to each arm, or both would get today's.
    pub(super) async fn fixture(&self, fixture: &Fixture) -> Result<Vec<(PathBuf, Graft)>> {
        let is_in_place = self.checkout.root().join(&fixture.path) == fixture.from;
        let mut walk = WalkBuilder::new(&fixture.from);
        walk.hidden(false)
            .filter_entry(|entry| entry.file_name() != ".git")
            .sort_by_file_name(Ord::cmp);
        let (mut files, mut sources) = (Vec::new(), Vec::new());
        for entry in walk.build() {
            let entry = entry
                .map_err(|error| Diagnostic::new(format!("cannot read a fixture: {error}")))?;
            let below = entry.path().strip_prefix(&fixture.from).into_iter().flatten();
            let path: PathBuf = fixture.path.iter().chain(below).collect();
            if !(is_in_place && self.is_harness(&path))
                && let Some(content) = read(entry.path(), entry.depth() == 0)?
            {
                files.push((path, content));
                sources.push(entry.into_path());
            }
        }
        let ours = sources.iter().zip(&mut files).filter_map(|(source, (_, content))| {
            Some((source.strip_prefix(self.checkout.root()).ok()?, content))
        });
        self.undo_crlf(ours.collect(), DeclaredCrlf::Keep).await?;
        Ok(files)
    }
}
