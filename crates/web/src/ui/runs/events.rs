//! A run's trace: searched, a page at a time, or one event whole.

use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use serde::Deserialize;
use tackroom_core::{Activity, EventKind};
use tackroom_project::Record;

use super::head::{self, Tab};
use super::{Links, record};
use crate::ui::trace::{self, Entry, Trace};
use crate::ui::{Address, Page, Paged, Problem, Result, Text, Ui, parts};

const PAGE: usize = 300;

type Kind = (&'static str, &'static str, fn(&Entry<'_>) -> bool);

const KINDS: [Kind; 5] = [
    ("", "Everything", |_| true),
    ("said", "Prompts and messages", |entry| {
        use Activity::{Instructions, Message, Prompt};
        let kind = &entry.event.kind;
        matches!(kind, EventKind::Agent(Instructions { .. } | Prompt { .. } | Message { .. }))
    }),
    ("tools", "Tool calls", |it| matches!(it.event.kind, EventKind::Agent(Activity::ToolCall(_)))),
    ("checks", "Checks", |entry| matches!(entry.event.kind, EventKind::Checked(_))),
    ("trouble", "What went wrong", |entry| entry.is_trouble()),
];

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Asked {
    q: String,
    show: String,
    /// Counted from 1. Past the end, it is the last.
    page: usize,
    /// Anything here opens every line.
    open: String,
    /// The position of an event to go to.
    at: Option<usize>,
}

pub(super) async fn trace(
    State(ui): State<Ui>,
    Path(name): Path<String>,
    Query(asked): Query<Asked>,
) -> Result<Response> {
    ui.aside(async move |runs| {
        let record = record(runs, &name).await?;
        let here = Address::run(&record.report.run).join("trace");
        let entries = trace::entries(record.trace.iter().enumerate());
        if let Some(at) = asked.at {
            let line = entries.partition_point(|entry| entry.index <= at).saturating_sub(1);
            let id = entries.get(line).map_or(0, |entry| entry.index);
            return Ok(here.with("page", line / PAGE + 1).at(format!("e{id}")).into_response());
        }
        Ok(head::page(&record, Tab::Trace, browser(&record, entries, &asked, &here))
            .into_response())
    })
    .await
}

/// The page of `entries` that was asked for, under the means to ask for another at `here`.
pub(super) fn browser(
    record: &Record,
    mut entries: Vec<Entry<'_>>,
    asked: &Asked,
    here: &Address,
) -> Markup {
    let (show, _, fits) = *KINDS.iter().find(|kind| kind.0 == asked.show).unwrap_or(&KINDS[0]);
    let needle = asked.q.trim().to_lowercase();
    entries.retain(|entry| fits(entry) && (needle.is_empty() || entry.holds(&needle)));

    let is_narrowed = !show.is_empty() || !needle.is_empty();

    let page = Paged::new(asked.page, PAGE, entries.len());
    let narrowed = here.clone().with("q", &asked.q).with("show", show);
    let (list, is_open) = (narrowed.clone().with("open", &asked.open), !asked.open.is_empty());
    let toggled = narrowed.with("open", if is_open { "" } else { "1" }).with("page", page.number);
    html! {
        form #sift .filters action=(here) role="search" data-filter {
            input type="search" name="q" value=(Text(&asked.q)) autocomplete="off"
                placeholder="Search prompts, calls and logs" aria-label="Search" data-key="/";
            select name="show" aria-label="Show" {
                @for (value, name, _) in KINDS { option value=(value) selected[value == show] { (name) } }
            }
            a.button href=(toggled) data-key="x" { @if is_open { "Fold all" } @else { "Open all" } }
            @if page.number < page.last {
                a.button href=(list.clone().with("page", page.last).at("end")) data-key="G" { "Go to the end" }
            }
        }
        // Under another id, lines that were folded are not kept so.
        .stack.tight id=(if needle.is_empty() { "lines" } else { "matches" }) {
            @if entries.is_empty() {
                (parts::empty("No line fits", html! { a.button href=(here) { "Show everything" } }))
            } @else {
                (shown(record, &entries[page.items.clone()], is_open || !needle.is_empty(), is_narrowed))
                (page.pager(&list))
            }
        }
        #end { (parts::hints(&[("j k", "move"), ("Enter", "open or fold"), ("/", "search")])) }
    }
}

/// Lines that were `picked` out of the trace lead back to their place in it.
pub(super) fn shown(record: &Record, entries: &[Entry<'_>], open: bool, picked: bool) -> Markup {
    let run = &record.report.run;
    let whole = |index| Address::run(run).join("events").join(index);
    let context = |index| Links::Pages(run).event(index);
    let context = picked.then_some(&context as &dyn Fn(usize) -> Address);
    Trace { whole: Some(&whole), context, open, ..Trace::default() }.render(entries)
}

pub(super) async fn one(
    State(ui): State<Ui>,
    Path((name, index)): Path<(String, usize)>,
) -> Result<Page> {
    ui.aside(async move |runs| {
        let record = record(runs, &name).await?;
        let missing = || Problem::not_found(format!("The run has no event {index}."));
        let event = record.trace.get(index).ok_or_else(missing)?;
        let entry = trace::entries((index..).zip(&record.trace[index..])).into_iter().next();
        let entry = entry.filter(|entry| entry.index == index);
        let stored = serde_json::to_value(event).map_err(Problem::internal)?;
        let content = html! {
            .spread {
                h2 { "Event " (index) }
                a.button href=(Links::Pages(&record.report.run).event(index)) { "See it in the trace" }
            }
            .whole {
                (Trace { open: true, ..Trace::default() }
                    .render(&[entry.unwrap_or(Entry { index, event, result: None })]))
            }
            details.card { summary.line { "As it is stored" } (parts::json(&stored)) }
        };
        Ok(head::page(&record, Tab::None, content))
    })
    .await
}
