//! One turn after another to label, in the order and into the file of `transcripts label`.

use axum::Form;
use axum::extract::{Query, State};
use maud::{Markup, html};
use serde::Deserialize;
use tackroom_core::{Redactor, text};
use tackroom_project::transcripts::{Freshness, Labelled, Labelling, Library};
use tackroom_transcript::{Corpus, Turn};

use super::marks::{self, Mark};
use super::{Choice, View};
use crate::ui::{Address, Page, Result, Section, Text, Ui, parts};

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Asked {
    /// Goes through the turns that only a model has labelled.
    review: bool,
    /// The key of the turn to show.
    turn: Option<String>,
    /// The key of the turn to go on from.
    after: Option<String>,
}

struct Desk<'a> {
    labelling: &'a Labelling<'a>,
    corpus: &'a Corpus,
    redactor: Redactor,
    /// The page's address, with no turn in it.
    here: Address,
}

pub(super) async fn page(
    State(ui): State<Ui>,
    Query(choice): Query<Choice>,
    Query(asked): Query<Asked>,
) -> Result<Page> {
    let content = ui.browse(move |library| content(library, &choice, &asked)).await?;
    Ok(Page::new(Section::Transcripts, "Label turns", content))
}

pub(super) async fn mark(
    State(ui): State<Ui>,
    Query(choice): Query<Choice>,
    Query(asked): Query<Asked>,
    Form(mark): Form<Mark>,
) -> Result<Address> {
    let next = if mark.answer.is_some() { "after" } else { "turn" };
    let next = choice.address(asked.view()).with(next, &mark.turn);
    ui.browse(move |library| mark.save(library)).await?;
    Ok(next)
}

fn content(library: &Library, choice: &Choice, asked: &Asked) -> Result<Markup> {
    let is_under_way = asked.turn.is_some() || asked.after.is_some();
    let freshness = if is_under_way { Freshness::AsLastSeen } else { Freshness::Now };
    let corpus = choice.corpus(library, freshness)?;
    if corpus.files == 0 {
        return Ok(html! { h1 { "Transcripts" } (super::none_found(library)) });
    }
    let (redactor, here) = (library.redactor(), choice.address(asked.view()));
    library.labelling(&corpus, |labelling| {
        let (turn, summary) = (asked.turn(labelling)?, labelling.summary());
        let desk = Desk { labelling, corpus: &corpus, redactor, here };
        Ok(html! {
            (super::heading(choice, asked.view()))
            .talk-desk.stack {
                (progress(&summary, choice, asked))
                .stack aria-live="polite" {
                    @match turn {
                        Some(turn) => (desk.card(turn)),
                        None => (nothing_left(&summary, asked)),
                    }
                }
                (desk.latest())
                p.muted.small.prose { "Each answer is saved at once, in " (Text(summary.file.display())) }
                (super::warnings(desk.labelling.labels().warnings()))
            }
        })
    })?
}

impl Asked {
    fn view(&self) -> View {
        if self.review { View::Review } else { View::Label }
    }

    /// After the last turn that waits come those that were skipped.
    fn turn<'a>(&self, labelling: &Labelling<'a>) -> Result<Option<&'a Turn>> {
        let all = labelling.turns();
        let start = match (&self.turn, &self.after) {
            (Some(key), _) => return Ok(Some(all[marks::place(all, key)?])),
            (None, Some(key)) => marks::place(all, key).map_or(0, |place| place + 1),
            (None, None) => 0,
        };
        let waits = |turn: &&Turn| labelling.waits(turn, self.review);
        Ok(all[start..].iter().chain(&all[..start]).copied().find(waits))
    }
}

impl Desk<'_> {
    fn card(&self, turn: &Turn) -> Markup {
        let labels = self.labelling.labels();
        let buttons = html! {
            (marks::answers(labels.get(turn)))
            a.button href=(self.here.clone().with("after", &turn.key)) data-key="s" data-key-label="Skip this turn" {
                "Skip" kbd.wide aria-hidden="true" { "s" }
            }
            (marks::others(labels.get(turn)))
        };
        // The buttons come first, so that they stay in one place from turn to turn.
        html! {
            section #question .card.padded.stack.tight {
                p.prose { (Text(labels.question())) }
                (marks::form(&self.here, turn, buttons))
            }
            section.stack.tight id={ "turn-" (turn.key) } {
                h2.talk-who { "The agent had last said" }
                .talk-before {
                    @match turn.before.trim() {
                        "" => p { em { "Nothing yet" } },
                        said => p.prose { (Text(self.redactor.text(said))) },
                    }
                }
                article.talk-turn {
                    header.row {
                        h2.talk-who { "Person" }
                        (super::circumstances(turn))
                        span.grow {}
                        (self.context(turn))
                    }
                    p.prose { (Text(self.redactor.text(&turn.text))) }
                }
            }
        }
    }

    fn context(&self, turn: &Turn) -> Markup {
        let holder = self.corpus.conversations.iter().find_map(|conversation| {
            let file = conversation.files().position(|file| *file == turn.file)?;
            Some(super::address_of_file(conversation, file))
        });
        html! {
            @if let Some(page) = holder {
                a.small href=(page.with("line", turn.line).at(format!("l{}", turn.line))) data-key="o" {
                    "Read in context"
                }
            }
        }
    }

    fn latest(&self) -> Markup {
        let Some((turn, number, answer)) = self.labelling.latest() else { return html! {} };
        let line = html! {
            p.grow.muted {
                "You last said " strong { (marks::word(answer)) } " to “"
                (Text(text::headline(&self.redactor.text(&turn.text), 70))) "”"
            }
            (marks::undo(number))
        };
        html! { section #latest { (marks::form(&self.here, turn, line)) } }
    }
}

fn progress(summary: &Labelled, choice: &Choice, asked: &Asked) -> Markup {
    let Labelled { turns, labelled, positives, by_model, .. } = *summary;
    let (done, all, what) = match asked.review {
        true => (labelled - by_model, labelled, "labels need no review"),
        false => (labelled, turns, "turns are labelled"),
    };
    let number = |number: usize| parts::number(number as u64);
    html! {
        #progress .stack.tight {
            .spread {
                p {
                    strong { (number(done)) } " of " (number(all)) " " (what)
                    @if !choice.is_everything() {
                        " under your filters " a href=(Choice::default().address(asked.view())) { "(clear)" }
                    }
                }
                p.muted {
                    (number(positives)) " yes"
                    @if by_model > 0 { " · " (number(by_model)) " by a model alone" }
                }
            }
            progress value=(done) max=(all.max(1)) aria-label="Progress" {}
        }
    }
}

fn nothing_left(summary: &Labelled, asked: &Asked) -> Markup {
    let (title, advice, command) = match (summary.turns, asked.review) {
        (0, _) => {
            return parts::empty("No turns", html! { p { "Nobody typed a prompt in these." } });
        }
        (_, true) => (
            "Nothing to review",
            "Here you check the turns that only a model has labelled. To have one label them:",
            "tackroom transcripts label --by model",
        ),
        (_, false) => (
            "Every turn is labelled",
            "Now measure a pattern or a hook against the labels:",
            "tackroom transcripts score --pattern REGEX",
        ),
    };
    parts::empty(title, html! { p { (advice) } (parts::command(command)) })
}
