//! Makes the workspace test its own code, in an environment that was set up for the checkout.

mod cargo;
mod python;

use std::path::{Path, PathBuf};

use crate::sandbox::resolved;
use crate::{Environment, ShellError, Site};

/// Variables that say where code is found, as one path or a list of them.
const CODE_PATHS: &[&str] = &[
    "BUNDLE_GEMFILE",
    "CLASSPATH",
    "DYLD_LIBRARY_PATH",
    "GOPATH",
    "GOWORK",
    "LD_LIBRARY_PATH",
    "MYPYPATH",
    "NODE_PATH",
    "PERL5LIB",
    "PYTHONPATH",
    "RUBYLIB",
    "UV_PROJECT",
];

pub(crate) struct Relocation<'a> {
    site: Site<'a>,
    real_checkout: PathBuf,
    real_workspace: PathBuf,
}

impl<'a> Relocation<'a> {
    pub(crate) fn new(site: Site<'a>) -> Self {
        Self {
            site,
            real_checkout: resolved(site.checkout),
            real_workspace: resolved(site.workspace),
        }
    }

    pub(crate) fn apply(&self, mut environment: Environment) -> Result<Environment, ShellError> {
        for name in CODE_PATHS {
            let paths = environment.paths(name);
            if !paths.is_empty() {
                let moved = paths.into_iter().map(|path| self.twin(&path).unwrap_or(path));
                environment = environment.with_paths(name, moved);
            }
        }
        let path = self.search_path(&environment);
        python::relocate(self, cargo::relocate(self, environment.with_paths("PATH", path)))
    }

    /// The same place in the workspace, if `path` is in the checkout.
    fn twin(&self, path: &Path) -> Option<PathBuf> {
        let real = resolved(Some(path).filter(|path| path.is_absolute())?);
        let within = real.strip_prefix(&self.real_checkout).ok()?;
        let twin = self.site.workspace.components().chain(within.components());
        (!real.starts_with(&self.real_workspace)).then(|| twin.collect())
    }

    fn search_path(&self, environment: &Environment) -> Vec<PathBuf> {
        // A repository of dotfiles contains every tool that is installed under HOME.
        let is_home = environment.path("HOME").is_some_and(|home| self.twin(&home).is_some());
        let mut path = vec![self.site.workspace.join(".venv/bin")];
        let mut inherited = environment.paths("PATH");
        if inherited.is_empty() {
            inherited = vec!["/usr/bin".into(), "/bin".into()];
        }
        for dir in inherited {
            let twin = self.twin(&dir);
            let stays = twin.is_none() || is_home || python::is_environment(&dir);
            path.extend(twin.filter(|twin| !path.contains(twin)));
            path.extend(stays.then_some(dir));
        }
        path
    }
}
