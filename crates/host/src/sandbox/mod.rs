//! What commands may write, and how the operating system is made to enforce it.

mod caches;
#[cfg(target_os = "linux")]
mod landlock;
#[cfg(any(test, not(target_os = "linux")))]
mod seatbelt;
mod spec;

use std::path::{Path, PathBuf};

#[cfg(target_os = "linux")]
use self::landlock as system;
#[cfg(not(target_os = "linux"))]
use self::seatbelt as system;
pub use self::spec::SandboxSpec;
pub(crate) use self::system::confine;
use crate::{Environment, ShellError, Site};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Sandbox {
    Off,
    /// `writable` adds to the workspace, the scratch folder and the usual caches.
    On {
        writable: Vec<PathBuf>,
    },
}

impl Default for Sandbox {
    fn default() -> Self {
        Self::On { writable: Vec::new() }
    }
}

impl Sandbox {
    /// What enforces the sandbox on this machine, or why nothing can.
    pub fn probe() -> Result<String, String> {
        system::probe()
    }

    /// The paths that commands may write outside the run's own folders. Missing ones are made,
    /// since a rule can only name what exists.
    pub(crate) fn open(
        &self,
        site: Site<'_>,
        environment: &Environment,
    ) -> Result<Vec<PathBuf>, ShellError> {
        let Self::On { writable: configured } = self else { return Ok(Vec::new()) };
        Self::probe().map_err(ShellError::Unenforceable)?;
        let guarded = [("your checkout", site.checkout), ("tackroom's state", site.state)]
            .map(|(what, path)| (what, resolved(path)));

        let mut writable = Vec::new();
        for path in outermost(configured.clone()) {
            let real = resolved(&path);
            if let Some((what, inner)) = guarded.iter().find(|(_, inner)| inner.starts_with(&real))
            {
                return Err(ShellError::TooWide { path, what, inner: inner.clone() });
            }
            if !real.exists() {
                std::fs::create_dir_all(&real).map_err(ShellError::at(&path))?;
            }
            writable.push(real);
        }

        let programs: Vec<_> = environment.paths("PATH").iter().map(|dir| resolved(dir)).collect();
        let is_safe = |real: &Path| {
            !guarded.iter().any(|(_, dir)| dir.starts_with(real) || real.starts_with(dir))
                && !programs.iter().any(|dir| dir.starts_with(real))
        };
        for cache in caches::usual(environment) {
            // Inside a configured path it is writable already, and may have been made a link.
            let is_covered = configured.iter().any(|outer| cache.path.starts_with(outer));
            let real = resolved(&cache.path);
            if !is_covered && is_safe(&real) && cache.provide() {
                writable.push(real);
            }
        }
        Ok(outermost(writable))
    }

    /// Points tools at the `writable` paths that [`open`](Self::open) found, where need be.
    pub(crate) fn adapt(
        &self,
        environment: Environment,
        scratch: &Path,
        writable: &[PathBuf],
    ) -> Environment {
        if *self == Self::Off {
            return environment;
        }
        let pnpm_home = caches::pnpm_home(&environment, scratch, writable);
        environment.with("PNPM_HOME", pnpm_home)
    }
}

/// Drops each path that lies within another. A command could swap the inner one for a link, and
/// so choose what the next command may write.
pub(crate) fn outermost(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    paths.sort();
    paths.dedup_by(|path, outer| path.starts_with(outer));
    paths
}

/// The path without links, as far as it exists.
pub fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| match path.parent().zip(path.file_name()) {
        Some((parent, name)) => resolved(parent).join(name),
        None => path.to_owned(),
    })
}
