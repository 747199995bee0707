//! The workspace as the file tools see it. They run in our own process, outside the sandbox, so
//! this is all that keeps them in.

use std::fmt;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Component, Path, PathBuf};

use ignore::WalkBuilder;
use rustix::fs::OFlags;
use tackroom_core::{Globs, text};

use crate::Request;

pub(super) const MAX_FILE_BYTES: usize = 16 << 20;

/// How many paths are compared with one that is missing.
const MAX_CANDIDATES: usize = 20_000;

#[derive(Debug)]
pub(in crate::builtin) struct Files {
    root: PathBuf,
    /// Where a file is written before it takes its place, so that a crash leaves no stray one.
    staging: PathBuf,
    protected: Globs,
    unprotected: Globs,
}

/// A path that is inside the workspace and passes through no link. It need not exist.
#[derive(Debug)]
pub(in crate::builtin) struct Place {
    pub(super) relative: PathBuf,
    pub(super) absolute: PathBuf,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_root = self.relative.as_os_str().is_empty();
        if is_root { f.write_str(".") } else { self.relative.display().fmt(f) }
    }
}

impl Files {
    pub(super) fn new(request: &Request<'_>) -> Self {
        let dir = request.shell.dir();
        Self {
            // An agent without tools may have no folder. Then no path resolves into it.
            root: dir.canonicalize().unwrap_or_else(|_| dir.to_owned()),
            staging: request.private.to_owned(),
            protected: request.protected.clone(),
            unprotected: request.unprotected.clone(),
        }
    }

    pub(super) fn root(&self) -> &Path {
        &self.root
    }

    /// Whether anything stands at that path, a broken link included.
    pub(in crate::builtin) fn has(&self, relative: impl AsRef<Path>) -> bool {
        self.root.join(relative).symlink_metadata().is_ok()
    }

    pub(in crate::builtin) fn locate(&self, path: &str) -> Result<Place, String> {
        let shown = text::headline(path, 200);
        let whole = self.root.join(path);
        let existing = whole.ancestors().find(|part| part.symlink_metadata().is_ok());
        let existing = existing.unwrap_or(&whole);
        let mut absolute = existing.canonicalize().map_err(|_| {
            format!("{shown} goes through a link that leads nowhere. Use a real path.")
        })?;
        for part in whole.strip_prefix(existing).unwrap_or(&whole).components() {
            let Component::Normal(name) = part else {
                return Err(format!(
                    "{shown} has `..` after a folder that is missing. Leave both out."
                ));
            };
            absolute.push(name);
        }
        let Ok(relative) = absolute.strip_prefix(&self.root).map(Path::to_owned) else {
            return Err(format!(
                "{shown} is outside the workspace. Use a path relative to its root."
            ));
        };
        if relative.iter().any(|name| name.eq_ignore_ascii_case(".git")) {
            return Err(format!("{shown} belongs to git. Use git commands to look at history."));
        }
        Ok(Place { relative, absolute })
    }

    pub(super) fn locate_writable(&self, path: &str) -> Result<Place, String> {
        let place = self.locate(path)?;
        if self.protected.matches(&place.relative) && !self.unprotected.matches(&place.relative) {
            return Err(format!(
                "{place} is protected: it is part of how this work is guided or checked, so this \
                 step may not change it. Do the task in other files."
            ));
        }
        Ok(place)
    }

    /// The bytes of a text file.
    pub(in crate::builtin) fn load(&self, place: &Place) -> Result<Vec<u8>, String> {
        let failed = |error: io::Error| match error.kind() {
            ErrorKind::NotFound => self.missing(place),
            _ => format!("Cannot read {place}: {error}. Check the path."),
        };
        // Opening a pipe would otherwise wait for a writer.
        let flags = (OFlags::NONBLOCK | OFlags::NOFOLLOW).bits().cast_signed();
        let file = File::options().read(true).custom_flags(flags).open(&place.absolute);
        let file = file.map_err(failed)?;
        let metadata = file.metadata().map_err(failed)?;
        if !metadata.is_file() {
            return Err(not_a_file(place));
        }
        if metadata.len() > MAX_FILE_BYTES as u64 {
            let limit = MAX_FILE_BYTES >> 20;
            return Err(format!(
                "{place} is over {limit} MiB. Use search_files or run_command on it."
            ));
        }
        let mut bytes = Vec::new();
        file.take(metadata.len()).read_to_end(&mut bytes).map_err(failed)?;
        if bytes.contains(&0) {
            return Err(format!("{place} is binary. Use run_command to inspect it."));
        }
        Ok(bytes)
    }

