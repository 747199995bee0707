//! One case: its trials in one eval, and how it has done over time.

use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Response};
use maud::{Markup, html};
use serde::Deserialize;
use tackroom_core::{RunId, Verdict, text};
use tackroom_eval::ledger::{History, Row, Sheet};
use tackroom_eval::sampling::Arm;
use tackroom_eval::{Outcome, Tally, Trial};
use tackroom_project::Runs;

use super::figures;
use super::{address, case_address, cases, plain_title, side_by_side, stale, trends};
use crate::ui::parts;
use crate::ui::{Address, Page, Paged, Problem, Result, Section, Text, Ui};

const PAGE: usize = 50;
const ANSWER_CHARS: usize = 200;

const COLUMNS: [(&str, &str); 6] = [
    ("Trial", ""),
    ("Verdict", ""),
    ("Answer", "wide"),
    ("Cost", "num wide"),
    ("Time", "num wide"),
    ("", ""),
];

#[derive(Deserialize)]
pub(super) struct Asked {
    id: String,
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
        let (eval, row) = (&sheet.entry, row(runs, &sheet, &asked.id).await?);
        let passing = runs.passing_run(eval, &row).await?;
        let results = runs.results_of(&eval.checkout, &asked.id).await?;
        let history = History::of_a_case(&results);
        let page = Paged::new(asked.page, PAGE, row.trials.len());
        let (pager, trials) = (page.pager(&case_address(eval, &asked.id)), &row.trials[page.items]);
        let trials = html! { @for trial in trials { (trial_row(&sheet, trial, passing.as_ref())) } };
        let content = html! {
            (crumbs(&sheet))
            .spread {
                .row { h1 { (Text(&asked.id)) } (cases::badge(&sheet, row.case)) }
                @if let Some((passing, failing)) = passing.as_ref().zip(row.failing()) {
                    a.button.primary href=(side_by_side::address(passing, failing)) data-key="d" {
                        "Passing beside failing"
                    }
                }
            }
            .card.padded.stack.tight.about {
                (facts(&row)) (cases::evidence(&row)) (stale::edits(row.edits(), true))
            }
            @if !row.trials.is_empty() { h2 { "Trials" } .trials { (parts::table(&COLUMNS, trials)) } (pager) }
            @if !history.points.is_empty() {
                h2 { "History" }
                (trends::history(&history, Some(&eval.id), &|eval| case_address(eval, &asked.id), None))
            }
        };
        Ok(Page::new(Section::Evals, &asked.id, content).live(eval.is_running()))
    })
    .await
}

/// Leads to a passing run of the case beside a failing one.
pub(super) async fn difference(
    State(ui): State<Ui>,
    Path(eval): Path<String>,
    Query(asked): Query<Asked>,
) -> Result<Response> {
    ui.aside(async move |runs| {
        let sheet = super::sheet(runs, &eval).await?;
        let row = row(runs, &sheet, &asked.id).await?;
        if let Some((passing, failing)) = runs.passing_run(&sheet.entry, &row).await?.zip(row.failing()) {
            return Ok(side_by_side::address(&passing, failing).into_response());
        }
        let advice = html! {
            p { "It takes a trial that passed and one that failed, and only one kind is stored here. "
                "A baseline keeps no traces. An eval against a commit at which the case passed makes both:" }
            (parts::command("tackroom eval --against REF --id CASE"))
            a href=(case_address(&sheet.entry, &asked.id)) { "Its trials and history" }
        };
        let content = html! {
            (crumbs(&sheet)) h1 { (Text(&asked.id)) } (parts::empty("Nothing to put side by side", advice))
        };
        Ok(Page::new(Section::Evals, &asked.id, content).into_response())
    })
    .await
}

async fn row<'a>(runs: &Runs, sheet: &'a Sheet, id: &str) -> Result<Row<'a>> {
    let case = Vec::from_iter(sheet.cases.iter().find(|case| case.id == id));
    let row = runs.rows(&sheet.entry.id, &case).await?.pop();
    row.ok_or_else(|| Problem::not_found(format!("This eval has no case `{id}`.")))
}

fn crumbs(sheet: &Sheet) -> Markup {
    let eval = &sheet.entry;
    parts::crumbs([("Evals", Address::new("/evals")), (&*plain_title(eval), address(eval))])
}

fn facts(row: &Row<'_>) -> Markup {
    let case = row.case;
    let live = case.rate.into_iter().flat_map(|rate| {
        [
            ("Passed", figures::with_bounds(case.tally.score(), rate)),
            ("Cost of a trial", parts::cost(case.cost)),
            ("Time of a trial", html! { (parts::duration(case.seconds)) }),
        ]
    });
    let running = case.pass_k.last().filter(|_| case.pass_k.len() > 1);
    let running = running
        .map(|chance| format!("{} for all {}", figures::percent(*chance), case.pass_k.len()));
    let texts = [
        ("Before", case.before.map(Tally::score)),
        ("Chance to pass every time", running),
        ("Model", case.model.clone()),
        ("From", Some(cases::origin(case)).filter(|origin| !origin.is_empty())),
    ];
    let texts = texts.into_iter().filter_map(|(name, text)| Some((name, html! { (Text(text?)) })));
    parts::facts(live.chain(texts))
}

fn trial_row(sheet: &Sheet, trial: &Trial, passing: Option<&RunId>) -> Markup {
    let arm = sheet.entry.heading.purpose.against().filter(|_| trial.arm == Arm::Reference);
    let beside = passing.zip(trial.run.as_ref()).filter(|_| trial.verdict == Verdict::Fail);
    html! {
        tr data-row {
            td {
                @if let Some(run) = &trial.run { a.nowrap href=(Address::run(run)) { (figures::trial_name(trial)) } }
                @if let Some(revision) = arm { span.muted.prose { " at " (Text(revision)) } }
            }
            td { (parts::status(if trial.stale { Outcome::Stale } else { trial.verdict.into() })) }
            td.wide.prose {
                (Text(text::headline(&trial.answer, ANSWER_CHARS)))
                .muted.small { (Text(&trial.reason)) }
            }
            td.num.wide { @if !trial.replayed { (parts::cost(trial.cost)) } }
            td.num.wide { (parts::duration(trial.seconds)) }
            td.num {
                @if let Some((passing, run)) = beside { a href=(side_by_side::address(passing, run)) { "Beside a pass" } }
            }
        }
    }
}
