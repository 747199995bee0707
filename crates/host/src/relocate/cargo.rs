//! Keeps cargo out of a build folder that the checkout uses too.
//!
//! Cargo names a build after the package's place within its workspace and judges freshness by file
//! times, so two trees that share a folder get each other's programs.

use std::path::{Path, PathBuf};

use super::Relocation;
use crate::Environment;

/// Each key of cargo's `[build]` table that names such a folder, with its variables by precedence.
const FOLDERS: [(&str, &[&str]); 2] = [
    ("target-dir", &["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"]),
    ("build-dir", &["CARGO_BUILD_BUILD_DIR"]),
];

pub(super) fn relocate(relocation: &Relocation<'_>, mut environment: Environment) -> Environment {
    let site = relocation.site;
    let home = (environment.path("CARGO_HOME"))
        .or_else(|| environment.path("HOME").map(|home| home.join(".cargo")));
    let configurations: Vec<_> = (site.workspace.ancestors().map(|dir| dir.join(".cargo")))
        .chain(home)
        .filter_map(|dir| Some((read(&dir)?, dir)))
        .collect();
    for (key, variables) in FOLDERS {
        let from_variable = variables.iter().find_map(|name| environment.get(name));
        let from_file = || {
            configurations.iter().find_map(|(table, dir)| {
                Some(dir.parent()?.join(table.get("build")?.get(key)?.as_str()?))
            })
        };
        let Some(folder) = from_variable.map(|dir| site.workspace.join(dir)).or_else(from_file)
        else {
            continue;
        };
        if !is_within(&folder, site.workspace) {
            let own = relocation.twin(&folder).unwrap_or_else(|| site.scratch.join("cargo"));
            environment = variables.iter().copied().fold(environment, Environment::without);
            environment = environment.with(variables[0], own);
        }
    }
    environment
}

fn is_within(folder: &Path, workspace: &Path) -> bool {
    folder.strip_prefix(workspace).is_ok_and(|rest| rest.iter().all(|part| part != ".."))
}

/// A file that cannot be read is cargo's to complain of.
fn read(dir: &Path) -> Option<toml::Table> {
    let files: [PathBuf; _] = ["config", "config.toml"].map(|name| dir.join(name));
    std::fs::read_to_string(files.iter().find(|file| file.is_file())?).ok()?.parse().ok()
}
