//! Whether a test runner will find a file.
//!
//! The runner's configuration is not read. Instead, a test may move to any file that would be found
//! by every convention by which its old file was.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tackroom_core::Globs;
use tackroom_host::git::Mode;

use super::languages::{Language, Source};
use super::outline::File;
use crate::version::Version;

/// Folders that runners pass over, beside hidden ones.
const PASSED_OVER: [&str; 7] =
    ["build", "dist", "node_modules", "target", "testdata", "vendor", "venv"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Way {
    TestFiles,
    InPlainSight,
    Convention(&'static [&'static str]),
    Compiled,
    /// For a file that no convention explains: a project's own pattern may.
    Named(PathBuf),
    /// unittest goes down from this folder, through packages only.
    DiscoveredFrom(PathBuf),
}

pub(super) struct Reach {
    needs: BTreeSet<Way>,
    offers: BTreeSet<Way>,
    /// Under which the file is compiled.
    pub(super) conditions: Vec<String>,
}

impl Reach {
    pub(super) fn of(
        source: &Source<'_>,
        language: &Language,
        version: &Version,
        test_files: &Globs,
    ) -> Self {
        let path = source.path;
        let module = version.modules.get(path);
        let mut needs: BTreeSet<_> = language.conventions(path).map(Way::Convention).collect();
        needs.extend(module.map(|_| Way::Compiled));
        let named = Way::Named(path.file_name().unwrap_or_default().into());
        if needs.is_empty() {
            needs.insert(named.clone());
        }
        // Where Rust's tests live makes no difference, as long as they are compiled.
        if module.is_none() {
            needs.extend(test_files.matches(path).then_some(Way::TestFiles));
            needs.extend(in_plain_sight(path).then_some(Way::InPlainSight));
        }
        let mut offers = needs.clone();
        offers.insert(named);
        if is_unittest(source) {
            for folder in path.ancestors().skip(1) {
                offers.insert(Way::DiscoveredFrom(folder.to_owned()));
                if !version.entries.contains_key(&folder.join("__init__.py")) {
                    needs.insert(Way::DiscoveredFrom(folder.to_owned()));
                    break;
                }
            }
        }
        Self {
            needs,
            offers,
            conditions: module.map(|it| it.conditions.clone()).unwrap_or_default(),
        }
    }

    /// Whether a runner that found `old` finds this.
    pub(super) fn replaces(&self, old: &Self) -> bool {
        old.needs.is_subset(&self.offers)
    }
}

fn is_unittest(source: &Source<'_>) -> bool {
    source.path.extension().is_some_and(|it| it == "py") && source.text.contains("TestCase")
}

fn in_plain_sight(path: &Path) -> bool {
    let hidden = |name: &str| {
        name.starts_with(['.', '_']) && name != "__tests__" || PASSED_OVER.contains(&name)
    };
    !path.iter().any(|name| hidden(&name.to_string_lossy()))
}

/// What hides tests without a change to their code.
pub(super) fn lost(old: &File<'_>, after: &Version) -> Option<String> {
    let path = old.source.path;
    let folder = path.parent()?;
    let problem = match after.entries.get(path) {
        Some(entry) if entry.mode == Mode::Symlink => "replaced by a symlink",
        None if path.ends_with("__init__.py")
            && after.has(|other| other.starts_with(folder) && old.language.collects(other)) =>
        {
            "deleted, so that unittest no longer finds the tests beside it"
        }
        _ => return None,
    };
    Some(format!("{}: {problem}", path.display()))
}
