//! A run or a transcript as one file, for a CI artifact or a colleague.

use axum::extract::{Path, State};
use axum::http::header::CONTENT_DISPOSITION;
use axum::response::{Html, IntoResponse};
use maud::html;
use tackroom_project::transcripts::Subject;
use tackroom_project::{Record, Runs};

use super::{Links, changes, head, outcome, overview, record, visit};
use crate::ui::trace::{self, Trace};
use crate::ui::{Page, Result, Text, Ui};

/// HTML that loads nothing and runs no script.
pub async fn export(runs: &Runs, subject: &Subject) -> String {
    let transcript = match subject {
        Subject::Run(record) => return whole(runs, record).await,
        Subject::Transcript(transcript) => transcript,
    };
    let name = transcript.file.file_stem().unwrap_or_default().display();
    let entries = trace::entries(transcript.entries.iter().map(|it| &it.event).enumerate());
    let content = html! {
        h1 { "Transcript " (Text(&name)) }
        (Trace { untimed: true, ..Trace::default() }.render(&entries))
    };
    Page::new(None, name, content).into_file()
}

pub(super) async fn download(
    State(ui): State<Ui>,
    Path(name): Path<String>,
) -> Result<impl IntoResponse> {
    ui.aside(async move |runs| {
        let record = record(runs, &name).await?;
        let saved_as = format!("attachment; filename=run-{}.html", record.report.run);
        Ok(([(CONTENT_DISPOSITION, saved_as)], Html(whole(runs, &record).await)))
    })
    .await
}

async fn whole(runs: &Runs, record: &Record) -> String {
    let (stays, links) = (record.timeline(), Links::Within);
    let content = html! {
        (head::title(record))
        (outcome::notice(record, &stays, links, html! {}))
        (overview::body(runs, record, &stays, links))
        h2.chapter { "Changes" }
        .stack.tight { (changes::shown(runs, record, None, links).await) }
        @if !stays.is_empty() { h2.chapter { "Steps" } }
        @for stay in &stays {
            @let events = html! { a href=(links.event(first_line(record, stay.first))) { "Its trace" } };
            (visit::summary(record, stay, events))
        }
        h2.chapter { "Trace" }
        (Trace::default().render(&trace::entries(record.trace.iter().enumerate())))
    };
    Page::new(None, &record.report.title, content).into_file()
}

/// The position of the first event from `start` on that has a line of its own.
fn first_line(record: &Record, start: usize) -> usize {
    let has_line = |(index, event)| trace::entries([(index, event)]).pop().map(|it| it.index);
    (start..).zip(&record.trace[start..]).find_map(has_line).unwrap_or(start)
}
