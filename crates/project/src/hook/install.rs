//! `hook install` and `hook uninstall`: edits the hooks files of this project, and no other.

use std::path::{Path, PathBuf};

use serde::Serialize;
use tackroom_core::{Diagnostic, Source};
use tackroom_hook::Cli;
use tackroom_hook::wiring::{self, PROGRAM_KEY};
use tackroom_host::{replace_file, resolved};

use crate::{Error, Machine, Project, Result};

/// What the hooks will do, and where they were written.
#[derive(Debug, Serialize)]
pub struct Installation {
    pub files: Vec<Wired>,
    pub primer: Option<String>,
    pub protected: Vec<String>,
    /// The names of the gate's checks.
    pub stop: Vec<String>,
    pub keep_days: u32,
}

#[derive(Debug, Serialize)]
pub struct Wired {
    pub agent: Cli,
    pub file: &'static str,
    /// False if it was as it should be already.
    pub changed: bool,
}

pub async fn install(machine: &Machine, agents: &[Cli]) -> Result<Installation> {
    let repository = machine.repository().await?;
    let hooks = Project::load(repository.root(), machine.host.environment(), None)?.hooks;
    let files = rewrite(machine, repository.root(), agents, wiring::install)?;
    repository.configure(PROGRAM_KEY, Some(machine.host.own_program())).await?;
    Ok(Installation {
        files,
        protected: hooks.guard.protected().patterns().map(str::to_owned).collect(),
        stop: hooks.stop.iter().map(|check| check.name().to_owned()).collect(),
        primer: hooks.primer,
        keep_days: hooks.keep_days,
    })
}

/// Needs no settings, so that it works where they are broken or gone.
pub async fn uninstall(machine: &Machine, agents: &[Cli]) -> Result<Vec<Wired>> {
    let repository = machine.repository().await?;
    let root = repository.root();
    let files = rewrite(machine, root, agents, wiring::uninstall)?;
    let is_wired = |cli| {
        read(root, cli).is_ok_and(|it| wiring::uninstall(cli, &it).is_ok_and(|rest| rest != it))
    };
    if !Cli::ALL.into_iter().any(is_wired) {
        repository.configure(PROGRAM_KEY, None).await?;
    }
    Ok(files)
}

/// No file is written unless every one can be edited.
fn rewrite(
    machine: &Machine,
    root: &Path,
    agents: &[Cli],
    edit: fn(Cli, &str) -> Result<String, Diagnostic>,
) -> Result<Vec<Wired>> {
    let mut edits = Vec::new();
    for &agent in agents {
        let (path, old) = (own_file(machine, root, agent)?, read(root, agent)?);
        edits.push((agent, path, Some(edit(agent, &old)?).filter(|new| *new != old)));
    }
    let apply = |(agent, path, new): (Cli, PathBuf, Option<String>)| {
        new.iter().try_for_each(|new| replace(&path, new)).map_err(Error::writing(&path))?;
        Ok(Wired { agent, file: agent.hooks_file(), changed: new.is_some() })
    };
    edits.into_iter().map(apply).collect()
}

/// Where the agent's hooks file really is, provided that it speaks for this project alone.
fn own_file(machine: &Machine, root: &Path, agent: Cli) -> Result<PathBuf> {
    let (file, environment) = (agent.hooks_file(), machine.host.environment());
    let path = resolved(&root.join(file));
    let homes = [environment.get("HOME").map(|home| Path::new(home).join(file))].into_iter();
    let folders = ["CLAUDE_CONFIG_DIR", "CODEX_HOME"].map(|name| environment.get(name));
    let moved = folders.map(|dir| Some(Path::new(dir?).join(path.file_name()?)));
    if path.starts_with(root) && !homes.chain(moved).flatten().any(|own| resolved(&own) == path) {
        return Ok(path);
    }
    let error = format!("{file} is {}, which other projects may use too", path.display());
    Err(Diagnostic::new(error).help("give this project a file of its own").into())
}

fn read(root: &Path, agent: Cli) -> Result<String, Diagnostic> {
    let file = agent.hooks_file();
    if root.join(file).exists() { Source::read_exactly(root, file) } else { Ok(String::new()) }
}

/// An empty file goes, and so does its folder if that is empty then.
fn replace(path: &Path, text: &str) -> std::io::Result<()> {
    if !text.is_empty() {
        return replace_file(path, text.as_bytes());
    }
    std::fs::remove_file(path).map(|()| drop(path.parent().map(std::fs::remove_dir)))
}
