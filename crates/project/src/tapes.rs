//! Tapes on disk, and beside the git tree that a run starts from.

use std::collections::HashMap;
use std::path::Path;

use tackroom_core::{Diagnostic, Event, Globs, Redactor, Source, Start, TreeId, Verdict};
use tackroom_flow::Folders;
use tackroom_host::git::{Entry, Mode, Repository};
use tackroom_tape::{ChangedFile, Gateway, Masks, Places, Recording, Replay, StartingFile, Tape};

use crate::harness::is_beside_harness;
use crate::{Error, Machine, Project, Result};

/// In a tree of more files, only the harness and files that the run names are read for quotes.
const READ_WHOLE: usize = 1000;
const MAX_FILE_BYTES: usize = 1 << 20;
const FILES_AT_ONCE: usize = 200;

/// The files that a run starts from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Outset<'a> {
    pub(crate) repository: &'a Repository,
    pub(crate) tree: &'a TreeId,
    pub(crate) harness: &'a Globs,
}

impl Outset<'_> {
    fn is_harness(&self, entry: &Entry) -> bool {
        self.harness.matches(&entry.path) && !is_beside_harness(&entry.path)
    }

    /// The tape of a run that has ended, or why there can be none.
    pub(crate) async fn tape(
        &self,
        recording: &Recording,
        run: (&[Event], Verdict),
        masks: &Masks,
        redactor: &Redactor,
    ) -> Result<Result<Tape, &'static str>> {
        let mut entries = self.repository.entries(self.tree).await?;
        if entries.len() > READ_WHOLE {
            let names = recording.names();
            let is_named = |entry: &Entry| {
                entry.path.file_name().is_some_and(|name| names.contains(&*name.to_string_lossy()))
            };
            entries.retain(|entry| self.is_harness(entry) || is_named(entry));
        }
        let mut files = Vec::new();
        for entries in entries.chunks(FILES_AT_ONCE) {
            let blobs = self.repository.blobs(&Vec::from_iter(entries)).await?;
            files.extend(entries.iter().zip(blobs).map(|(entry, content)| StartingFile {
                path: entry.path.to_string_lossy().into_owned(),
                blob: entry.id.clone(),
                text: text(content),
                is_harness: self.is_harness(entry),
            }));
        }
        Ok(recording.tape(run, (self.tree, &files), masks, redactor))
    }

    /// `tape`, with what has changed since it was recorded.
    pub(crate) async fn replay(&self, tape: Tape) -> Result<Replay> {
        let has_other_files = tape.tree() != self.tree.as_str();
        let changed = if has_other_files { self.changed(&tape).await? } else { Vec::new() };
        Ok(Replay { tape, changed, has_other_files, is_paced: false, stops: false })
    }

    async fn changed(&self, tape: &Tape) -> Result<Vec<ChangedFile>> {
        let entries = self.repository.entries(self.tree).await?;
        let now: HashMap<_, _> =
            entries.iter().map(|entry| (entry.path.to_string_lossy(), entry)).collect();
        let is_new = |entry: &&Entry| {
            self.is_harness(entry) && !tape.files().contains_key(&*entry.path.to_string_lossy())
        };
        let mut changed = Vec::new();
        for (path, blob) in tape.files() {
            let entry = now.get(path.as_str()).copied();
            if entry.is_none_or(|entry| !entry.id.starts_with(blob)) {
                let is_an_id = blob.bytes().all(|byte| byte.is_ascii_hexdigit());
                let old = Entry { path: path.into(), mode: Mode::File, id: blob.clone() };
                let was = self.read(Some(&old).filter(|_| is_an_id)).await;
                let now = self.read(entry).await.unwrap_or_default();
                changed.push(ChangedFile { path: path.clone(), was, now });
            }
        }
        for entry in entries.iter().filter(is_new) {
            let (path, now) = (entry.path.to_string_lossy().into(), self.read(Some(entry)).await);
            changed.push(ChangedFile { path, was: None, now: now.unwrap_or_default() });
        }
        Ok(changed)
    }

    /// Nothing if git does not have it, as when it was never committed.
    async fn read(&self, entry: Option<&Entry>) -> Option<String> {
        self.repository.blobs(&[entry?]).await.ok()?.pop().map(text)
    }
}

/// A gateway for the run that `start` begins, under the frozen `project`.
pub(crate) async fn open_gateway(
    source: tackroom_tape::Source,
    machine: &Machine,
    project: &Project,
    start: &Start,
    folders: &Folders,
) -> Result<Gateway> {
    let places = Places {
        workspace: start.worktree.clone(),
        run: folders.run.clone(),
        harness: project.root.clone(),
        state: folders.state.clone(),
        checkout: start.checkout.clone(),
        home: machine.host.environment().get("HOME").map(Into::into),
        words: vec![("run id", start.run.to_string())],
    };
    let opened = Gateway::open(source, places, project.models.clients().clone()).await;
    opened.map_err(|error| Error::Unusable(format!("cannot listen on loopback: {error}")))
}

fn text(content: Vec<u8>) -> String {
    String::from_utf8(content).ok().filter(|text| text.len() <= MAX_FILE_BYTES).unwrap_or_default()
}

/// The tape at `root/file`, if there is one.
pub(crate) fn read(root: &Path, file: &Path) -> Result<Option<Tape>, Diagnostic> {
    let exists = root.join(file).exists();
    exists.then(|| Tape::parse(&Source::read(root, file)?)).transpose()
}
