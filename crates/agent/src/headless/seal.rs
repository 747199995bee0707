//! The CLIs' project settings as they were before any agent could write them.
//!
//! Such files name programs that a CLI starts outside the sandbox. The `protected` check catches a
//! change to them only after the attempt, and the retry would load it.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use tackroom_core::{Activity, Digest};
use tackroom_host::replace_file;

use super::parse_json;
use crate::{Agent, Request};

const CLAUDE_SETTINGS: &str = ".claude/settings.json";
/// What the CLIs read from a project's folder, or from any folder below it.
const PLACES: [&str; 6] = [
    CLAUDE_SETTINGS,
    ".claude/agents",
    ".claude/commands",
    ".claude/skills",
    ".mcp.json",
    ".codex",
];
const EXTENSIONS: [&str; 3] = ["json", "md", "toml"];
const FILE: &str = "sealed-settings.json";

/// By path from the workspace: the text of `CLAUDE_SETTINGS`, and a digest of each other file.
type Files = BTreeMap<String, String>;

#[derive(Debug)]
pub(crate) struct Seal {
    then: Files,
    now: Files,
}

impl Agent {
    /// Notes the settings that `claude` and `codex` may load from `workspace`, once for each
    /// `private` folder. If this is not called before a run's first step, their first attempt does it.
    pub fn seal_settings(workspace: &Path, private: &Path) -> io::Result<()> {
        if private.join(FILE).exists() { Ok(()) } else { store(&read(workspace), private) }
    }
}

impl Seal {
    pub(crate) fn check(request: &Request<'_>) -> io::Result<Self> {
        let now = read(request.shell.dir());
        let then = match std::fs::read(request.private.join(FILE)) {
            Ok(json) => serde_json::from_slice(&json)?,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                store(&now, request.private)?;
                now.clone()
            }
            Err(error) => return Err(error),
        };
        Ok(Self { then, now })
    }

    /// A notice for the trace, if anything in or below a file or folder of these names has changed.
    pub(crate) fn broken(&self, names: &[&str]) -> Option<Activity> {
        let path = (self.now.keys().chain(self.then.keys()))
            .filter(|path| path.split('/').any(|part| names.contains(&part)))
            .find(|path| self.now.get(*path) != self.then.get(*path))?;
        let text =
            format!("{path} changed during the run, so the project's settings are not loaded");
        Some(Activity::Notice { text })
    }

    pub(crate) fn original_claude_settings(&self) -> Option<serde_json::Value> {
        parse_json(self.then.get(CLAUDE_SETTINGS)?).ok()
    }
}

fn read(workspace: &Path) -> Files {
    // Like the CLIs, this looks in no ignored folder, but reads their own folders even if ignored.
    let mut folders = WalkBuilder::new(workspace);
    folders.hidden(false).ignore(false).filter_entry(|entry| {
        entry.file_type().is_some_and(|kind| kind.is_dir()) && entry.file_name() != ".git"
    });
    let places = folders.build().flatten().flat_map(|dir| PLACES.map(|it| dir.path().join(it)));
    let files = places.filter(|place| place.exists()).flat_map(|place| {
        WalkBuilder::new(place).standard_filters(false).follow_links(true).build().flatten()
    });
    let is_setting = |path: &PathBuf| {
        path.is_file() && EXTENSIONS.iter().any(|it| path.extension() == Some(it.as_ref()))
    };
    let entry = |path: PathBuf| {
        let content = String::from_utf8_lossy(&std::fs::read(&path).ok()?).into_owned();
        let path = path.strip_prefix(workspace).ok()?.display().to_string();
        let kept = if path == CLAUDE_SETTINGS { content } else { Digest::of(content) };
        Some((path, kept))
    };
    files.map(ignore::DirEntry::into_path).filter(is_setting).filter_map(entry).collect()
}

fn store(files: &Files, private: &Path) -> io::Result<()> {
    replace_file(&private.join(FILE), &serde_json::to_vec(files)?)
}
