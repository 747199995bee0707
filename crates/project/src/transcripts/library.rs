//! The transcripts that a long-running reader looks at, kept ready between its requests.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tackroom_core::Redactor;
use tackroom_transcript::{
    Agent, Conversation, Corpus, Filter, Kind, Labels, Question, Stamp, Surveyor, Transcript,
};

use super::{Labelling, Selection, label};
use crate::{Error, Machine, Result};

/// Its methods read files, so they block.
#[derive(Debug)]
pub struct Library {
    machine: Machine,
    all: Selection,
    labels: Option<PathBuf>,
    question: Question,
    /// `None` until somebody asks, since the first survey reads everything.
    surveyor: Mutex<Option<Surveyor>>,
    last_read: Mutex<Option<(Option<Stamp>, Arc<Transcript>)>>,
    /// Held from reading the labels until one has been added.
    pen: Mutex<()>,
}

/// Whether to look for what has been written since the last time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    Now,
    AsLastSeen,
}

impl Library {
    /// `labels` is their file, if it is not the one that this machine keeps.
    pub fn new(
        machine: Machine,
        all: Selection,
        labels: Option<PathBuf>,
        question: Question,
    ) -> Result<Self> {
        if let Some(missing) = all.present(&machine).iter().find(|path| !path.exists()) {
            return Err(Error::invalid(format!(
                "there is no file or folder {}",
                missing.display()
            )));
        }
        let (surveyor, last_read, pen) = Default::default();
        Ok(Self { machine, all, labels, question, surveyor, last_read, pen })
    }

    /// The files and folders that it looks in.
    pub fn places(&self) -> Vec<PathBuf> {
        self.all.places(&self.machine)
    }

    /// The filter that `narrow` makes of a selection of everything.
    pub fn filter(&self, narrow: impl FnOnce(Selection) -> Selection) -> Result<Filter> {
        narrow(self.all.clone()).filter(&self.machine)
    }

    pub fn corpus(&self, filter: &Filter, freshness: Freshness) -> Result<Arc<Corpus>> {
        let mut held = lock(&self.surveyor);
        let is_due = held.is_none() || freshness == Freshness::Now;
        let mut surveyor = held.take().unwrap_or_default();
        if is_due {
            surveyor.refresh(&self.all.present(&self.machine))?;
        }
        Ok(held.insert(surveyor).corpus(filter)?)
    }

    /// A session as it is now. Other files are looked at only if its own have changed.
    pub fn conversation(&self, agent: Agent, id: &str) -> Result<Option<Conversation>> {
        let find = |freshness| -> Result<_> {
            let corpus = self.corpus(&self.filter(|all| all)?, freshness)?;
            Ok(corpus.conversations.iter().find(|it| it.agent == agent && it.id == id).cloned())
        };
        let is_current = |it: &Conversation| {
            lock(&self.surveyor)
                .as_ref()
                .is_some_and(|seen| it.files().all(|it| seen.is_current(it)))
        };
        match find(Freshness::AsLastSeen)?.filter(is_current) {
            None => find(Freshness::Now),
            current => Ok(current),
        }
    }

    /// One of a conversation's [files](Conversation::files), redacted as a run's trace is. Only a
    /// file that a survey has found can be asked for.
    pub fn read(
        &self,
        conversation: &Conversation,
        file: usize,
    ) -> Result<Option<Arc<Transcript>>> {
        let Some(file) = conversation.files().nth(file) else { return Ok(None) };
        let (mut last, stamp) = (lock(&self.last_read), Stamp::of(file));
        if !last.as_ref().is_some_and(|(then, read)| *then == stamp && read.file == *file) {
            let mut transcript = Transcript::read(file)?;
            transcript.redact(&self.redactor());
            *last = Some((stamp, transcript.into()));
        }
        Ok(last.as_ref().map(|(_, read)| Arc::clone(read)))
    }

    /// For what is shown of a corpus.
    pub fn redactor(&self) -> Redactor {
        Redactor::new(self.machine.host.secrets())
    }

    /// The answers to the library's question. They are read anew, since a command may add to them.
    pub fn labels(&self) -> Result<Labels> {
        self.labels_for(self.question.clone())
    }

    /// The labels that a ranking goes by.
    pub fn redirects(&self) -> Result<Labels> {
        self.labels_for(Question::Redirect)
    }

    /// Lets `work` see and answer the human turns of `corpus`, while no other request does.
    pub fn labelling<'a, T>(
        &self,
        corpus: &'a Corpus,
        work: impl FnOnce(&mut Labelling<'a>) -> T,
    ) -> Result<T> {
        let (_pen, question) = (lock(&self.pen), self.question.clone());
        let mut labelling =
            Labelling::open(&self.machine, corpus, &Kind::HUMAN, self.labels_file(), question)?;
        Ok(work(&mut labelling))
    }

    fn labels_for(&self, question: Question) -> Result<Labels> {
        Ok(Labels::read(&label::path(&self.machine, self.labels_file()), question)?)
    }

    fn labels_file(&self) -> Option<&Path> {
        self.labels.as_deref()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
