//! Why a run stands as it does.

use maud::{Markup, html};
use tackroom_core::{EventKind, Finding, Place, Status, Verdict};
use tackroom_flow::{Report, Standing, in_effect};
use tackroom_project::{Record, Stay};

use super::Links;
use crate::ui::parts::Tone;
use crate::ui::{Text, parts};

/// The reason, with the logs that it rests on, and then `next`.
pub(super) fn notice(
    record: &Record,
    stays: &[Stay<'_>],
    links: Links<'_>,
    next: Markup,
) -> Markup {
    let report = &record.report;
    let (headline, detail) = report.reason.split_once('\n').unwrap_or((&report.reason, ""));
    // Inner visits come later, and a sub-flow stops where its step does.
    let open = stays.iter().rfind(|stay| !stay.report.ended);
    let title = match (report.status, open) {
        (Standing::Running, Some(stay)) => format!("Running: at step `{}`", stay.place.step),
        (Standing::Running, None) => "Running".to_owned(),
        _ if let Some(verdict) = verdict(report) => format!("Trial: {verdict}"),
        _ if report.awaiting.is_some() => format!("Waiting for you: {headline}"),
        (Standing::Stopped(Status::Done), _) => format!("Done: {headline}"),
        (Standing::Stopped(Status::Blocked), _) => format!("Blocked: {headline}"),
        (Standing::Stopped(Status::Paused), _) => format!("Paused: {headline}"),
        (Standing::Stopped(Status::Error), _) => format!("Error: {headline}"),
    };
    let has_stopped_short =
        !matches!(report.status, Standing::Running | Standing::Stopped(Status::Done));
    let at_fault =
        stays.iter().rfind(|it| !it.report.ended && failed(&it.report.checks).any(|_| true));
    let place = at_fault.or(open).map(|stay| stay.place).or_else(|| last_routed(record));
    // Where the reason is made of the logs of checks, they are shown as checks.
    let checks = at_fault.map_or(&report.checks, |stay| &stay.report.checks);
    let is_quoted = |it: &&Finding| {
        detail.contains(&format!("`{}`", it.name)) && detail.contains(it.log.trim_end())
    };
    let quoted: Vec<_> = failed(checks).filter(is_quoted).collect();
    let content = html! {
        @if verdict(report).is_some() { p.prose { (parts::sentence(headline)) } }
        @if !quoted.is_empty() {
            div { @for finding in quoted { (parts::finding(finding)) } }
        } @else if !detail.trim().is_empty() {
            (parts::block(detail.trim_matches('\n')))
        }
        @if let Some(place) = place.filter(|_| has_stopped_short && report.awaiting.is_none()) {
            p { a href=(links.visit(place)) { "See what happened in step " (Text(&place.step)) } }
        }
        (next)
    };
    html! { #outcome { (parts::notice(verdict(report).map_or(report.status.into(), Tone::from), title, content)) } }
}

/// What a trial came to, in the words of its eval.
pub(super) fn verdict(report: &Report) -> Option<Verdict> {
    match report.status {
        Standing::Stopped(status) if report.case.is_some() => Some(status.verdict()),
        _ => None,
    }
}

fn last_routed(record: &Record) -> Option<&Place> {
    let mut events = in_effect(&record.trace).into_iter().map(|(_, event)| event);
    events.rfind(|event| matches!(event.kind, EventKind::Routed { .. }))?.place.as_ref()
}

fn failed(checks: &[Finding]) -> impl Iterator<Item = &Finding> {
    checks.iter().filter(|finding| !finding.passed())
}
