//! `transcripts label`: answers a question about each turn, by a person or by a model.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use futures::StreamExt;
use serde::Serialize;
use tackroom_core::{Cost, Diagnostic, Digest};
use tackroom_transcript::{Corpus, Kind, Label, Labeller, Labels, Question, Turn};

use super::Progress;
use super::adviser::{Adviser, Asking, NoAdvice};
use super::selection::absolute;
use crate::{Error, Home, Machine, Result};

/// So many in a row mean that the model or its settings are at fault, and not the turns.
const FAILURES_IN_A_ROW: usize = 3;

/// The labels in `file`, which must exist, or those that this machine keeps.
pub fn labels(machine: &Machine, file: Option<&Path>, question: Question) -> Result<Labels> {
    let path = path(machine, file);
    if file.is_some() && !path.exists() {
        return Err(Diagnostic::new(format!("there is no file {}", path.display()))
            .help("`tackroom transcripts label --labels FILE` writes one")
            .into());
    }
    Ok(Labels::read(&path, question)?)
}

pub(super) fn path(machine: &Machine, file: Option<&Path>) -> PathBuf {
    file.map_or(machine.state.join("transcripts/labels.jsonl"), |file| absolute(machine, file))
}

#[derive(Debug)]
pub struct Labelling<'a> {
    labels: Labels,
    /// Shuffled, always in the same way, so that however few get labelled they are a fair sample.
    turns: Vec<&'a Turn>,
    added: usize,
    failed: usize,
    cost: Cost,
    stopped: Option<String>,
}

/// How the selected turns stand.
#[derive(Debug, Serialize)]
pub struct Labelled {
    pub file: PathBuf,
    pub question: String,
    pub turns: usize,
    pub labelled: usize,
    pub positives: usize,
    pub by_person: usize,
    pub by_model: usize,
    /// By this command.
    pub added: usize,
    /// Turns that the model gave no usable answer about. They stay unlabelled.
    pub failed: usize,
    /// Why the model left turns unlabelled.
    pub reason: Option<String>,
    #[serde(flatten, serialize_with = "Cost::serialize_in_report")]
    pub cost: Cost,
}

impl<'a> Labelling<'a> {
    pub fn open(
        machine: &Machine,
        corpus: &'a Corpus,
        kinds: &[Kind],
        file: Option<&Path>,
        question: Question,
    ) -> Result<Self> {
        Home::open(&machine.state)?;
        let labels = Labels::read(&path(machine, file), question)?;
        let mut turns = corpus.turns_of(kinds);
        turns.sort_by_cached_key(|turn| Digest::of(&turn.key));
        Ok(Self { labels, turns, added: 0, failed: 0, cost: Cost::ZERO, stopped: None })
    }

    pub fn labels(&self) -> &Labels {
        &self.labels
    }

    /// All of them, in the order in which they are asked about.
    pub fn turns(&self) -> &[&'a Turn] {
        &self.turns
    }

    /// Whether it has no label, or for a `review`, only a model's.
    pub fn waits(&self, turn: &Turn, review: bool) -> bool {
        self.labels.get(turn).map(|label| label.labeller) == review.then_some(Labeller::Model)
    }

