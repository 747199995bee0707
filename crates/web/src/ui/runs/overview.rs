//! A run at a glance: why it stands as it does, its way through the flow, and its checks.

use std::collections::HashSet;

use axum::Extension;
use axum::extract::{Path, State};
use maud::{Markup, html};
use tackroom_core::{Finding, text};
use tackroom_flow::{Report, Standing};
use tackroom_project::{Record, Runs, Stay};

use super::act::Errands;
use super::head::{self, Tab};
use super::{Links, changes, controls, events, graph, outcome, record, timeline, visit};
use crate::ui::{Page, Result, Text, Ui, evals, parts, trace};

/// How many events are looked through for the latest lines of a run that goes on.
const LATEST_EVENTS: usize = 60;
const LATEST_LINES: usize = 8;

pub(super) async fn page(
    State(ui): State<Ui>,
    Extension(errands): Extension<Errands>,
    Path(name): Path<String>,
) -> Result<Page> {
    ui.aside(async move |runs| {
        let record = record(runs, &name).await?;
        let (report, stays) = (&record.report, record.timeline());
        let links = Links::Pages(&report.run);
        let errand = errands.with(&report.run, |errand| errand.clone());
        let next = controls::next(&record, &errand);
        let content = html! {
            @if report.case.is_some() { (evals::neighbours(runs, &report.run).await?) }
            (outcome::notice(&record, &stays, links, next))
            @if report.awaiting.is_some() && record.state.tree != record.state.base_tree {
                section #asked .stack.tight {
                    h2 { "Changes so far" }
                    (changes::shown(runs, &record, None, links).await)
                }
            }
            @if report.status == Standing::Running { (latest(&record)) }
            (body(runs, &record, &stays, links))
        };
        let is_live = errand.is_under_way || report.status == Standing::Running;
        Ok(head::page(&record, Tab::Overview, content).live(is_live))
    })
    .await
}

fn latest(record: &Record) -> Markup {
    let from = record.trace.len().saturating_sub(LATEST_EVENTS);
    let entries = trace::entries((from..).zip(&record.trace[from..]));
    html! {
        section #latest .stack.tight {
            h2 { "Latest" }
            (events::shown(record, &entries[entries.len().saturating_sub(LATEST_LINES)..], false, true))
        }
    }
}

pub(super) fn body(runs: &Runs, record: &Record, stays: &[Stay<'_>], links: Links<'_>) -> Markup {
    let (report, start) = (&record.report, &record.state.start);
    let chart = runs.chart(record);
    html! {
        #course .course {
            .stack {
                @if report.case.is_some() { (task_and_answer(record, stays, links)) }
                @if !stays.is_empty() { (timeline::section(record, stays, links)) }
                (checks(record, stays, links))
                @if report.case.is_none() && !["", &report.title].contains(&start.work.body.trim()) {
                    section.stack.tight { h2 { "Task" } (task(&start.work.body, links)) }
                }
                section.stack.tight { h2 { "Details" } .card.padded { (details(report)) } }
            }
            @if !chart.nodes.is_empty() {
                section.stack.tight {
                    h2 { @if chart.is_whole { "Flow" } @else { "Path taken" } }
                    .card.padded.scroll { (graph::draw(&chart, report, stays, links)) }
                }
            }
        }
    }
}

/// What a trial was given, and what its last agent made of it.
fn task_and_answer(record: &Record, stays: &[Stay<'_>], links: Links<'_>) -> Markup {
    let body = &record.state.start.work.body;
    html! {
        @if !body.trim().is_empty() { section.stack.tight { h2 { "Task" } (task(body, links)) } }
        @if let Some(stay) = stays.iter().rfind(|stay| stay.report.agent_ran) {
            (visit::answer(stay.report))
        }
    }
}

fn task(body: &str, links: Links<'_>) -> Markup {
    let shown = text::clip(body, 8 << 10);
    html! {
        .card { (parts::block(&shown)) }
        @if shown != body { a href=(links.event(0)) { "The whole task is in the trace" } }
    }
}

/// Those of the last visit to each step, and the flow's own.
fn checks(record: &Record, stays: &[Stay<'_>], links: Links<'_>) -> Markup {
    let mut steps = HashSet::new();
    let mut last: Vec<_> = stays.iter().rev().filter(|it| steps.insert(&it.place.step)).collect();
    last.retain(|stay| !stay.report.checks.is_empty());
    let group = |name: Markup, checks: &[Finding]| {
        let passed = checks.iter().filter(|finding| finding.passed()).count();
        html! {
            h3.spread { (name) span.muted.small { (passed) " of " (checks.len()) " passed" } }
            @for finding in checks { (parts::folded_finding(finding)) }
        }
    };
    html! {
        @if !last.is_empty() || !record.report.checks.is_empty() {
            section.stack.tight {
                h2 { "Checks" }
                .card.checks {
                    @for Stay { place, report, .. } in last.into_iter().rev() {
                        (group(html! { a href=(links.visit(place)) { (Text(&place.step)) } }, &report.checks))
                    }
                    @if !record.report.checks.is_empty() {
                        (group(html! { "On the final files" }, &record.report.checks))
                    }
                }
            }
        }
    }
}

fn details(report: &Report) -> Markup {
    let code = |text: &str| html! { code { (Text(text)) } };
    let usage = report.usage;
    let tokens = [usage.input + usage.cache_write, usage.cache_read, usage.output];
    let [input, cached, output] = tokens.map(parts::number);
    let facts = [
        Some(("Tokens", html! { (input) " in, " (cached) " cached, " (output) " out" })),
        report.issue.as_ref().map(|issue| ("Issue", html! { (Text(&issue.id)) })),
        report.case.is_none().then(|| ("Branch", code(&report.branch))),
        report.case.is_none().then(|| ("Base", code(report.base.short()))),
        Some(("Harness", code(&report.harness.hash))),
        (report.left_out > 0)
            .then(|| ("Left out", html! { (text::count(report.left_out, "uncommitted change")) })),
    ];
    parts::facts(facts.into_iter().flatten())
}
