//! A file of answers about turns, one a line. It is only ever added to, and holds nobody's words.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tackroom_core::{Diagnostic, Source, Span};

use crate::pointer::{ByTurn, Pointer};
use crate::{Question, Turn};

const VERSION: u32 = 1;

/// The answers to one question.
#[derive(Debug)]
pub struct Labels {
    file: PathBuf,
    question: Question,
    /// In the order of the file.
    all: Vec<Label>,
    places: ByTurn<usize>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Label {
    pub answer: bool,
    pub labeller: Labeller,
    /// Which model answered, how long it took and what it cost.
    pub model: Option<String>,
    pub latency_ms: Option<u64>,
    pub cost_usd: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Labeller {
    #[serde(alias = "human")]
    Person,
    Model,
    /// The file does not say.
    #[default]
    #[serde(other)]
    Unknown,
}

#[derive(Serialize, Deserialize)]
struct Row {
    version: Option<u32>,
    #[serde(flatten)]
    pointer: Pointer,
    #[serde(skip_serializing_if = "Option::is_none")]
    redirect: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    question: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    answer: Option<bool>,
    #[serde(default)]
    labeller: Labeller,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    latency_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cost_usd: Option<f64>,
}

impl Labels {
    /// There are none in a file that does not exist yet.
    pub fn read(file: &Path, question: Question) -> Result<Self, Diagnostic> {
        let mut labels =
            Self { file: file.to_owned(), question, all: Vec::new(), places: ByTurn::default() };
        if file.exists() {
            for line in Source::read(Path::new(""), file)?.lines() {
                labels.take(&line)?;
            }
        }
        Ok(labels)
    }

    fn take(&mut self, line: &Span) -> Result<(), Diagnostic> {
        let mistake = |why: String| {
            line.error(why).help(r#"a label is {"file": "a.jsonl", "line": 7, "redirect": true}"#)
        };
        let row: Row = serde_json::from_str(line.text())
            .map_err(|why| mistake(format!("this is not a label: {why}")))?;
        if let Some(version) = row.version.filter(|version| *version != VERSION) {
            let error = format!("this label has version {version}, and only {VERSION} is known");
            return Err(line.error(error).help("a newer tackroom wrote it"));
        }
        let (question, answer) = match (row.redirect, row.question, row.answer) {
            (Some(answer), None, None) => (Question::Redirect, answer),
            (None, Some(question), Some(answer)) => (Question::Other(question), answer),
            _ => return Err(mistake("a label has `redirect`, or `question` and `answer`".into())),
        };
        if question == self.question {
            let Row { labeller, model, latency_ms, cost_usd, .. } = row;
            self.keep(row.pointer, Label { answer, labeller, model, latency_ms, cost_usd });
        }
        Ok(())
    }

    fn keep(&mut self, pointer: Pointer, label: Label) {
        self.places.insert(&self.file, pointer, self.all.len());
        self.all.push(label);
    }

    pub fn file(&self) -> &Path {
        &self.file
    }

    pub fn question(&self) -> &Question {
        &self.question
    }

    /// Every label in the file, those that were replaced included.
    pub fn all(&self) -> &[Label] {
        &self.all
    }

    /// The latest, except that a model's never replaces another's.
    pub fn get(&self, turn: &Turn) -> Option<&Label> {
        let rank = |place: &&usize| (self.all[**place].labeller != Labeller::Model, **place);
        self.places.get(turn).max_by_key(rank).map(|place| &self.all[*place])
    }

    pub fn says_yes(&self, turn: &Turn) -> bool {
        self.get(turn).is_some_and(|label| label.answer)
    }

    /// Writes the label out at once, so that stopping loses nothing.
    pub fn add(&mut self, turn: &Turn, label: Label) -> io::Result<()> {
        if let Some(folder) = self.file.parent() {
            std::fs::create_dir_all(folder)?;
        }
        let (redirect, question, answer) = match &self.question {
            Question::Redirect => (Some(label.answer), None, None),
            Question::Other(question) => (None, Some(question.clone()), Some(label.answer)),
        };
        let Label { labeller, model, latency_ms, cost_usd, .. } = label.clone();
        let (version, pointer) = (Some(VERSION), Pointer::to(turn, &self.file));
        #[rustfmt::skip]
        let row = Row { version, pointer, redirect, question, answer, labeller, model, latency_ms, cost_usd };

        let mut file = File::options().read(true).append(true).create(true).open(&self.file)?;
        let mut last = *b"\n";
        file.read_at(&mut last, file.metadata()?.len().saturating_sub(1))?;
        let lead = if last == *b"\n" { "" } else { "\n" };
        file.write_all(format!("{lead}{}\n", serde_json::to_string(&row)?).as_bytes())?;
        self.keep(row.pointer, label);
        Ok(())
    }
}
