//! The hidden roles in which our own program is executed again.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

use crate::process::{Launch, supervisor};

/// Runs one command at a time, and outlives every process that it starts.
const SUPERVISE: &str = "__supervise";
/// Enters the sandbox and becomes the command.
const CONFINE: &str = "__confine";

/// Called first thing in `main` with the whole argv. `Some` if that asked for a hidden role.
pub fn hidden_role(args: &[OsString]) -> Option<ExitCode> {
    let [_, role, words @ ..] = args else { return None };
    let outcome = match role.to_str()? {
        SUPERVISE => supervisor::run(),
        CONFINE => Launch::from_words(words.iter().cloned()).and_then(|launch| launch.exec()),
        _ => return None,
    };
    Some(outcome.map_or_else(
        |error| {
            // In a role this is the whole program, and stderr is the command's log.
            let _ = writeln!(io::stderr(), "tackroom: {error}");
            ExitCode::from(126)
        },
        |()| ExitCode::SUCCESS,
    ))
}

/// The program that plays the roles.
#[derive(Clone, Debug)]
pub(crate) struct OwnProgram {
    path: PathBuf,
    /// Linux's name for the running image, which still works after an upgrade replaces `path`.
    image: Option<PathBuf>,
}

impl OwnProgram {
    pub(crate) fn new(path: PathBuf) -> Self {
        let identity = |path: &Path| path.metadata().ok().map(|file| (file.dev(), file.ino()));
        let running = identity(Path::new("/proc/self/exe"));
        let is_running = running.is_some() && identity(&path).is_none_or(|id| Some(id) == running);
        let image = (std::fs::canonicalize("/proc/self").ok())
            .filter(|_| is_running)
            .map(|process| process.join("exe"));
        Self { path, image }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// The supervisor stays outside the sandbox, so it gets neither the command's folder nor its
    /// environment, through which the workspace could have it load a library.
    pub(crate) fn supervisor(&self) -> Command {
        let mut command = Command::new(self.image.as_ref().unwrap_or(&self.path));
        command.arg0(&self.path).arg(SUPERVISE).env_clear().current_dir("/");
        command
    }

    /// A script that runs `launch` with the script's one argument added.
    pub(crate) fn wrapper(&self, launch: &Launch) -> io::Result<Vec<u8>> {
        let path = quoted(self.path.as_os_str());
        let image = quoted(self.image.as_ref().unwrap_or(&self.path).as_os_str());
        let words: Vec<_> = launch.to_words()?.iter().map(|word| quoted(word)).collect();
        // The image is out of reach if the script's caller is in a sandbox itself.
        let parts: [&[u8]; _] = [
            b"#!/bin/sh\nprogram=",
            &image,
            b"\n[ -x \"$program\" ] || program=",
            &path,
            b"\nexec \"$program\" ",
            CONFINE.as_bytes(),
            b" ",
            &words.join(&b' '),
            b" \"$1\"\n",
        ];
        Ok(parts.concat())
    }
}

/// One word of a shell script, whatever bytes it holds.
pub(crate) fn quoted(word: &OsStr) -> Vec<u8> {
    let pieces: Vec<_> = word.as_bytes().split(|&byte| byte == b'\'').collect();
    [b"'", &pieces.join(&br"'\''"[..])[..], b"'"].concat()
}
