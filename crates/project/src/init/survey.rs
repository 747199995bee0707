//! The files of a repository, as `init` asks about them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use tackroom_core::{Globs, Source};

#[derive(Debug)]
pub(crate) struct Survey {
    root: PathBuf,
    paths: BTreeSet<String>,
}

impl Survey {
    pub(super) fn new(root: &Path, paths: Vec<PathBuf>) -> Self {
        let paths = paths.into_iter().filter_map(|path| path.into_os_string().into_string().ok());
        Self { root: root.to_owned(), paths: paths.collect() }
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &str> {
        self.paths.iter().map(String::as_str)
    }

    pub(super) fn has(&self, path: &str) -> bool {
        self.paths.contains(path)
    }

    pub(super) fn matching(&self, patterns: &[&str]) -> impl Iterator<Item = &str> + use<'_> {
        let globs = Globs::new(patterns).unwrap_or_default();
        self.paths().filter(move |path| globs.matches(path))
    }

    pub(super) fn has_any(&self, patterns: &[&str]) -> bool {
        self.matching(patterns).next().is_some()
    }

    /// Empty if there is no such file, or it is not text.
    pub(super) fn text(&self, path: &str) -> String {
        Source::read(&self.root, path).map(|source| source.text().to_owned()).unwrap_or_default()
    }
}
