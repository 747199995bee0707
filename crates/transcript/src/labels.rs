//! A file of answers about turns, one a line. It is only ever added to, and holds nobody's words.

use std::borrow::Cow;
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
    /// In the order of the file. `None` takes back a person's last answer about its turn.
    rows: Vec<Option<Label>>,
    places: ByTurn<usize>,
    warnings: Vec<Diagnostic>,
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
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    undo: bool,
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
        let (rows, places, warnings) = Default::default();
        let mut labels = Self { file: file.to_owned(), question, rows, places, warnings };
        let bytes = match std::fs::read(file) {
            Err(why) if why.kind() == io::ErrorKind::NotFound => return Ok(labels),
            read => read
                .map_err(|why| Diagnostic::new(format!("cannot read {}: {why}", file.display())))?,
        };
        // A write may have been cut off in the middle of a character.
        let text = String::from_utf8_lossy(&bytes);
        for line in Source::new(file.display().to_string(), &text).lines() {
            match serde_json::from_str(line.text().trim_end()) {
                Err(why) if why.is_eof() => labels.warnings.push(cut_off(&line)),
                _ if matches!(text, Cow::Owned(_)) && line.text().contains('\u{fffd}') => {
                    return Err(line
                        .error("this is not UTF-8 text")
                        .help("save the file as UTF-8"));
                }
                Err(why) => return Err(mistake(&line, format!("this is not a label: {why}"))),
                Ok(row) => labels.take(row, &line)?,
            }
        }
        Ok(labels)
    }

    fn take(&mut self, row: Row, line: &Span) -> Result<(), Diagnostic> {
        if let Some(version) = row.version.filter(|version| *version != VERSION) {
            let error = format!("this label has version {version}, and only {VERSION} is known");
            return Err(line.error(error).help("a newer tackroom wrote it"));
        }
        let (question, answer) = match (row.redirect, row.question, row.answer, row.undo) {
            (None, question, None, true) => (question, None),
            (answer @ Some(_), None, None, false) => (None, answer),
            (None, question @ Some(_), answer @ Some(_), false) => (question, answer),
            _ => return Err(mistake(line, "a label has `redirect`, or `question` and `answer`")),
        };
        if question.map_or(Question::Redirect, Question::Other) == self.question {
            let Row { labeller, model, latency_ms, cost_usd, .. } = row;
            let label =
                answer.map(|answer| Label { answer, labeller, model, latency_ms, cost_usd });
            self.keep(row.pointer, label);
        }
        Ok(())
    }

    fn keep(&mut self, pointer: Pointer, label: Option<Label>) {
        self.places.insert(&self.file, pointer, self.rows.len());
        self.rows.push(label);
    }

    /// One for each line that was cut off, and so skipped.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    pub fn file(&self) -> &Path {
        &self.file
    }

    pub fn question(&self) -> &Question {
        &self.question
    }

    /// Every label in the file, those that were replaced included.
    pub fn all(&self) -> impl Iterator<Item = &Label> {
        self.rows.iter().flatten()
    }

    /// The latest that was not taken back, except that a model's never replaces another's.
    pub fn get(&self, turn: &Turn) -> Option<&Label> {
        self.numbered(turn).map(|(_, label)| label)
    }

    /// The same, with a number that is higher for a later label.
    pub fn numbered(&self, turn: &Turn) -> Option<(usize, &Label)> {
        let mut places: Vec<usize> = self.places.get(turn).copied().collect();
        places.sort_unstable();
        places.dedup();
        let mut standing = Vec::<(usize, &Label)>::new();
        for place in places {
            if let Some(label) = &self.rows[place] {
                standing.push((place, label));
            } else if let Some(last) = standing.iter().rposition(|(_, it)| it.is_by_person()) {
                standing.remove(last);
            }
        }
        standing.into_iter().max_by_key(|(_, label)| label.labeller != Labeller::Model)
    }

    pub fn says_yes(&self, turn: &Turn) -> bool {
        self.get(turn).is_some_and(|label| label.answer)
    }

    /// Writes the label out at once, so that stopping loses nothing.
    pub fn add(&mut self, turn: &Turn, label: Label) -> io::Result<()> {
        self.append(turn, Some(label))
    }

    /// Takes back a person's last answer about the turn. The label before it holds again.
    pub fn undo(&mut self, turn: &Turn) -> io::Result<()> {
        self.append(turn, None)
    }

    fn append(&mut self, turn: &Turn, label: Option<Label>) -> io::Result<()> {
        if let Some(folder) = self.file.parent() {
            std::fs::create_dir_all(folder)?;
        }
        let (said, undo) = (label.as_ref().map(|label| label.answer), label.is_none());
        let (redirect, question, answer) = match &self.question {
            Question::Redirect => (said, None, None),
            Question::Other(question) => (None, Some(question.clone()), said),
        };
        let Label { labeller, model, latency_ms, cost_usd, .. } =
            label.clone().unwrap_or(Label::by_person(false));
        let (version, pointer) = (Some(VERSION), Pointer::to(turn, &self.file));
        #[rustfmt::skip]
        let row = Row { version, pointer, redirect, question, answer, undo, labeller, model, latency_ms, cost_usd };

        let mut file = File::options().read(true).append(true).create(true).open(&self.file)?;
        let mut last = *b"\n";
        file.read_at(&mut last, file.metadata()?.len().saturating_sub(1))?;
        let lead = if last == *b"\n" { "" } else { "\n" };
        file.write_all(format!("{lead}{}\n", serde_json::to_string(&row)?).as_bytes())?;
        file.sync_data()?;
        self.keep(row.pointer, label);
        Ok(())
    }
}

impl Label {
    pub fn by_person(answer: bool) -> Self {
        Self { answer, labeller: Labeller::Person, ..Self::default() }
    }

    pub fn is_by_person(&self) -> bool {
        self.labeller == Labeller::Person
    }
}

fn mistake(line: &Span, why: impl Into<String>) -> Diagnostic {
    line.error(why).help(r#"a label is {"file": "a.jsonl", "line": 7, "redirect": true}"#)
}

/// Later labels go on below such a line, so it is skipped wherever it stands.
fn cut_off(line: &Span) -> Diagnostic {
    let skipped = line.error("this label is cut off, and was skipped");
    skipped.help("complete the line or delete it").as_warning()
}
