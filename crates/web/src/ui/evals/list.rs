//! The list of evals.

use axum::extract::{Query, State};
use maud::{Markup, html};
use serde::Deserialize;
use tackroom_eval::ledger::Entry;

use super::{address, figures, title, verdict};
use crate::ui::parts::{self, empty, sentence};
use crate::ui::{Address, Page, Result, Section, Text, Ui};

const PAGE: u32 = 50;

const COLUMNS: [(&str, &str); 7] = [
    ("Verdict", ""),
    ("Eval", ""),
    ("Pass rate", "wide"),
    ("Harness", "wide"),
    ("Cost", "num wide"),
    ("Time", "num wide"),
    ("Started", "num wide"),
];

#[derive(Deserialize)]
pub(super) struct Asked {
    /// With any value, those of every repository.
    all: Option<String>,
    #[serde(default)]
    page: u32,
}

pub(super) async fn page(State(ui): State<Ui>, Query(asked): Query<Asked>) -> Result<Page> {
    let (all, page) = (asked.all.is_some(), asked.page.clamp(1, u32::MAX / PAGE));
    let skip = (page - 1) * PAGE;
    let mut evals = ui.aside(async move |runs| Ok(runs.evals(all, skip, PAGE + 1).await?)).await?;
    let has_more = evals.len() > PAGE as usize;
    evals.truncate(PAGE as usize);
    let at =
        |page| Address::new("/evals").with("all", if all { "true" } else { "" }).with("page", page);
    let content = html! {
        (head(View::List))
        @if evals.is_empty() { (none_yet()) } @else {
            .evals { (parts::table(&COLUMNS, html! { @for eval in &evals { (row(eval, all)) } })) }
        }
        (parts::pager((page > 1).then(|| at(page - 1)), &format!("Page {page}"), has_more.then(|| at(page + 1))))
        .spread {
            @if !evals.is_empty() { (parts::hints(&[("j k", "move"), ("Enter", "open")])) }
            @if all {
                a.small href="/evals" { "Show only this repository's" }
            } @else {
                a.small href="/evals?all=true" { "Show those of every repository" }
            }
        }
    };
    Ok(Page::new(Section::Evals, "Evals", content).live(page == 1))
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum View {
    List,
    Trends,
    Compare,
}

/// The top of the pages that are of no one eval.
pub(super) fn head(here: View) -> Markup {
    let views = [
        (View::List, "Latest", "/evals"),
        (View::Trends, "Trends", "/evals/trends"),
        (View::Compare, "Side by side", "/evals/compare"),
    ];
    let tabs = views.map(|(view, name, path)| (html! { (name) }, Address::new(path), view == here));
    html! { h1 { "Evals" } (parts::tabs(tabs)) }
}

fn none_yet() -> Markup {
    empty(
        "No evals yet",
        html! {
            p { "An eval runs your cases on the harness, and tells a regression from chance. "
                "Make a case of a run that went wrong, and then run the cases. "
                "The eval shows here as soon as it starts." }
            (parts::command("tackroom eval promote last"))
            (parts::command("tackroom eval"))
        },
    )
}

fn row(eval: &Entry, shows_checkout: bool) -> Markup {
    let (tone, word, reason) = verdict::in_words(eval);
    let rate = eval.report().and_then(|report| report.sample.as_ref()?.rate);
    html! {
        tr id={ "eval-" (Text(&eval.id)) } data-row {
            td { (parts::badge(tone, word)) }
            td.what {
                a href=(address(eval)) { (sentence(&title(eval))) }
                .muted.small { (sentence(&reason)) }
                .muted.small.when { (parts::time(eval.started)) }
                @if shows_checkout { .muted.small.mono { (Text(eval.checkout.display())) } }
            }
            td.wide { (figures::rated(rate)) }
            td.wide { (figures::harness(&eval.heading)) }
            td.num.wide { @if let Some(cost) = eval.cost() { (parts::cost(cost)) } }
            td.num.wide { @if let Some(report) = eval.report() { (parts::duration(report.seconds)) } }
            td.num.wide.muted { (parts::time(eval.started)) }
        }
    }
}
