//! Sets of paths, relative to the root of a repository.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use globset::{Glob, GlobBuilder, GlobSet};

use crate::{Diagnostic, Spanned, text};

const MAX_BYTES: usize = 1024;

/// `*` stays within a folder and `**` crosses folders. Naming a folder covers all that is in it.
#[derive(Clone, Debug, Default)]
pub struct Globs {
    globs: Arc<[Glob]>,
    set: Arc<GlobSet>,
}

impl Globs {
    pub fn new(patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self, Diagnostic> {
        let globs = patterns.into_iter().map(|pattern| glob(pattern.as_ref()));
        Self::build(globs.collect::<Result<_, _>>()?)
    }

    /// From a user's file, pointing at the pattern that is wrong.
    pub fn parse(patterns: &[Spanned<String>]) -> Result<Self, Diagnostic> {
        let globs = patterns.iter().map(|pattern| glob(pattern).map_err(|e| e.at(&pattern.span)));
        Self::build(globs.collect::<Result<_, _>>()?).map_err(|error| error.at(&patterns[0].span))
    }

    fn build(globs: Vec<Glob>) -> Result<Self, Diagnostic> {
        let set = GlobSet::new(&globs).map_err(|_| {
            let globs = text::count(globs.len(), "glob");
            Diagnostic::new(format!("a list of {globs} is too intricate to be matched"))
                .help("name folders rather than the files in them, and nest fewer `{ }`")
        })?;
        Ok(Self { globs: globs.into(), set: set.into() })
    }

    pub fn union(&self, other: &Self) -> Result<Self, Diagnostic> {
        Self::build([&*self.globs, &other.globs].concat())
    }

    pub fn matches(&self, path: impl AsRef<Path>) -> bool {
        let mut names = path.as_ref().ancestors().filter(|name| !name.as_os_str().is_empty());
        names.any(|name| self.set.is_match(name))
    }

    pub fn is_empty(&self) -> bool {
        self.globs.is_empty()
    }

    pub fn patterns(&self) -> impl Iterator<Item = &str> {
        self.globs.iter().map(Glob::glob)
    }
}

fn glob(pattern: &str) -> Result<Glob, Diagnostic> {
    if pattern.len() > MAX_BYTES {
        return Err(Diagnostic::new(format!("a glob may hold at most {MAX_BYTES} bytes")));
    }
    let relative = pattern.trim_start_matches("./").trim_matches('/');
    // Each of these would match nothing, and so guard nothing.
    let problem = if relative.starts_with('!') {
        "negation is not supported"
    } else if relative.is_empty() || relative == "." {
        "write `**` for every file"
    } else if relative.split('/').any(|part| part == "..") {
        "it must stay inside the repository"
    } else {
        let built =
            GlobBuilder::new(relative).literal_separator(true).empty_alternates(true).build();
        return built
            .map_err(|error| Diagnostic::new(format!("bad glob `{pattern}`: {}", error.kind())));
    };
    Err(Diagnostic::new(format!("bad glob `{pattern}`: {problem}")))
}

impl fmt::Display for Globs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.patterns().collect::<Vec<_>>().join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::Globs;

    #[test]
    fn a_folder_covers_its_files_however_it_is_written() {
        for pattern in ["tests", "tests/", "./tests/**", "/tests/*"] {
            let globs = Globs::new([pattern]).unwrap();
            assert!(globs.matches("tests/unit/a.py"), "{pattern}");
            assert!(!globs.matches("src/tests/a.py"), "{pattern}");
        }
    }

    #[test]
    fn one_star_stays_in_its_folder() {
        assert!(!Globs::new(["*.py"]).unwrap().matches("src/a.py"));
        assert!(Globs::new(["**/*.py"]).unwrap().matches("a.py"));
    }

    #[test]
    fn an_empty_alternative_counts() {
        assert!(Globs::new(["{,src/}a.py"]).unwrap().matches("a.py"));
    }

    #[test]
    fn patterns_that_could_never_match_are_refused() {
        for pattern in ["!tests/**", "", ".", "../x", "a["] {
            assert!(Globs::new([pattern]).is_err(), "{pattern}");
        }
    }
}
