//! The page of one eval.

use axum::extract::{Path, Query, State};
use maud::{Markup, html};
use serde::Deserialize;
use tackroom_eval::Standing;
use tackroom_eval::ledger::{Course, Ending, Group, Sheet};
use tackroom_project::Runs;

use super::cases::{Cases, evidence};
use super::{Medium, address, comparison, figures, inquiry, plain_title, stale, title, verdict};
use crate::ui::parts::{self, sentence};
use crate::ui::{Address, Page, Paged, Result, Section, Text, Ui};

const PAGE: usize = 100;
/// How many of the most pressing cases start open.
const OPEN: usize = 3;

#[derive(Deserialize)]
pub(super) struct Asked {
    show: Option<Group>,
    #[serde(default)]
    q: String,
    #[serde(default)]
    page: usize,
}

pub(super) async fn page(
    State(ui): State<Ui>,
    Path(eval): Path<String>,
    Query(asked): Query<Asked>,
) -> Result<Page> {
    ui.aside(async move |runs| {
        let sheet = super::sheet(runs, &eval).await?;
        let eval = &sheet.entry;

        let content = html! {
            (parts::crumbs([("Evals", Address::new("/evals"))]))
            .spread {
                h1 { (sentence(&title(eval))) }
                @if eval.report().is_some() {
                    a.button href=(address(eval).join("report.html")) download title="Save the report as one HTML file" { "Export" }
                }
            }
            (verdict::notice(&sheet))
            (comparison::section(&sheet))
            (stale::section(runs, &sheet, Medium::Site).await?)
            @match &eval.course {
                Course::Ended(Ending::Compare(lineup)) => (inquiry::lineup(lineup)),
                Course::Ended(Ending::Blame(blame)) => {
                    (inquiry::blame(blame, &runs.rows(&eval.id, &Vec::from_iter(&sheet.cases)).await?))
                },
                _ => (cases(runs, &sheet, &asked).await?),
            }
        };
        // One that was interrupted may be taken up again.
        let may_change = !matches!(eval.course, Course::Ended(_));
        Ok(Page::new(Section::Evals, plain_title(eval), content).live(may_change))
    })
    .await
}

async fn cases(runs: &Runs, sheet: &Sheet, asked: &Asked) -> Result<Markup> {
    let at = |group: Option<Group>| {
        address(&sheet.entry)
            .with("show", group.map(Group::key).unwrap_or_default())
            .with("q", &asked.q)
    };
    let found = sheet.search(&asked.q);
    let within = |group: Option<Group>| {
        found.iter().copied().filter(move |case| group.is_none_or(|it| it.holds(case)))
    };
    let tabs = [None].into_iter().chain(Group::ALL.map(Some)).filter_map(|group| {
        let (cases, is_here) = (within(group).count(), group == asked.show);
        let label =
            html! { (group.map_or("All", name)) span.count { (parts::number(cases as u64)) } };
        (cases > 0 || is_here || group.is_none()).then(|| (label, at(group).at("cases"), is_here))
    });
    let wanted = Vec::from_iter(within(asked.show));
    let page = Paged::new(asked.page, PAGE, wanted.len());
    let (pager, shown) = (page.pager(&at(asked.show).at("cases")), &wanted[page.items]);
    let (rows, table) = (runs.rows(&sheet.entry.id, shown).await?, Cases::new(sheet, Medium::Site));
    let rows = html! {
        @for (index, row) in rows.iter().enumerate() {
            @let is_pressing = sheet.standing(row.case) <= Standing::Unjudged && !sheet.entry.is_running();
            (table.row(row, index < OPEN && is_pressing, html! { (evidence(row)) (table.ways_on(row)) }))
        }
    };
    Ok(html! {
        section #cases .stack aria-label="Cases" {
            .sieve {
                (parts::tabs(tabs))
                form data-filter role="search" action=(address(&sheet.entry)) {
                    @if let Some(group) = asked.show { input type="hidden" name="show" value=(group.key()); }
                    input type="search" name="q" value=(Text(&asked.q)) placeholder="Id, tag, suite or reason"
                        aria-label="Search the cases" data-key="/" autocomplete="off";
                }
            }
            @if sheet.cases.is_empty() {
                (parts::empty("No trial has ended", html! { p { "A case shows here once one of its trials has." } }))
            } @else if shown.is_empty() {
                (parts::empty("No case matches", html! { a href=(address(&sheet.entry)) { "Show all cases" } }))
            } @else {
                (table.table(rows))
                (pager)
                .spread { (figures::legend()) (parts::hints(&[("j k", "move"), ("Enter", "open"), ("/", "search")])) }
            }
        }
    })
}

fn name(group: Group) -> &'static str {
    match group {
        Group::Regressed => "Regressed",
        Group::Failed => "Failed",
        Group::Unjudged => "Not judged",
        Group::Stale => "Stale",
        Group::Flaky => "Flaky",
        Group::Improved => "Improved",
        Group::New => "New",
        Group::Passed => "Passed",
    }
}
