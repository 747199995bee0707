//! How a stored file names a turn, and how the turn is found again.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::Turn;
use crate::lines::uncompressed;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Pointer {
    /// Relative to the folder of the file that holds the pointer.
    pub(crate) file: PathBuf,
    pub(crate) line: u64,
    /// The turn's key, which still finds it once its transcript is archived or moved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) turn: Option<String>,
}

impl Pointer {
    pub(crate) fn to(turn: &Turn, holder: &Path) -> Self {
        Self { file: seen_from(holder, &turn.file), line: turn.line, turn: Some(turn.key.clone()) }
    }
}

/// Values by the turn that they were stored for.
#[derive(Debug)]
pub(crate) struct ByTurn<T> {
    by_key: HashMap<String, Vec<T>>,
    by_place: HashMap<(PathBuf, u64), Vec<T>>,
}

impl<T> Default for ByTurn<T> {
    fn default() -> Self {
        Self { by_key: HashMap::new(), by_place: HashMap::new() }
    }
}

impl<T> ByTurn<T> {
    pub(crate) fn insert(&mut self, holder: &Path, pointer: Pointer, value: T) {
        match pointer.turn {
            Some(key) => self.by_key.entry(key).or_default().push(value),
            None => {
                let file = resolved(&holder.with_file_name("").join(pointer.file));
                self.by_place.entry((uncompressed(&file), pointer.line)).or_default().push(value);
            }
        }
    }

    /// All that was stored for the turn or for a copy of it.
    pub(crate) fn get<'a>(&'a self, turn: &Turn) -> impl Iterator<Item = &'a T> {
        let copies = turn.copies.iter().map(|(file, line)| (file, *line));
        let places = [(&turn.file, turn.line)].into_iter().chain(copies);
        let placed = places
            .filter(|_| !self.by_place.is_empty())
            .filter_map(|(file, line)| self.by_place.get(&(uncompressed(&resolved(file)), line)));
        self.by_key.get(&turn.key).into_iter().chain(placed).flatten()
    }
}

/// The way to `file` from the folder of `holder`.
pub(crate) fn seen_from(holder: &Path, file: &Path) -> PathBuf {
    let (folder, file) = (resolved(holder).with_file_name(""), resolved(file));
    let shared = folder.iter().zip(&file).take_while(|(ours, its)| ours == its).count();
    folder.iter().skip(shared).map(|_| "..".as_ref()).chain(file.iter().skip(shared)).collect()
}

/// With no links or `..` among its folders. The file itself need not exist.
fn resolved(file: &Path) -> PathBuf {
    let folder = file.parent().and_then(|folder| folder.canonicalize().ok());
    folder.zip(file.file_name()).map_or(file.to_owned(), |(folder, name)| folder.join(name))
}
