//! Which untracked files a snapshot leaves out.

use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::view::Rules;
use crate::git::error::cannot;
use crate::git::{Entry, Result};

/// What test runners and package managers drop, often counting on a `.gitignore` of their own.
const CACHES: &[&str] = &[
    ".coverage",
    ".hypothesis",
    ".mypy_cache",
    ".nox",
    ".nyc_output",
    ".pytest_cache",
    ".ruff_cache",
    ".tox",
    ".venv",
    "__pycache__",
    "node_modules",
];

/// Names that could be anybody's, and the file inside that shows them to be a tool's.
const MARKED_CACHES: &[(&str, &str)] =
    &[("env", "pyvenv.cfg"), ("target", "CACHEDIR.TAG"), ("venv", "pyvenv.cfg")];

#[derive(Debug)]
pub(super) struct Ignores {
    by_folder: HashMap<PathBuf, Gitignore>,
    /// The base commit's files and folders.
    base: HashSet<OsString>,
}

impl Ignores {
    /// `files` run from the weakest to the strongest.
    pub(super) fn new(files: &[Rules], base: &[Entry]) -> Result<Self> {
        let mut builders = HashMap::new();
        for file in files {
            let builder =
                builders.entry(&file.folder).or_insert_with(|| GitignoreBuilder::new("."));
            for line in String::from_utf8_lossy(&file.text).lines() {
                // A pattern that is malformed matches nothing, as in git.
                let _ = builder.add_line(None, &literal_braces(line));
            }
        }
        let build = |(folder, builder): (&PathBuf, GitignoreBuilder)| match builder.build() {
            Ok(rules) => Ok((folder.clone(), rules)),
            Err(e) => Err(cannot("use", &folder.join(".gitignore"))(std::io::Error::other(e))),
        };
        let by_folder = builders.into_iter().map(build).collect::<Result<_>>()?;
        let mut names = HashSet::with_capacity(base.len());
        base.iter().for_each(|entry| insert_with_parents(&mut names, &entry.path));
        Ok(Self { by_folder, base: names })
    }

    pub(super) fn in_base(&self, path: &OsStr) -> bool {
        self.base.contains(path)
    }

    /// Judges `path` alone: the caller knows whether its folder is ignored.
    pub(super) fn covers(&self, root: &Path, path: &Path, is_folder: bool) -> bool {
        let verdict = path.ancestors().skip(1).find_map(|folder| {
            let rules = self.by_folder.get(folder)?;
            let found = rules.matched(path.strip_prefix(folder).ok()?, is_folder);
            (!found.is_none()).then(|| found.is_ignore())
        });
        verdict.unwrap_or_else(|| !self.in_base(path.as_os_str()) && is_cache(root, path))
    }
}

pub(super) fn insert_with_parents(names: &mut HashSet<OsString>, path: &Path) {
    for name in path.ancestors().map(Path::as_os_str) {
        if names.contains(name) {
            break;
        }
        names.insert(name.to_owned());
    }
}

/// Whether `path` is what a well-known tool keeps for itself.
pub fn is_cache(root: &Path, path: &Path) -> bool {
    let name = path.file_name().and_then(OsStr::to_str).unwrap_or_default();
    let is_marked = |&(known, mark)| name == known && root.join(path).join::<&str>(mark).exists();
    CACHES.contains(&name) || MARKED_CACHES.iter().any(is_marked)
}

/// The matcher reads `{a,b}` as a choice. Git does not, and we must ignore no more than git does.
fn literal_braces(line: &str) -> String {
    let (mut pattern, mut escaped) = (String::new(), false);
    for character in line.chars() {
        if matches!(character, '{' | '}') && !escaped {
            pattern.push('\\');
        }
        escaped = character == '\\' && !escaped;
        pattern.push(character);
    }
    pattern
}
