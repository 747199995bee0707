//! The folder that stands in for `~/.claude` or `~/.codex` in a trial.

use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::Turn;

/// It lasts for one start of the CLI, because the settings that it is given can hold keys.
pub(crate) struct TrialHome(PathBuf);

impl TrialHome {
    /// The CLI's folder of `transcripts` is the trial's, so that a retry finds its conversation.
    pub(crate) fn new(turn: &Turn<'_>, transcripts: &str) -> io::Result<Self> {
        let (home, kept) = (Self(turn.folder.join("home")), turn.request.private.join(transcripts));
        std::fs::create_dir(home.path())?;
        std::fs::create_dir_all(&kept)?;
        home.link(transcripts, &kept)?;
        Ok(home)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn write(&self, name: impl AsRef<Path>, text: &str) -> io::Result<()> {
        std::fs::write(self.0.join(name), text)
    }

    pub(crate) fn link(&self, name: &str, target: &Path) -> io::Result<()> {
        symlink(target, self.0.join(name))
    }
}

/// What a trial keeps of the user's settings is listed, so that a setting new to us is left out.
pub(crate) fn only(keys: &[&str], settings: &Value) -> Value {
    let kept = keys.iter().filter_map(|key| Some((*key, settings.get(key)?.clone())));
    kept.collect()
}

/// One of the user's files, or null if it is missing. To go on without a file that cannot be
/// read could send their code to another provider than the one that it names.
pub(crate) fn read_settings<E: ToString>(
    file: &Path,
    parse: impl Fn(&str) -> Result<Value, E>,
) -> io::Result<Value> {
    let parsed = match std::fs::read_to_string(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Value::Null),
        Err(error) => Err(error.to_string()),
        Ok(text) if text.trim().is_empty() => return Ok(Value::Null),
        Ok(text) => parse(&text).map_err(|error| error.to_string()),
    };
    parsed.map_err(|why| {
        let file = file.display();
        io::Error::other(format!("a trial takes your provider from {file}; mend that file: {why}"))
    })
}
