//! The list of runs, with what narrows it.

use std::num::NonZeroU32;

use axum::extract::{Query, State};
use maud::{Markup, html};
use serde::Deserialize;
use tackroom_core::{Status, text};
use tackroom_flow::Standing;
use tackroom_project::{Found, Listed, Search, Sort};

use crate::ui::{Address, Page, Problem, Result, Section, Text, Ui, parts};

const PAGE: u32 = 50;

const SORTS: [(Sort, &str, &str); 3] = [
    (Sort::Newest, "", "Newest first"),
    (Sort::Costliest, "costliest", "Costliest first"),
    (Sort::Longest, "longest", "Longest first"),
];

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(in crate::ui) struct Asked {
    q: String,
    status: String,
    flow: String,
    sort: String,
    /// Anything here takes in the runs of other repositories.
    all: String,
    page: Option<NonZeroU32>,
}

impl Asked {
    fn search(&self) -> Result<Search> {
        let status = (!self.status.is_empty()).then(|| self.status.parse());
        Ok(Search {
            everywhere: !self.all.is_empty(),
            words: self.q.clone(),
            flow: Some(self.flow.clone()).filter(|flow| !flow.is_empty()),
            status: status.transpose().map_err(Problem::invalid)?,
            sort: SORTS.iter().find(|it| it.1 == self.sort).map_or(Sort::Newest, |it| it.0),
        })
    }

    /// Of its first page.
    fn address(&self) -> Address {
        (Address::new("/runs").with("q", &self.q).with("status", &self.status))
            .with("flow", &self.flow)
            .with("sort", &self.sort)
            .with("all", &self.all)
    }

    fn narrows(&self) -> bool {
        [&self.q, &self.status, &self.flow].iter().any(|it| !it.is_empty()) || self.page.is_some()
    }
}

pub(in crate::ui) async fn list(State(ui): State<Ui>, Query(asked): Query<Asked>) -> Result<Page> {
    let (search, page) = (asked.search()?, asked.page.map_or(1, NonZeroU32::get));
    let skip = (page - 1).saturating_mul(PAGE);
    let found = ui.runs.search(&search, skip, PAGE).await?;
    let end = u64::from(skip) + found.runs.len() as u64;
    let place = [u64::from(skip) + 1, end, found.total].map(parts::number);
    let turn = |page| asked.address().with("page", page);
    let content = html! {
        h1 { "Runs" }
        (filters(&asked, &found))
        (statuses(&asked, &found))
        #found .stack {
            @if found.runs.is_empty() { (nothing(&asked)) } @else {
                (table(&found.runs, search.everywhere))
                (parts::pager(
                    (page > 1).then(|| turn(page - 1)),
                    &format!("{} to {} of {}", place[0], place[1], place[2]),
                    (end < found.total).then(|| turn(page + 1)),
                ))
                (parts::hints(&[("j k", "move"), ("Enter", "open"), ("/", "search"), ("?", "all keys")]))
            }
        }
    };
    Ok(Page::new(Section::Runs, "Runs", content).live(true))
}

fn filters(asked: &Asked, found: &Found) -> Markup {
    let unfound = Some(&asked.flow).filter(|it| !it.is_empty() && !found.flows.contains_key(*it));
    html! {
        form #filters .filters action="/runs" role="search" data-filter {
            input type="search" name="q" value=(Text(&asked.q)) maxlength="100" autocomplete="off"
                placeholder="Search by title or id" aria-label="Search" data-key="/";
            input type="hidden" name="status" value=(Text(&asked.status));
            select name="flow" aria-label="Flow" {
                option value="" { "Every flow" }
                @for flow in found.flows.keys().chain(unfound) {
                    option id={ "flow-" (Text(flow)) } value=(flow) selected[*flow == asked.flow] { (Text(flow)) }
                }
            }
            select name="sort" aria-label="Order" {
                @for (_, value, name) in SORTS {
                    option value=(value) selected[value == asked.sort] { (name) }
                }
            }
            label.row {
                input type="checkbox" name="all" value="1" checked[!asked.all.is_empty()];
                "Every repository"
            }
        }
    }
}

fn statuses(asked: &Asked, found: &Found) -> Markup {
    let all = (String::new(), found.statuses.iter().map(|(_, count)| count).sum());
    let each = found.statuses.iter().map(|(status, count)| (status.to_string(), *count));
    parts::tabs([all].into_iter().chain(each).map(|(status, count)| {
        let name = html! {
            span.initial { @if status.is_empty() { "all" } @else { (status) } }
            span.count { (parts::number(count)) }
        };
        let is_here = status == asked.status;
        (name, Asked { status, ..asked.clone() }.address(), is_here)
    }))
}

fn table(runs: &[Listed], everywhere: bool) -> Markup {
    let columns = [
        ("Status", ""),
        ("Task", ""),
        ("Flow", "wide"),
        ("Started", "wide"),
        ("Time", "num wide"),
        ("Cost", "num"),
    ];
    let rows = html! {
        @for run in runs {
            tr id={ "run-" (Text(&run.run)) } data-row {
                td { (parts::status(run.status)) }
                td.task {
                    a href=(Address::run(&run.run)) { (Text(&run.title)) }
                    p.muted.small {
                        span.mono { (Text(&run.run)) }
                        @if let Some(name) = run.checkout.file_name().filter(|_| everywhere) {
                            " · " (Text(name.display()))
                        }
                        @if let Some(machine) = &run.machine { " · on " (Text(machine)) }
                        @if !matches!(run.status, Standing::Running | Standing::Stopped(Status::Done)) {
                            " · " (Text(text::headline(&run.reason, 160).replace('`', "")))
                        }
                    }
                }
                td.wide.nowrap { (Text(&run.flow)) }
                td.wide.muted { (parts::time(run.started)) }
                td.num.wide { (parts::duration(run.seconds)) }
                td.num { (parts::cost(run.cost)) }
            }
        }
    };
    html! { .runs { (parts::table(&columns, rows)) } }
}

fn nothing(asked: &Asked) -> Markup {
    let widest = Address::new("/runs").with("all", &asked.all);
    match asked.narrows() {
        true => {
            parts::empty("No run fits", html! { a.button href=(widest) { "Clear the filters" } })
        }
        false => parts::empty(
            "No runs here yet",
            html! {
                p { "A run appears here as soon as it starts." }
                (parts::command("tackroom run FLOW \"What to do\""))
                p { "Or make one in a sample repository, with no key, and tick “Every repository”." }
                (parts::command("tackroom demo"))
            },
        ),
    }
}
