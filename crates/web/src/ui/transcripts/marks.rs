//! A person's answer about a turn: the form that gives it or takes it back, and what that does.

use maud::{Markup, html};
use serde::Deserialize;
use tackroom_project::transcripts::{Freshness, Library};
use tackroom_transcript::{Label, Labeller, Turn};

use super::Choice;
use crate::ui::parts::{self, Tone};
use crate::ui::{Address, Problem, Result};

/// Sending one twice does what sending it once does.
#[derive(Debug, Deserialize)]
pub(super) struct Mark {
    /// The turn's key.
    pub(super) turn: String,
    pub(super) answer: Option<bool>,
    /// The number of the answer to take back.
    undo: Option<usize>,
}

impl Mark {
    /// The label is in its file when this returns.
    pub(super) fn save(&self, library: &Library) -> Result<()> {
        let corpus = Choice::default().corpus(library, Freshness::AsLastSeen)?;
        library.labelling(&corpus, |labelling| {
            let turn = labelling.turns()[place(labelling.turns(), &self.turn)?];
            match (self.answer, self.undo) {
                (Some(answer), None) => Ok(labelling.answer(turn, answer)?),
                (None, Some(number)) => Ok(labelling.undo(turn, number)?),
                _ => Err(Problem::invalid("a mark has either `answer` or `undo`")),
            }
        })?
    }
}

pub(super) fn place(turns: &[&Turn], key: &str) -> Result<usize> {
    let place = turns.iter().position(|turn| turn.key == key);
    place.ok_or_else(|| Problem::not_found("That turn is not among these transcripts."))
}

/// `buttons` are those below.
pub(super) fn form(action: &Address, turn: &Turn, buttons: Markup) -> Markup {
    html! {
        form.talk-marks method="post" action=(action) {
            input type="hidden" name="turn" value=(turn.key);
            (buttons)
        }
    }
}

/// The one that a person's `label` chose is pressed.
pub(super) fn answers(label: Option<&Label>) -> Markup {
    let chosen = label.filter(|label| label.is_by_person()).map(|label| label.answer);
    html! {
        @for (answer, name, key) in [(true, "Yes", "y"), (false, "No", "n")] {
            button name="answer" value=(answer) data-key=(key) data-key-label={ "Answer " (name.to_lowercase()) }
                aria-pressed=(chosen == Some(answer)) { (name) kbd.wide aria-hidden="true" { (key) } }
        }
    }
}

pub(super) fn undo(number: usize) -> Markup {
    html! {
        button name="undo" value=(number) data-key="u" data-key-label="Take the answer back" {
            "Undo" kbd.wide aria-hidden="true" { "u" }
        }
    }
}

/// What somebody else than a person has answered.
pub(super) fn others(label: Option<&Label>) -> Markup {
    let Some(label) = label.filter(|label| !label.is_by_person()) else { return html! {} };
    let who = match label.labeller {
        Labeller::Model => label.model.as_deref().unwrap_or("a model"),
        _ => "the labels file",
    };
    parts::badge(Tone::Plain, format!("{who} says {}", word(label.answer)))
}

pub(super) fn word(answer: bool) -> &'static str {
    if answer { "yes" } else { "no" }
}
