//! The files of the harness that no case guards.

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use tackroom_eval::Case;
use tackroom_eval::sampling::Arm;

use super::bench::Bench;
use crate::config::FOLDER;
use crate::init::is_as_shipped;

/// Files of the harness that are written for a model to read. The rest is read by programs.
const PROSE: [&str; 5] = ["j2", "jinja", "md", "mdc", "txt"];

impl Bench {
    /// The prose and flows of the harness that no case runs or shows to a model, if all have tapes.
    /// Each case comes with whether its tape fits today's harness.
    pub(super) fn never_loaded<'a>(
        &self,
        cases: impl Iterator<Item = (&'a Case, bool)>,
    ) -> Option<Vec<String>> {
        let (version, project) = &self.arms[&Arm::Candidate];
        let is_for_a_model = |path: &&PathBuf| {
            path.parent() == Some(&Path::new(FOLDER).join("flows"))
                || path.extension().is_some_and(|end| PROSE.iter().any(|it| end == *it))
        };
        let paths = version.entries.iter().map(|entry| &entry.path);
        let mut unloaded: BTreeSet<_> = paths.filter(is_for_a_model).collect();
        for (case, fits) in cases {
            let tape = self.tape_of(case).ok()?;
            let quoted: HashSet<_> = tape.quoted().map(Path::new).collect();
            let sources = match case.scenario() {
                Some(_) => self.contracts().ok()?.files().cloned().collect(),
                None => case.flow(project.library(), Vec::new()).ok()?.sources(&project.root),
            };
            // A file that is newer than a stale tape may be why it is stale.
            let is_known =
                |path: &Path| fits || tape.files().contains_key(&*path.to_string_lossy());
            unloaded.retain(|path| {
                is_known(path)
                    && !quoted.contains(path.as_path())
                    && !sources.iter().any(|source| path.starts_with(source))
            });
        }
        // Nobody needs to be told of starters that they have never touched.
        unloaded.retain(|path| !is_as_shipped(&version.root, path));
        Some(unloaded.iter().map(|path| path.display().to_string()).collect())
    }
}
