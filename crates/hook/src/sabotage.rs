//! Notices settings of claude's that would switch our hooks off in the middle of a turn.

use std::path::Path;

use serde_json::Value;
use tackroom_core::{Finding, Verdict};
use tackroom_host::resolved;

use crate::guard::LOCAL_SETTINGS;
use crate::{Cli, Payload, Turn, wiring};

impl Payload {
    /// Whether the settings file that changed would, once claude took it up, stop our hooks.
    pub fn disarms(&self, root: &Path) -> bool {
        let Some(file) = &self.file_path else { return false };
        let (settings, shared) = (read(file), root.join(Cli::Claude.hooks_file()));
        switches_off(&settings)
            || resolved(file) == resolved(&shared) && !wiring::is_complete(&settings, Cli::Claude)
    }
}

impl Turn {
    /// A failure, if the hooks were switched off during the turn in a file that no snapshot sees.
    /// The next session would start without them, and nobody would know.
    pub fn sabotage(&self) -> Option<Finding> {
        let log = format!("{LOCAL_SETTINGS} now switches this project's hooks off. Undo that.");
        let is_new = !self.was_switched_off && is_switched_off(&self.root);
        is_new.then(|| Finding::new("protected", Verdict::Fail, log))
    }
}

pub(crate) fn is_switched_off(root: &Path) -> bool {
    switches_off(&read(&root.join(LOCAL_SETTINGS)))
}

fn switches_off(settings: &Value) -> bool {
    let mut variables = settings["env"].as_object().into_iter().flat_map(|env| env.keys());
    settings["disableAllHooks"] == true || variables.any(|name| name.starts_with("TACKROOM_"))
}

/// claude, too, reads past a byte order mark, and takes a file that it cannot read for an empty one.
fn read(settings: &Path) -> Value {
    let bytes = std::fs::read(settings).unwrap_or_default();
    let text = String::from_utf8_lossy(&bytes);
    serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default()
}
