//! Finds transcripts and memory notes under the paths that were given.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::Serialize;
use tackroom_core::Diagnostic;
use walkdir::WalkDir;

use crate::lines::uncompressed;

/// A `feedback_*.md` file, which claude writes to remember a correction.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Note {
    pub file: PathBuf,
    /// The earlier of the file's making and its last change: an edit or a copy moves only one.
    pub written: Option<Timestamp>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Found {
    /// The paths that it was found under.
    pub(super) given: Vec<PathBuf>,
    pub(super) files: Vec<PathBuf>,
    pub(super) notes: Vec<Note>,
    pub(super) warnings: Vec<Diagnostic>,
}

pub(super) fn find(paths: &[PathBuf]) -> Result<Found, Diagnostic> {
    let mut found = Found { given: paths.to_vec(), ..Found::default() };
    for entry in paths.iter().flat_map(|path| WalkDir::new(path).follow_links(true)) {
        let entry = match entry {
            Ok(entry) if entry.file_type().is_dir() => continue,
            Ok(entry) => entry,
            Err(error) => {
                let why = error.io_error().map_or("it links to itself".into(), ToString::to_string);
                let path = error.path().unwrap_or(Path::new("a folder")).display();
                let unreadable = Diagnostic::new(format!("cannot read {path}: {why}"));
                if error.depth() == 0 {
                    return Err(unreadable);
                }
                found.warnings.push(unreadable.as_warning());
                continue;
            }
        };
        let name = entry.file_name().to_string_lossy();
        let is_jsonl = uncompressed(entry.path()).extension().is_some_and(|it| it == "jsonl");
        if name.starts_with("feedback_") && name.ends_with(".md") {
            let times = entry.metadata().into_iter().flat_map(|it| [it.created(), it.modified()]);
            let written = times.flatten().min().and_then(|time| time.try_into().ok());
            found.notes.push(Note { file: entry.into_path(), written });
        } else if entry.depth() == 0 || is_jsonl && entry.file_type().is_file() {
            found.files.push(entry.into_path());
        }
    }
    found.files.sort();
    found.files.dedup();
    found.notes.sort_by(|a, b| a.file.cmp(&b.file));
    found.notes.dedup();
    Ok(found)
}

/// The transcripts whose session id begins with `prefix`. Both CLIs end a file's name in the id.
pub fn named_for(prefix: &str, folders: &[PathBuf]) -> Result<Vec<PathBuf>, Diagnostic> {
    const ID_LENGTH: usize = 36;
    let mut files = find(folders)?.files;
    files.retain(|file| {
        let stem = super::stem(file);
        stem.get(stem.len().saturating_sub(ID_LENGTH)..).is_some_and(|id| id.starts_with(prefix))
    });
    files.dedup_by_key(|file| uncompressed(file));
    Ok(files)
}