    /// Replaces a file in one step, and keeps its mode.
    pub(super) fn store(&self, place: &Place, content: &str) -> Result<(), String> {
        let existing = place.absolute.symlink_metadata().ok();
        if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
            return Err(not_a_file(place));
        }
        let stage_in = |folder: &Path| -> io::Result<()> {
            fs::create_dir_all(folder)?;
            let as_any_new_file = Permissions::from_mode(0o666);
            let mut staged =
                tempfile::Builder::new().permissions(as_any_new_file).tempfile_in(folder)?;
            staged.write_all(content.as_bytes())?;
            if let Some(metadata) = &existing {
                staged.as_file().set_permissions(metadata.permissions())?;
            }
            Ok(staged.persist(&place.absolute).map(drop)?)
        };
        let folder = place.absolute.parent().unwrap_or(&self.root);
        fs::create_dir_all(folder)
            // The staging folder may be on another file system.
            .and_then(|()| stage_in(&self.staging).or_else(|_| stage_in(folder)))
            .map_err(|error| format!("Cannot write {place}: {error}. Check the path."))
    }

    /// The sorted names in a folder. Those of folders end in a slash.
    pub(in crate::builtin) fn list(&self, path: &str) -> Result<Vec<String>, String> {
        let place = self.locate(path)?;
        let entries =
            fs::read_dir(&place.absolute).map_err(|e| format!("Cannot list {place}: {e}."))?;
        let entries = entries.flatten().filter(|entry| entry.file_name() != ".git");
        let mut names = Vec::from_iter(entries.map(|entry| {
            let slash = if entry.file_type().is_ok_and(|kind| kind.is_dir()) { "/" } else { "" };
            format!("{}{slash}", entry.file_name().display())
        }));
        names.sort();
        Ok(names)
    }

    /// Walks what is not ignored, hidden files included. Follows no link, and reads no settings
    /// from outside the repository.
    pub(super) fn walker(&self) -> WalkBuilder {
        // The walker would wait for ever on an ignore file that is a pipe.
        let is_safe = |folder: &Path| {
            let odd =
                |name| folder.join(name).metadata().is_ok_and(|m| !m.is_file() && !m.is_dir());
            !odd(".gitignore") && !odd(".ignore")
        };
        let mut walker = WalkBuilder::new(&self.root);
        walker.standard_filters(is_safe(&self.root));
        walker.hidden(false).parents(false).git_global(false).require_git(false);
        walker.filter_entry(move |entry| {
            let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
            entry.file_name() != ".git" && (!is_folder || is_safe(entry.path()))
        });
        walker
    }

    fn missing(&self, place: &Place) -> String {
        let entries =
            self.walker().sort_by_file_name(Ord::cmp).build().flatten().take(MAX_CANDIDATES);
        let paths = entries.filter_map(|entry| {
            Some(entry.path().strip_prefix(&self.root).ok()?.to_str()?.to_owned())
        });
        let paths: Vec<_> = paths.collect();
        let paths = || paths.iter().map(String::as_str);
        let namesakes =
            || paths().filter(|path| Path::new(path).file_name() == place.relative.file_name());
        let wanted = place.to_string();
        let nearest = text::nearest(&wanted, namesakes()).or_else(|| namesakes().next());
        match nearest.or_else(|| text::nearest(&wanted, paths())) {
            Some(nearest) => format!("There is no {place}. Did you mean {nearest}?"),
            None => {
                format!("There is no {place}. Use read_file on a folder, such as `.`, to list it.")
            }
        }
    }
}

fn not_a_file(place: &Place) -> String {
    format!("{place} is not a regular file. Give the path of one.")
}
