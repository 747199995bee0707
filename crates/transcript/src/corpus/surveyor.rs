//! Surveys the same transcripts again and again, and reads only the files that have changed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use tackroom_core::Diagnostic;

use super::digest::{Digest, digests};
use super::find::{Found, find};
use super::{Corpus, Detail, Filter};

/// A reader goes back and forth between all conversations and one choice of them.
const CORPORA_KEPT: usize = 2;

/// Gives what [`Corpus::survey`] would have given at the last [`Self::refresh`], with all words.
#[derive(Debug, Default)]
pub struct Surveyor {
    found: Found,
    read: BTreeMap<PathBuf, (Option<Stamp>, Digest)>,
    /// The one that was last asked for comes first.
    corpora: Vec<(Filter, Arc<Corpus>)>,
}

/// Differs once a file has been written to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp(u64, SystemTime);

impl Stamp {
    pub fn of(file: &Path) -> Option<Self> {
        let facts = file.metadata().ok()?;
        Some(Self(facts.len(), facts.modified().ok()?))
    }
}

impl Surveyor {
    pub fn refresh(&mut self, paths: &[PathBuf]) -> Result<(), Diagnostic> {
        let found = find(paths)?;
        // Stamped before it is read, so that what is added meanwhile is noticed the next time.
        let stamped = found.files.iter().map(|file| (file, Stamp::of(file)));
        let is_known = |(file, stamp): &(&PathBuf, _)| {
            let known = self.read.get(*file);
            known.is_some_and(|(then, digest)| then == stamp && digest.damage.broken_files == 0)
        };
        let (files, stamps): (Vec<_>, Vec<_>) =
            stamped.filter(|it| !is_known(it)).map(|(file, stamp)| (file.clone(), stamp)).unzip();

        if !files.is_empty() || found.files != self.found.files || found.notes != self.found.notes {
            self.corpora.clear();
            self.read.retain(|file, _| found.files.binary_search(file).is_ok());
            let read = stamps.into_iter().zip(digests(&files, Detail::Words));
            self.read.extend(files.into_iter().zip(read));
        }
        self.found = found;
        Ok(())
    }

    /// Whether the file is as it was at the last refresh.
    pub fn is_current(&self, file: &Path) -> bool {
        self.read.get(file).is_some_and(|(then, _)| *then == Stamp::of(file))
    }

    pub fn corpus(&mut self, filter: &Filter) -> Result<Arc<Corpus>, Diagnostic> {
        let corpus = match self.corpora.iter().position(|(known, _)| known == filter) {
            Some(place) => self.corpora.remove(place).1,
            None => {
                let digests = self.read.values().map(|(_, digest)| digest.clone()).collect();
                Corpus::assemble(self.found.clone(), digests, filter)?.into()
            }
        };
        self.corpora.insert(0, (filter.clone(), Arc::clone(&corpus)));
        self.corpora.truncate(CORPORA_KEPT);
        Ok(corpus)
    }
}
