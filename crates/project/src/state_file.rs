//! Small files that must survive a crash: each is whole, or not there.

use std::io;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tackroom_host::replace_file;

use crate::{Error, Result};

const VERSION: u32 = 1;

/// What [`write_state`] left, if anything.
pub(crate) fn read_state<T: DeserializeOwned>(file: &Path) -> Result<Option<T>> {
    let unreadable = |why: &dyn std::fmt::Display| {
        Error::Unusable(format!("cannot read {}: {why}", file.display()))
    };
    let bytes = match std::fs::read(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        read => read.map_err(|error| unreadable(&error))?,
    };
    let state: Value = serde_json::from_slice(&bytes).map_err(|error| unreadable(&error))?;
    if state["version"] != VERSION {
        return Err(unreadable(&"another version of tackroom wrote it"));
    }
    serde_json::from_value(state).map_err(|error| unreadable(&error))
}

/// Writes an object whole and durably, with the version of its format.
pub(crate) fn write_state(file: &Path, state: &impl Serialize) -> Result<()> {
    let mut state = json!(state);
    state["version"] = json!(VERSION);
    write_whole(file, &state.to_string())
}

/// It need not exist.
pub(crate) fn remove_state(file: &Path) -> Result<()> {
    match std::fs::remove_file(file) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        removed => removed.map_err(Error::writing(file)),
    }
}

pub(crate) fn write_whole(file: &Path, text: &str) -> Result<()> {
    replace_file(file, text.as_bytes()).map_err(Error::writing(file))
}
