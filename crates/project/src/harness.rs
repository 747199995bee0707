//! The copy of a project's flows and settings that a run is judged by, whatever happens to the originals.

use std::collections::BTreeMap;
use std::fs::{File, OpenOptions};
use std::io::Write;
use std::os::unix::fs::{OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use tackroom_core::{Diagnostic, Digest, Harness, TreeId};
use tackroom_flow::Flow;
use tackroom_host::git::{DeclaredCrlf, Repository};

use crate::config::FOLDER;
use crate::{Error, Project, Result};

/// What shapes every agent's work, in any project.
pub(crate) const ALWAYS: [&str; 7] =
    [FOLDER, "**/AGENTS.md", "**/CLAUDE.md", ".claude", ".codex", ".agents", ".mcp.json"];

/// What measures the harness, or the form of its files, is not part of it.
const BESIDE: [&str; 3] =
    [tackroom_eval::FOLDER, tackroom_eval::baseline::FILE, crate::init::schemas::FOLDER];

const MAX_BYTES: u64 = 64 << 20;

/// The files to freeze, read at one moment.
#[derive(Debug)]
pub(crate) struct Frozen {
    pub(crate) harness: Harness,
    /// Content, and whether it is executable.
    files: BTreeMap<PathBuf, (Vec<u8>, bool)>,
}

impl Frozen {
    /// Reads the checkout. The hash also covers the rules files in `base`, which agents read for themselves.
    pub(crate) async fn read(
        project: &Project,
        flow: &Flow,
        repository: &Repository,
        base: &TreeId,
    ) -> Result<Self> {
        let named = flow.context_files().map(Path::to_owned).chain(project.models.script_files());
        let paths = own_files(&project.root)?.into_iter().chain(named);
        let mut files = read_files(&project.root, paths)?;
        let contents = files.iter_mut().map(|(path, (content, _))| (path.as_path(), content));
        repository.undo_crlf(contents, DeclaredCrlf::Undo).await?;
        let mut digest = Digest::default();
        for (path, (content, executable)) in &files {
            digest = digest
                .part(path.as_os_str().as_encoded_bytes())
                .part(content)
                .part([u8::from(*executable)]);
        }
        for entry in repository.entries(base).await? {
            if !entry.path.starts_with(FOLDER) && project.harness.matches(&entry.path) {
                digest = digest.part(entry.path.as_os_str().as_encoded_bytes()).part(&entry.id);
            }
        }
        let hash = digest.finish()[..16].to_owned();
        Ok(Self { harness: Harness { hash, commit: repository.head().await? }, files })
    }

    /// Writes the files durably under `root`, which appears whole or not at all.
    pub(crate) fn write(&self, root: &Path) -> Result<()> {
        let partial = root.with_extension("partial");
        let write = || {
            if root.exists() {
                return Ok(());
            }
            std::fs::remove_dir_all(&partial).ok();
            for (path, (content, executable)) in &self.files {
                let path = partial.join(path);
                path.parent().into_iter().try_for_each(std::fs::create_dir_all)?;
                let mode = if *executable { 0o500 } else { 0o400 };
                let mut file =
                    OpenOptions::new().write(true).create_new(true).mode(mode).open(path)?;
                file.write_all(content)?;
                file.sync_all()?;
            }
            std::fs::rename(&partial, root)?;
            root.parent().into_iter().try_for_each(|parent| File::open(parent)?.sync_all())
        };
        write().map_err(Error::writing(root))
    }
}

pub(crate) fn is_beside_harness(path: &Path) -> bool {
    BESIDE.iter().any(|beside| path.starts_with(beside))
}

/// The files in `.tackroom/` that are part of the harness, whether or not git ignores them.
pub(crate) fn own_files(root: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let beside = BESIDE.map(|path| root.join(path));
    let mut walk = WalkBuilder::new(root.join(FOLDER));
    walk.standard_filters(false).follow_links(true);
    walk.filter_entry(move |entry| !beside.iter().any(|path| path == entry.path()));
    let mut files = Vec::new();
    for entry in walk.build() {
        match entry {
            Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_file()) => {
                files.extend(entry.path().strip_prefix(root).map(Path::to_owned));
            }
            Ok(_) => {}
            // Some editors lock a file with a link that leads nowhere.
            Err(error)
                if error
                    .io_error()
                    .is_some_and(|error| error.kind() == std::io::ErrorKind::NotFound) => {}
            Err(error) => return Err(Diagnostic::new(format!("cannot read {FOLDER}: {error}"))),
        }
    }
    Ok(files)
}

fn read_files(
    root: &Path,
    paths: impl Iterator<Item = PathBuf>,
) -> Result<BTreeMap<PathBuf, (Vec<u8>, bool)>, Diagnostic> {
    let mut files = BTreeMap::new();
    let mut bytes = 0;
    for path in paths {
        let unreadable =
            |error| Diagnostic::new(format!("cannot read {}: {error}", path.display()));
        let metadata = std::fs::metadata(root.join(&path)).map_err(unreadable)?;
        bytes += metadata.len();
        if bytes > MAX_BYTES {
            let limit = MAX_BYTES >> 20;
            let error = Diagnostic::new(format!(
                "{FOLDER} and the context files hold more than the limit of {limit} MiB"
            ));
            return Err(error.help(format!("the limit was passed at {}", path.display())));
        }
        let content = std::fs::read(root.join(&path)).map_err(unreadable)?;
        let name = path.strip_prefix(".").unwrap_or(&path).to_owned();
        files.insert(name, (content, metadata.permissions().mode() & 0o100 != 0));
    }
    Ok(files)
}