    pub fn waiting(&self, review: bool) -> Vec<&'a Turn> {
        self.turns.iter().copied().filter(|turn| self.waits(turn, review)).collect()
    }

    /// Records a person's answer, in place of any earlier one.
    pub fn answer(&mut self, turn: &Turn, answer: bool) -> Result<()> {
        let label = Label::by_person(answer);
        // Said twice, it would have to be taken back twice.
        if self.labels.get(turn) == Some(&label) { Ok(()) } else { self.add(turn, label) }
    }

    /// The turn that a person answered about last, with the answer's number and the answer.
    pub fn latest(&self) -> Option<(&'a Turn, usize, bool)> {
        let answered = self.turns.iter().filter_map(|turn| {
            let (number, label) = self.labels.numbered(turn)?;
            label.is_by_person().then_some((*turn, number, label.answer))
        });
        answered.max_by_key(|(_, number, _)| *number)
    }

    /// Takes back the answer of that `number`, unless it no longer holds.
    pub fn undo(&mut self, turn: &Turn, number: usize) -> Result<()> {
        if self.labels.numbered(turn).is_some_and(|(holding, _)| holding == number) {
            self.labels.undo(turn).map_err(Error::writing(self.labels.file()))?;
        }
        Ok(())
    }

    fn add(&mut self, turn: &Turn, label: Label) -> Result<()> {
        self.labels.add(turn, label).map_err(Error::writing(self.labels.file()))?;
        self.added += 1;
        Ok(())
    }

    /// Has the model answer for `turns`, `jobs` at a time. Each label is saved as it comes.
    pub async fn ask_model(
        &mut self,
        machine: &Machine,
        turns: &[&Turn],
        (asking, jobs): (&Asking, usize),
        progress: Progress<'_>,
    ) -> Result<()> {
        if turns.is_empty() {
            return Ok(());
        }
        let adviser = Adviser::call(machine, asking).await?;
        let asked = self.drive(&adviser, turns, jobs, progress).await;
        self.cost += adviser.meter.total();
        adviser.dismiss().await;
        asked
    }

    async fn drive(
        &mut self,
        adviser: &Adviser<'_>,
        turns: &[&Turn],
        jobs: usize,
        progress: Progress<'_>,
    ) -> Result<()> {
        let (question, halt) = (self.labels.question().clone(), OnceCell::new());
        // Calls under way are paid for, so they are let finish.
        let begun = turns.iter().take_while(|_| halt.get().is_none());
        let calls = begun.map(async |turn| (*turn, classify(adviser, &question, turn).await));
        let mut answers = futures::stream::iter(calls).buffer_unordered(jobs).enumerate();
        let (mut in_a_row, mut last_failure) = (0, None);
        progress(0, turns.len());
        while let Some((done, (turn, answer))) = answers.next().await {
            match answer {
                Ok(label) => {
                    in_a_row = 0;
                    self.add(turn, label)?;
                }
                Err(NoAdvice::Failed(why)) if in_a_row + 1 < FAILURES_IN_A_ROW => {
                    (in_a_row, self.failed, last_failure) =
                        (in_a_row + 1, self.failed + 1, Some(why));
                }
                Err(failure) => {
                    self.failed += usize::from(matches!(failure, NoAdvice::Failed(_)));
                    halt.get_or_init(|| String::from(failure));
                }
            }
            progress(done + 1, turns.len());
        }
        self.stopped = halt.get().cloned().or(last_failure);
        Ok(())
    }

    pub fn summary(&self) -> Labelled {
        let labels: Vec<_> = self.turns.iter().filter_map(|turn| self.labels.get(turn)).collect();
        let by = |labeller| labels.iter().filter(|label| label.labeller == labeller).count();
        Labelled {
            file: self.labels.file().to_owned(),
            question: self.labels.question().to_string(),
            turns: self.turns.len(),
            labelled: labels.len(),
            positives: labels.iter().filter(|label| label.answer).count(),
            by_person: by(Labeller::Person),
            by_model: by(Labeller::Model),
            added: self.added,
            failed: self.failed,
            reason: self.stopped.clone(),
            cost: self.cost,
        }
    }
}

pub(super) async fn classify(
    adviser: &Adviser<'_>,
    question: &Question,
    turn: &Turn,
) -> Result<Label, NoAdvice> {
    let request = question.request(turn, &adviser.redactor);
    let advice = adviser.ask(&request.map_err(|why| NoAdvice::Stopped(why.to_string()))?).await?;
    Ok(Label {
        answer: Question::answer(&advice.reply).map_err(NoAdvice::Failed)?,
        labeller: Labeller::Model,
        model: Some(advice.model),
        latency_ms: advice.took.as_millis().try_into().ok(),
        cost_usd: advice.cost.usd(),
    })
}
