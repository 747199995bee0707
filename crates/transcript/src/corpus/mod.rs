//! Many transcripts at once, as conversations with their counts and turns.

mod digest;
mod filter;
mod find;
mod merge;
mod surveyor;
mod tally;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use jiff::civil::Date;
use serde::Serialize;
use tackroom_core::{Diagnostic, Redactor, text};

use crate::lines::uncompressed;
use crate::{Agent, Damage, Kind, Turn};
use digest::{Digest, TITLE_CHARS};
pub use filter::{Filter, Project};
use find::Found;
pub use find::{Note, named_for};
pub use surveyor::{Stamp, Surveyor};
pub use tally::{Bill, Nested, Spending, Tally};

#[derive(Debug)]
pub struct Corpus {
    /// Oldest first.
    pub conversations: Vec<Conversation>,
    pub notes: Vec<Note>,
    /// How many transcripts were read, whatever the filter left of them.
    pub files: usize,
    damaged: Vec<(PathBuf, Option<Agent>, Damage)>,
    warnings: Vec<Diagnostic>,
}

/// A session with its subagents, less what it copied from an earlier one.
#[derive(Clone, Debug, Serialize)]
pub struct Conversation {
    pub agent: Agent,
    pub id: String,
    pub title: String,
    pub file: PathBuf,
    /// More files of the same session.
    pub continued: Vec<PathBuf>,
    pub subagents: Vec<PathBuf>,
    pub version: Option<String>,
    pub cwd: Option<PathBuf>,
    pub branch: Option<String>,
    pub started: Option<Timestamp>,
    pub ended: Option<Timestamp>,
    #[serde(flatten)]
    pub tally: Tally,
    #[serde(skip)]
    pub days: Vec<(Option<Date>, Tally)>,
    /// The name is empty where the transcript has none.
    #[serde(skip)]
    pub models: Vec<(String, Spending)>,
    #[serde(skip)]
    pub turns: Vec<Turn>,
}

/// How much of each turn a corpus keeps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Detail {
    /// Its first line, and not where it was typed.
    Counts,
    #[default]
    Words,
}

impl Corpus {
    /// Reads the files among `paths`, and every `.jsonl` file, compressed or not, in the folders.
    pub fn survey(paths: &[PathBuf], filter: &Filter, detail: Detail) -> Result<Self, Diagnostic> {
        let found = find::find(paths)?;
        let digests = digest::digests(&found.files, detail);
        Self::assemble(found, digests, filter)
    }

    fn assemble(
        found: Found,
        mut digests: Vec<Digest>,
        filter: &Filter,
    ) -> Result<Self, Diagnostic> {
        let Found { given, mut notes, mut warnings, .. } = found;
        let (named, mut damaged) = (HashSet::<_>::from_iter(given), Vec::new());
        let mut refusal = None;
        for Digest { file, agent, damage, .. } in &mut digests {
            if agent.is_none() && named.contains(file) {
                warnings.push(refusal.insert(no_transcript(file, damage)).clone().as_warning());
            } else if !damage.is_empty() {
                damaged.push((file.clone(), *agent, std::mem::take(damage)));
            }
        }
        digests.retain(|digest| digest.agent.is_some());
        if let Some(refusal) = refusal.filter(|_| digests.is_empty()) {
            return Err(refusal);
        }
        let files = digests.len();
        let conversations = merge::conversations(digests, filter);

        // claude keeps a project's notes in a folder beside its transcripts.
        let folders: HashSet<_> = conversations.iter().filter_map(|it| it.file.parent()).collect();
        let is_of_project = |note: &Note| note.file.ancestors().any(|it| folders.contains(it));
        notes.retain(|note| {
            filter.admits(note.written)
                && filter.agent != Some(Agent::Codex)
                && (filter.project.is_none() || is_of_project(note))
        });
        Ok(Self { conversations, notes, files, damaged, warnings })
    }

    /// Each turn with its conversation, oldest conversation first.
    pub fn turns(&self) -> impl Iterator<Item = (&Conversation, &Turn)> {
        self.conversations.iter().flat_map(|it| it.turns.iter().map(move |turn| (it, turn)))
    }

    pub fn turns_of(&self, kinds: &[Kind]) -> Vec<&Turn> {
        self.turns().map(|(_, turn)| turn).filter(|turn| kinds.contains(&turn.kind)).collect()
    }

    /// What could not be read.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        let damaged = self.damaged.iter().map(|(file, _, damage)| (file.as_path(), damage));
        self.warnings.iter().cloned().chain(Damage::warning(damaged)).collect()
    }

    pub fn damage(&self, agent: Agent) -> Damage {
        let mut all = Damage::default();
        let own = self.damaged.iter().filter(|(_, writer, _)| *writer == Some(agent));
        own.for_each(|(.., damage)| all.add(damage));
        all
    }
}

impl Conversation {
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.file].into_iter().chain(&self.continued).chain(&self.subagents)
    }

    /// A title that was cut from a turn is cut anew, since half a secret would not be recognised.
    pub fn redacted_title(&self, redactor: &Redactor) -> String {
        let mut typed = self.turns.iter().map(|turn| &turn.text);
        let whole = typed.find(|it| text::headline(it, TITLE_CHARS) == self.title);
        text::headline(&redactor.text(whole.unwrap_or(&self.title)), TITLE_CHARS)
    }

    pub fn human_turns(&self) -> impl Iterator<Item = &Turn> {
        self.turns.iter().filter(|turn| turn.kind.is_human())
    }
}

pub(crate) fn no_transcript(file: &Path, damage: &Damage) -> Diagnostic {
    match &damage.first {
        Some(place) if damage.broken_files > 0 => {
            Diagnostic::new(format!("cannot read {}:{place}", file.display()))
        }
        _ => Diagnostic::new(format!(
            "{} holds no conversation of claude or codex",
            file.display()
        ))
        .help("a transcript has a JSON record on each line, in UTF-8, and may end in .zst or .gz"),
    }
}

/// Stands for the id of a session that gives none.
pub(crate) fn stem(file: &Path) -> String {
    uncompressed(file).file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
