//! The conversations, with those that are most worth a look first.

use axum::extract::{Query, State};
use maud::{Markup, html};
use serde::Deserialize;
use tackroom_core::{Redactor, text};
use tackroom_project::transcripts::{Freshness, Library};
use tackroom_transcript::{Conversation, Measure, Ranked};

use super::{Choice, View};
use crate::ui::{Page, Paged, Problem, Result, Section, Text, Ui, parts};

const PAGE_ROWS: usize = 50;

/// Each figure's heading, and the ranking that goes by it.
const FIGURES: [(&str, Option<Measure>); 7] = [
    ("Turns", None),
    ("Cost", Some(Measure::Cost)),
    ("Time", Some(Measure::Time)),
    ("Failures", Some(Measure::Failures)),
    ("Interrupts", Some(Measure::Interrupts)),
    ("Corrections", Some(Measure::Corrections)),
    ("Trouble", Some(Measure::Trouble)),
];

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct Asked {
    by: String,
    q: String,
    page: usize,
}

pub(super) async fn page(
    State(ui): State<Ui>,
    Query(choice): Query<Choice>,
    Query(asked): Query<Asked>,
) -> Result<Page> {
    let content = ui.browse(move |library| content(library, &choice, &asked)).await?;
    Ok(Page::new(Section::Transcripts, "Transcripts", content))
}

fn content(library: &Library, choice: &Choice, asked: &Asked) -> Result<Markup> {
    let all = Choice::default().corpus(library, Freshness::Now)?;
    if all.conversations.is_empty() {
        return Ok(html! { h1 { "Transcripts" } (super::none_found(library)) });
    }
    let by = asked.measure()?;
    // The filters stay, since a day that is half typed is a wrong one.
    let found = ranking(library, choice, asked, by)
        .unwrap_or_else(|problem| parts::empty("These cannot be listed", problem.explanation()));
    Ok(html! {
        (super::heading(choice, View::List))
        form.talk-filters data-filter action="/transcripts" role="search" {
            label.grow {
                span { "Search" }
                input type="search" name="q" value=(Text(&asked.q)) data-key="/" aria-label="Search"
                    placeholder="What people typed, or a session's id";
            }
            label {
                span { "Rank by" }
                select name="by" {
                    @for measure in Measure::ALL {
                        option selected[measure == by] { (measure.name()) }
                    }
                }
            }
            (choice.inputs(&all))
        }
        (found)
        (super::warnings(&all.warnings()))
    })
}

fn ranking(library: &Library, choice: &Choice, asked: &Asked, by: Measure) -> Result<Markup> {
    let (corpus, labels) = (choice.corpus(library, Freshness::AsLastSeen)?, library.redirects()?);
    let (mut ranked, words) = (corpus.ranked(by, &labels), asked.q.trim().to_lowercase());
    ranked.retain(|it| holds(it.conversation, &words));
    if ranked.is_empty() {
        let all = html! { a.button href="/transcripts" { "Show all conversations" } };
        return Ok(parts::empty("No conversation fits", all));
    }

    let page = Paged::new(asked.page, PAGE_ROWS, ranked.len());
    let list = choice.address(View::List).with("by", &asked.by).with("q", &asked.q);
    let (pager, shown) = (page.pager(&list), &ranked[page.items]);

    // A phone has room only for the figure that they are ranked by.
    let classes = FIGURES.map(|(_, it)| if it == Some(by) { "num ranked" } else { "num wide" });
    let figures = FIGURES.iter().zip(classes).map(|((name, _), class)| (*name, class));
    let count = text::count(ranked.len(), "conversation");
    let columns: Vec<_> = [(count.as_str(), "")].into_iter().chain(figures).collect();
    let redactor = library.redactor();
    Ok(html! {
        .talk-list { (parts::table(&columns, html! { @for it in shown { (row(it, classes, &redactor)) } })) }
        (pager)
        .spread {
            (parts::hints(&[("j k", "move"), ("Enter", "open"), ("/", "search")]))
            p.muted.small { "Trouble adds up the five figures before it, each as a share of the highest." }
        }
        (super::warnings(labels.warnings()))
    })
}

fn row(ranked: &Ranked<'_>, classes: [&str; FIGURES.len()], redactor: &Redactor) -> Markup {
    let Ranked { conversation: it, corrections, trouble, .. } = *ranked;
    let count = |number: u64| html! { span.nil[number == 0] { (parts::number(number)) } };
    let figures = [
        count(it.tally.human_turns),
        html! { (Text(it.tally.spending.bill)) },
        html! { (parts::duration(it.tally.worked_ms as f64 / 1000.0)) },
        count(it.tally.failures),
        count(it.tally.interrupts),
        count(corrections),
        html! {
            svg.talk-meter.wide viewBox="0 0 5 1" preserveAspectRatio="none" aria-hidden="true" {
                rect width=(format!("{trouble:.2}")) height="1" {}
            }
            (format!("{trouble:.1}"))
        },
    ];
    html! {
        tr data-row {
            td {
                a href=(super::address(it)) { (Text(super::title(it, redactor))) }
                .talk-about {
                    @if let Some(project) = super::project(it) { span { (Text(project)) } }
                    span { (it.agent.name()) }
                    @if let Some(started) = it.started { span { (parts::time(started)) } }
                }
            }
            @for (figure, class) in figures.iter().zip(classes) { td class=(class) { (figure) } }
        }
    }
}

/// `words` are in lower case.
fn holds(conversation: &Conversation, words: &str) -> bool {
    let typed = conversation.turns.iter().map(|turn| &turn.text);
    conversation.id.starts_with(words)
        || [&conversation.title]
            .into_iter()
            .chain(typed)
            .any(|it| it.to_lowercase().contains(words))
}

impl Asked {
    fn measure(&self) -> Result<Measure> {
        let named = Measure::ALL.into_iter().find(|measure| measure.name() == self.by);
        let unknown = || Problem::invalid(format!("there is no ranking by `{}`", self.by));
        named.or(self.by.is_empty().then(Measure::default)).ok_or_else(unknown)
    }
}
