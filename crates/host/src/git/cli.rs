//! Calls `git` in such a way that git calls nothing else, and speaks its wire formats.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};

use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::{GitError, Result};
use crate::Host;

/// Each would change what git sees or prints. No [`Host`] has those that name another repository.
const DROPPED: &[&str] = &[
    "GIT_ATTR_SOURCE",
    "GIT_CONFIG_PARAMETERS",
    "GIT_DIFF_OPTS",
    "GIT_EXTERNAL_DIFF",
    "GIT_GLOB_PATHSPECS",
    "GIT_ICASE_PATHSPECS",
    "GIT_NOGLOB_PATHSPECS",
];

const VARIABLES: [(&str, &str); 5] = [
    ("GIT_LITERAL_PATHSPECS", "1"),
    ("GIT_NO_REPLACE_OBJECTS", "1"),
    // Without this, `git status` rewrites the user's index.
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_TERMINAL_PROMPT", "0"),
    ("LC_ALL", "C"),
];

const SETTINGS: &[&str] = &[
    "commit.gpgSign=false",
    "core.fsmonitor=false",
    "core.fsync=objects,reference",
    "core.fsyncMethod=fsync",
    "core.hooksPath=/dev/null",
    "core.safecrlf=false",
    "gc.auto=0",
    "i18n.commitEncoding=UTF-8",
    "maintenance.auto=false",
    "submodule.recurse=false",
];

/// Where git runs, and with what.
#[derive(Clone, Debug)]
pub(super) struct Git {
    host: Host,
    dir: PathBuf,
    variables: Vec<(&'static str, OsString)>,
    settings: Vec<&'static str>,
}

impl Git {
    /// Lets git find the repository itself, so `dir` must be the user's.
    pub(super) fn searching(host: &Host, dir: &Path) -> Self {
        Self { host: host.clone(), dir: dir.to_owned(), variables: vec![], settings: vec![] }
    }

    pub(super) fn new(host: &Host, git_dir: &Path, work_tree: &Path) -> Self {
        Self::searching(host, work_tree).var("GIT_DIR", git_dir).var("GIT_WORK_TREE", work_tree)
    }

    pub(super) fn var(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.variables.push((name, value.into()));
        self
    }

    pub(super) fn settings(mut self, settings: &[&'static str]) -> Self {
        self.settings.extend(settings);
        self
    }

    pub(super) fn dir(&self) -> &Path {
        &self.dir
    }

    /// `subcommand` is split at spaces. Anything that varies goes through [`Call::arg`].
    pub(super) fn call(&self, subcommand: &'static str) -> Call<'_> {
        let mut command = self.host.own_command("git");
        for name in DROPPED {
            command.env_remove(name);
        }
        command.current_dir(&self.dir).envs(VARIABLES).envs(self.variables.iter().cloned());
        for setting in SETTINGS.iter().chain(&self.settings) {
            command.args(["-c", setting]);
        }
        command.arg("--no-pager").args(subcommand.split(' '));
        Call { dir: &self.dir, subcommand, command, input: Vec::new() }
    }
}

pub(super) struct Call<'a> {
    dir: &'a Path,
    subcommand: &'static str,
    command: Command,
    input: Vec<u8>,
}

impl Call<'_> {
    pub(super) fn arg(mut self, arg: impl AsRef<OsStr>) -> Self {
        self.command.arg(arg);
        self
    }

    pub(super) fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self
    }

    /// For commands that answer with their exit code: any in `codes` is a success.
    pub(super) async fn exiting(mut self, codes: &[i32]) -> Result<Output> {
        let command = self.command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.stderr(Stdio::piped()).spawn().map_err(|error| {
            if self.dir.is_dir() {
                GitError::Start(error)
            } else {
                GitError::Io { action: "enter", path: self.dir.to_owned(), error }
            }
        })?;
        let stdin = child.stdin.take();
        let feed = async {
            if let Some(mut stdin) = stdin {
                // Git stops reading only when it fails, and then its own words are the better error.
                let _ = stdin.write_all(&self.input).await;
            }
        };
        let ((), output) = tokio::join!(feed, child.wait_with_output());
        let output = output.map_err(GitError::Start)?;
        if output.status.code().is_some_and(|code| codes.contains(&code)) {
            return Ok(output);
        }
        let words = text(&output.stderr);
        Err(GitError::Failed {
            command: self.subcommand.to_owned(),
            dir: self.dir.to_owned(),
            message: if words.is_empty() { output.status.to_string() } else { words },
        })
    }

    pub(super) async fn run(self) -> Result<Vec<u8>> {
        Ok(self.exiting(&[0]).await?.stdout)
    }

    pub(super) async fn text(self) -> Result<String> {
        Ok(text(&self.run().await?))
    }
}

pub(super) fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim().to_owned()
}

pub(super) fn path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

pub(super) fn bytes(path: &Path) -> &[u8] {
    path.as_os_str().as_bytes()
}

/// The records of `-z` output.
pub(super) fn records(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|&byte| byte == 0).filter(|record| !record.is_empty())
}

/// Input for `-z --stdin`.
pub(super) fn terminated(paths: &[PathBuf]) -> Vec<u8> {
    paths.iter().flat_map(|path| [bytes(path), b"\0"]).collect::<Vec<_>>().concat()
}

pub(super) fn split_once(record: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    let at = record.iter().position(|&byte| byte == separator)?;
    Some((&record[..at], &record[at + 1..]))
}

/// The quoting that configuration, attributes, alternates and lists of paths all understand.
pub(super) fn quoted(raw: &[u8]) -> Vec<u8> {
    let mut quoted = vec![b'"'];
    for &byte in raw {
        match byte {
            b'"' | b'\\' => quoted.extend([b'\\', byte]),
            b'\n' => quoted.extend(b"\\n"),
            _ => quoted.push(byte),
        }
    }
    quoted.push(b'"');
    quoted
}
