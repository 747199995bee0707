//! Finds the files that differ from a tree when there is no earlier stamp to go by.

use std::collections::HashSet;
use std::path::PathBuf;

use super::view::View;
use crate::git::disk::{self, Stamp};
use crate::git::{Entry, Mode, Result, cli};

/// Those of `found` that differ from their entries, which the private index must hold.
pub(super) async fn differing(
    view: &View,
    entries: &[Entry],
    found: &[(PathBuf, Stamp)],
) -> Result<HashSet<PathBuf>> {
    let git = view.index.git();
    // Looking into a submodule would run git there, under the agent's configuration.
    git.call("update-index -q --ignore-submodules --refresh").exiting(&[0, 1]).await?;
    let listing = git.call("diff-files -z --name-only --ignore-submodules=all").run().await?;
    let mut differing: HashSet<_> = cli::records(&listing).map(cli::path).collect();
    let submodules = entries.iter().filter(|entry| entry.mode == Mode::Submodule);
    let replaced = submodules.filter(|entry| !disk::is_folder(&view.root().join(&entry.path)));
    differing.extend(replaced.map(|entry| entry.path.clone()));

    // A file that was committed against its own attributes always looks changed to git.
    let modes = found.iter().filter(|(path, _)| differing.contains(path));
    let modes: HashSet<_> = modes.filter_map(|(path, stamp)| Some((path, mode(stamp)?))).collect();
    let suspects: Vec<_> = entries.iter().filter(|e| modes.contains(&(&e.path, e.mode))).collect();
    if !suspects.is_empty() {
        let line = |entry: &&Entry| [cli::quoted(cli::bytes(&entry.path)), vec![b'\n']].concat();
        let call = git.call("hash-object --no-filters --stdin-paths");
        let ids = call.input(suspects.iter().flat_map(line).collect::<Vec<_>>()).text().await?;
        for (entry, _) in suspects.iter().zip(ids.lines()).filter(|(entry, id)| entry.id == *id) {
            differing.remove(&entry.path);
        }
    }
    Ok(differing)
}

/// `None` unless it is a regular file.
fn mode(stamp: &Stamp) -> Option<Mode> {
    match stamp.mode & 0o170_100 {
        0o100_000 => Some(Mode::File),
        0o100_100 => Some(Mode::Executable),
        _ => None,
    }
}
