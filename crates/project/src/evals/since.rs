//! How the cases differ from those at a git ref. Both arms run today's, so a person should know.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use tackroom_core::Source;
use tackroom_eval::sampling::Arm;
use tackroom_eval::{Case, FOLDER, Fixture, Suite, Yardstick};
use tackroom_host::git::{Entry, Graft, Mode};

use super::bench::Bench;
use super::version::{Yard, read};
use crate::Result;

impl Bench {
    /// `all` holds the ids of all today's cases in `suites`, whether or not they were selected.
    pub(super) async fn yardstick(
        &self,
        name: &str,
        cases: &[Case],
        all: &[String],
        suites: Option<&[&Path]>,
    ) -> Result<Yardstick<'static>> {
        let [(reference, _), (candidate, _)] =
            [&self.arms[&Arm::Reference], &self.arms[&Arm::Candidate]];
        let repository = self.yard.nursery.repository();
        let entries =
            repository.entries(&repository.tree(&reference.harness.commit).await?).await?;

        let is_suite = |entry: &&Entry| match suites {
            Some(suites) => suites.contains(&entry.path.as_path()),
            None => entry.path.parent() == Some(Path::new(FOLDER)) && Suite::is_one(&entry.path),
        };
        let files: Vec<_> = entries.iter().filter(is_suite).collect();
        let texts = files.iter().zip(repository.blobs(&files).await?);
        let sources = texts.map(|(file, text)| {
            Source::new(file.path.to_string_lossy(), &String::from_utf8_lossy(&text))
        });
        let mut then: HashMap<_, _> = sources.flat_map(|source| Suite::digests(&source)).collect();

        let mut edited = Vec::new();
        for case in cases {
            if let Some(digest) = then.get(&case.id)
                && (*digest != case.text_digest || self.fixtures_differ(case, &entries).await?)
            {
                edited.push(case.id.clone());
            }
        }
        all.iter().for_each(|id| drop(then.remove(id)));
        let mut deleted: Vec<_> = then.into_keys().collect();
        deleted.sort();
        let changes = repository.changes(&reference.tree, &candidate.tree).await?;
        let changed_files =
            changes.iter().map(|change| change.path.to_string_lossy().into_owned()).collect();
        Ok(Yardstick::Ref {
            name: name.to_owned(),
            harness: reference.harness.clone(),
            changed_files,
            edited,
            deleted,
        })
    }

    async fn fixtures_differ(&self, case: &Case, then: &[Entry]) -> Result<bool> {
        // A link may stay as it is while what it leads to is edited.
        let places =
            case.stage.sources().flat_map(|from| [Some(from.clone()), from.canonicalize().ok()]);
        for from in BTreeSet::from_iter(places.flatten()) {
            if let Ok(path) = from.strip_prefix(self.yard.checkout.root())
                && self.differs(path, then).await?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Whether the file or folder at `path` in the checkout is other than it was `then`.
    async fn differs(&self, path: &Path, then: &[Entry]) -> Result<bool> {
        let Yard { checkout, nursery, .. } = &self.yard;
        let is_near =
            |entry: &&Entry| entry.path.starts_with(path) || path.starts_with(&entry.path);
        let mut old = Vec::from_iter(then.iter().filter(is_near));
        // Git has one entry for all that is behind a link or in a submodule.
        let known = HashSet::<_>::from_iter(old.iter().map(|entry| entry.path.as_path()));
        let whole = Fixture { path: path.to_owned(), from: checkout.root().join(path) };
        let is_known = |(file, _): &(PathBuf, _)| file.ancestors().any(|it| known.contains(it));
        if !self.yard.fixture(&whole).await?.iter().all(is_known) {
            return Ok(true);
        }

        old.retain(|entry| entry.mode != Mode::Submodule && !self.yard.is_harness(&entry.path));
        let mut unlike = Vec::new();
        for (entry, was) in old.iter().zip(nursery.repository().blobs(&old).await?) {
            let now = read(&checkout.root().join(&entry.path), false)?;
            if !matches!(now, Some(Graft::Content(_, now)) if now == was) {
                unlike.push(*entry);
            }
        }
        Ok(unlike.len() > checkout.unedited(unlike).await?.len())
    }
}
