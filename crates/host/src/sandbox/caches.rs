//! Where package managers and compilers keep what they download and build.
//!
//! Each is named narrowly. `~/.cache` as a whole holds scripts that shells and git hooks run, and
//! `~/.cargo` holds programs and configuration.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::resolved;
use crate::Environment;

pub(super) struct Cache {
    pub(super) path: PathBuf,
    is_file: bool,
    /// Its tool is installed, so it is worth making.
    wanted: bool,
}

impl Cache {
    /// Whether it exists, after making it if it is wanted. A read-only home is no error.
    pub(super) fn provide(&self) -> bool {
        let make = || match self.path.parent().filter(|_| self.is_file) {
            Some(dir) => {
                std::fs::create_dir_all(dir).and_then(|()| File::create_new(&self.path).map(drop))
            }
            None => std::fs::create_dir_all(&self.path),
        };
        (self.wanted && make().is_ok()) || self.path.exists()
    }
}

pub(super) fn usual(environment: &Environment) -> Vec<Cache> {
    // Python's multiprocessing keeps its semaphores here.
    let mut caches = vec![Cache { path: "/dev/shm".into(), is_file: false, wanted: false }];
    let Some(home) = environment.path("HOME") else { return caches };
    let or = |name: &str, default: PathBuf| environment.path(name).unwrap_or(default);
    let has = |program: &str| environment.find(program).is_some();
    let mut folders = |wanted: bool, paths: &[PathBuf]| {
        caches.extend(paths.iter().map(|path| Cache {
            path: path.clone(),
            is_file: false,
            wanted,
        }));
    };

    let xdg = or("XDG_CACHE_HOME", home.join(".cache"));
    let native = if cfg!(target_os = "macos") { home.join("Library/Caches") } else { xdg.clone() };
    let cargo = or("CARGO_HOME", home.join(".cargo"));
    let go = environment.paths("GOPATH").into_iter().next().filter(|path| path.is_absolute());
    let go = go.unwrap_or_else(|| home.join("go")).join("pkg");

    folders(has("cargo"), &[cargo.join("registry"), cargo.join("git")]);
    folders(has("sccache"), &[or("SCCACHE_DIR", native.join("sccache"))]);
    folders(has("ccache"), &[or("CCACHE_DIR", native.join("ccache"))]);
    folders(
        has("node"),
        &[
            or("npm_config_cache", or("NPM_CONFIG_CACHE", home.join(".npm"))),
            or("COREPACK_HOME", xdg.join("node/corepack")),
            native.join("node-gyp"),
            native.join("pnpm"),
        ],
    );
    folders(has("pnpm"), pnpm_store(environment).as_slice());
    folders(has("yarn"), &[or("YARN_CACHE_FOLDER", native.join("yarn")), home.join(".yarn/berry")]);
    folders(has("bun"), &[or("BUN_INSTALL", home.join(".bun")).join("install/cache")]);
    folders(has("deno"), &[or("DENO_DIR", native.join("deno"))]);
    folders(has("python3"), &[or("PIP_CACHE_DIR", native.join("pip"))]);
    folders(has("uv"), &[or("UV_CACHE_DIR", xdg.join("uv"))]);
    let poetry = or("POETRY_CACHE_DIR", native.join("pypoetry"));
    folders(has("poetry"), &[poetry.join("cache"), poetry.join("artifacts")]);
    folders(
        has("go"),
        &[
            or("GOMODCACHE", go.join("mod")),
            go.join("sumdb"),
            or("GOCACHE", native.join("go-build")),
        ],
    );
    folders(has("mvn"), &[home.join(".m2/repository")]);

    let wanted = has("cargo");
    let locks = [".package-cache", ".package-cache-mutate"];
    caches.extend(locks.map(|name| Cache { path: cargo.join(name), is_file: true, wanted }));
    caches
}

/// A home for pnpm in the scratch folder, whose store is a link to the real one.
///
/// pnpm's real home is on PATH and so not writable. Finding that, pnpm would put a new store in the
/// workspace, among the agent's changes.
pub(super) fn pnpm_home(
    environment: &Environment,
    scratch: &Path,
    writable: &[PathBuf],
) -> PathBuf {
    let home = scratch.join("pnpm");
    let store = pnpm_store(environment).map(|store| resolved(&store));
    let store = store.filter(|store| writable.iter().any(|dir| store.starts_with(dir)));
    if let Some(store) = store.filter(|store| store.is_dir()) {
        // If it is there already, so is the link. Without one, pnpm starts a store for this run.
        let _ = std::fs::create_dir(&home)
            .and_then(|()| std::os::unix::fs::symlink(store, home.join("store")));
    }
    home
}

fn pnpm_store(environment: &Environment) -> Option<PathBuf> {
    let data = if cfg!(target_os = "macos") { "Library" } else { ".local/share" };
    let data = environment.path("XDG_DATA_HOME").or(environment.path("HOME").map(|h| h.join(data)));
    Some(environment.path("PNPM_HOME").or(data.map(|data| data.join("pnpm")))?.join("store"))
}
