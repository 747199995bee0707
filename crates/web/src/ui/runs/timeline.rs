//! Visits and their attempts, as bars over the time that the run worked.

use std::ops::Range;

use maud::{Markup, html};
use tackroom_core::{Cost, Status, text};
use tackroom_flow::{Report, Standing};
use tackroom_project::{Attempt, Record, Stay};

use super::Links;
use crate::ui::Text;
use crate::ui::parts::{self, Tone};

pub(super) fn section(record: &Record, stays: &[Stay<'_>], links: Links<'_>) -> Markup {
    let whole = ((record.report.seconds * 1000.0).round() as u64).max(1);
    let columns =
        [("Step", ""), ("Result", ""), ("When", "wide"), ("Time", "num"), ("Cost", "num")];
    let rows = html! {
        @for stay in stays {
            @let (report, (tone, word)) = (stay.report, result(&record.report, stay));
            @if let Some(part) = report.part.as_ref().filter(|part| part.begins) {
                tr { td.muted colspan="5" {
                    (indent(report.id.depth())) "Part " (part.number) " of " (part.of) ": " (Text(&part.title))
                } }
            }
            tr id={ "visit-" (stay.first) } data-row {
                td.step {
                    (indent(report.id.depth()))
                    a href=(links.visit(stay.place)) { (Text(report.id.name())) }
                    @if report.visit > 1 { span.count { "visit " (report.visit) } }
                }
                td { (parts::badge(tone, word)) }
                td.span.wide { (bar(&stay.ms, whole, tone)) }
                td.num { (seconds(&stay.ms)) }
                td.num { @if report.agent_ran || report.cost != Cost::ZERO { (parts::cost(report.cost)) } }
            }
            @if stay.attempts.len() > 1 {
                @for it in &stay.attempts { (attempt(it, report.id.depth() + 1, whole, links)) }
            }
        }
    };
    html! { section.timeline.stack.tight { h2 { "Timeline" } (parts::table(&columns, rows)) } }
}

/// What a visit came to, or where the run stands in it.
pub(super) fn result(run: &Report, stay: &Stay<'_>) -> (Tone, String) {
    match (stay.report.ended, stay.report.ok, run.status) {
        (true, true, _) => (Tone::Good, "ok".to_owned()),
        (true, false, _) => (Tone::Warn, "not ok".to_owned()),
        (false, _, Standing::Stopped(Status::Done)) => (Tone::Plain, "unfinished".to_owned()),
        (false, _, standing) => (standing.into(), standing.to_string()),
    }
}

fn attempt(attempt: &Attempt<'_>, depth: usize, whole: u64, links: Links<'_>) -> Markup {
    let tone = attempt.verdict.map_or(Tone::Plain, Tone::from);
    html! {
        tr.attempt id={ "attempt-" (attempt.first) } data-row {
            td.step { (indent(depth)) a href=(links.event(attempt.first)) { "attempt " (attempt.number) } }
            td.toned.(tone) {
                @if let Some(verdict) = attempt.verdict { (Text(verdict)) }
                @if let Some((first, others)) = attempt.failed.split_first() {
                    span.muted title=(Text(attempt.failed.join(", "))) {
                        ": " (Text(text::headline(first, 28)))
                        @if !others.is_empty() { " and " (others.len()) " more" }
                    }
                }
            }
            td.span.wide { (bar(&attempt.ms, whole, tone)) }
            td.num { (seconds(&attempt.ms)) }
            td {}
        }
    }
}

fn indent(depth: usize) -> Markup {
    html! { @for _ in 0..depth { span.indent {} } }
}

pub(super) fn seconds(ms: &Range<u64>) -> String {
    parts::duration(ms.end.saturating_sub(ms.start) as f64 / 1000.0)
}

fn bar(ms: &Range<u64>, whole: u64, tone: Tone) -> Markup {
    let share = |ms: u64| 100.0 * ms as f64 / whole as f64;
    // Even the shortest can be seen.
    let width = share(ms.end.saturating_sub(ms.start)).max(1.0);
    let x = share(ms.start).min(100.0 - width);
    html! {
        svg.(tone) aria-hidden="true" {
            rect x=(format!("{x:.2}%")) width=(format!("{width:.2}%")) height="100%" rx="2" {}
        }
    }
}
