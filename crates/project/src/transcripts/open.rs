//! One transcript: found by its path or its session's id, to be shown or exported.

use std::path::PathBuf;

use serde::Serialize;
use tackroom_core::{Diagnostic, Event, Redactor};
use tackroom_transcript::{Conversation, Corpus, Detail, Exchange, Filter, Transcript, named_for};

use super::selection::{absolute, existing, usual_folders};
use crate::{Error, Machine, Record, Result, Runs};

/// Anything shorter is more likely a mistyped run than a session.
const SHORTEST_ID: usize = 8;

/// What can be shown and exported.
#[derive(Debug)]
pub enum Subject {
    Run(Box<Record>),
    Transcript(Box<Transcript>),
}

/// A transcript at a glance. Its figures are those of its own file.
#[derive(Debug, Serialize)]
pub struct Outline {
    #[serde(flatten)]
    pub conversation: Conversation,
    pub commit: Option<String>,
    pub turns: Vec<Exchange>,
}

/// `name` is a file, or the id of a session in the CLIs' usual folders, or a unique prefix of one.
pub fn open(machine: &Machine, name: &str) -> Result<Transcript> {
    let unknown = || {
        Diagnostic::new(format!("`{name}` is neither a file nor the id of a session"))
            .help("`tackroom transcripts list` lists them")
    };
    let file = match file_named(machine, name) {
        Some(file) => file,
        None => session(machine, name)?.ok_or_else(unknown)?,
    };
    Ok(Transcript::read(&file)?)
}

fn file_named(machine: &Machine, name: &str) -> Option<PathBuf> {
    Some(absolute(machine, name.as_ref())).filter(|path| path.is_file())
}

fn session(machine: &Machine, prefix: &str) -> Result<Option<PathBuf>> {
    let mut files = named_for(prefix, &existing(usual_folders(machine, None)))?;
    if files.len() > 1 {
        let some: Vec<_> = files.iter().take(5).map(|file| file.display().to_string()).collect();
        let error = Diagnostic::new(format!("`{prefix}` begins more than one session's id"));
        return Err(error.help(some.join("\n")).into());
    }
    Ok(files.pop().filter(|_| !prefix.is_empty()))
}

impl Runs {
    /// The run that `name` means, or else the transcript, redacted as a run's trace is.
    pub async fn subject(&self, name: &str) -> Result<Subject> {
        let no_run = match self.find(name).await {
            Ok(run) => return Ok(Subject::Run(Box::new(self.record(&run).await?))),
            Err(error) => error,
        };
        let file = match file_named(&self.machine, name) {
            None if name.len() >= SHORTEST_ID => session(&self.machine, name)?,
            file => file,
        };
        let mut transcript = Transcript::read(&file.ok_or(no_run)?)?;
        transcript.redact(&Redactor::new(self.machine.host.secrets()));
        Ok(Subject::Transcript(Box::new(transcript)))
    }
}

impl Subject {
    pub fn into_trace(self) -> Vec<Event> {
        match self {
            Self::Run(record) => record.trace,
            Self::Transcript(it) => it.entries.into_iter().map(|entry| entry.event).collect(),
        }
    }
}

pub fn outline(transcript: &Transcript) -> Result<Outline> {
    let file = std::slice::from_ref(&transcript.file);
    let conversation =
        Corpus::survey(file, &Filter::default(), Detail::Counts)?.conversations.pop();
    let mut conversation = conversation.ok_or_else(|| {
        Error::invalid(format!("nothing was said or done in {}", transcript.file.display()))
    })?;
    // It may be the start of the first turn, unredacted, and that is shown anyway.
    conversation.title.clear();
    let folder = existing(vec![transcript.file.with_extension("").join("subagents")]);
    conversation.subagents = named_for("", &folder)?;
    Ok(Outline { conversation, commit: transcript.commit.clone(), turns: transcript.exchanges() })
}
