//! How the cases differ from those at a git ref. Both arms run today's, so a person should know.

use std::collections::HashMap;
use std::path::Path;

use tackroom_core::Source;
use tackroom_eval::sampling::Arm;
use tackroom_eval::{Case, FOLDER, Suite, Yardstick};
use tackroom_host::git::{Entry, Graft};

use super::bench::Bench;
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
        let root = self.yard.checkout.root();
        for from in case.stage.sources() {
            let Ok(path) = from.strip_prefix(root) else { continue };
            let old: Vec<_> = then
                .iter()
                .filter(|entry| entry.path.starts_with(path) && !self.yard.is_harness(&entry.path))
                .collect();
            let old: HashMap<_, _> = old
                .iter()
                .map(|entry| &entry.path)
                .zip(self.yard.nursery.repository().blobs(&old).await?)
                .collect();
            let new = self
                .yard
                .fixture(&tackroom_eval::Fixture { path: path.to_owned(), from: from.clone() })
                .await?;
            let is_same = |(path, now): &(_, Graft)| matches!(now, Graft::Content(_, now) if old.get(path) == Some(now));
            if old.len() != new.len() || !new.iter().all(is_same) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
