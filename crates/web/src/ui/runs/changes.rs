//! What a run changed, in all or in one visit.

use axum::extract::{Path, Query, State};
use maud::{Markup, html};
use serde::Deserialize;
use tackroom_project::{Record, Runs, Stay};

use super::head::{self, Tab};
use super::{Links, record};
use crate::ui::{Address, Page, Problem, Result, Text, Ui, diff, parts};

#[derive(Deserialize)]
pub(super) struct Asked {
    step: Option<String>,
    visit: Option<u32>,
}

impl Asked {
    fn stay<'a>(&self, record: &'a Record) -> Result<Option<Stay<'a>>> {
        let stay = self.step.as_ref().map(|step| record.stay(step, self.visit));
        stay.transpose().map_err(Problem::missing)
    }
}

pub(super) async fn page(
    State(ui): State<Ui>,
    Path(name): Path<String>,
    Query(asked): Query<Asked>,
) -> Result<Page> {
    ui.aside(async move |runs| {
        let record = record(runs, &name).await?;
        let (run, chosen) = (&record.report.run, asked.stay(&record)?);
        let mut stays = record.timeline();
        stays.retain(|stay| stay.trees.0 != stay.trees.1 && record.report.case.is_none());
        let choice = |of: Option<&Stay<'_>>| {
            let is_here = of.map(|it| it.first) == chosen.as_ref().map(|it| it.first);
            html! {
                a href=(narrowed(Address::run(run).join("changes"), of)) aria-current=[is_here.then_some("page")] {
                    @match of {
                        None => "The whole run",
                        Some(Stay { place, .. }) => {
                            (Text(&place.step)) @if place.visit > 1 { span.count { "visit " (place.visit) } }
                        }
                    }
                }
            }
        };
        let content = html! {
            @if !stays.is_empty() {
                nav.choices aria-label="Whose changes" {
                    (choice(None)) @for stay in &stays { (choice(Some(stay))) }
                }
            }
            #patch .stack.tight { (shown(runs, &record, chosen.as_ref(), Links::Pages(run)).await) }
        };
        Ok(head::page(&record, Tab::Changes, content))
    })
    .await
}

pub(super) async fn raw(
    State(ui): State<Ui>,
    Path(name): Path<String>,
    Query(asked): Query<Asked>,
) -> Result<String> {
    let record = record(&ui.runs, &name).await?;
    let patch = ui.runs.patch(&record, asked.stay(&record)?.as_ref()).await?;
    Ok(tackroom_core::text::printable(&patch).into_owned())
}

/// The changes, or why they cannot be had. A file, which travels, gets the whole run's without secrets.
pub(super) async fn shown(
    runs: &Runs,
    record: &Record,
    of: Option<&Stay<'_>>,
    links: Links<'_>,
) -> Markup {
    let patch = match links {
        Links::Pages(_) => runs.patch(record, of).await,
        Links::Within => runs.patch_to_share(record).await,
    };
    match patch {
        Ok(patch) if patch.is_empty() => parts::empty("No file was changed", html! {}),
        Ok(patch) => html! {
            (diff::patch(&patch))
            @if let Links::Pages(run) = links {
                p.small { a href=(narrowed(Address::run(run).join("patch"), of)) { "All of it as plain text" } }
            }
        },
        Err(error) => parts::empty("The changes are not shown", Problem::from(error).explanation()),
    }
}

fn narrowed(address: Address, to: Option<&Stay<'_>>) -> Address {
    match to {
        Some(Stay { place, .. }) => address.with("step", &place.step).with("visit", place.visit),
        None => address,
    }
}
