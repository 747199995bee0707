//! Why a run stands as it does, and what can be done about it.

use maud::{Markup, html};
use tackroom_core::{EventKind, Finding, Place, Status, Verdict};
use tackroom_flow::{Report, Standing, in_effect};
use tackroom_project::{Record, Stay};

use super::Links;
use super::act::Errand;
use crate::ui::parts::Tone;
use crate::ui::{Address, Text, parts};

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

/// What happens now, or what the reader can make happen.
pub(super) fn next(record: &Record, errand: &Errand) -> Markup {
    let report = &record.report;
    let action = |name| Address::run(&report.run).join(name);
    html! {
        @for note in &errand.notes { p.prose { (parts::sentence(note)) } }
        @match report.status {
            _ if report.case.is_some() => {}
            Standing::Stopped(Status::Done) => (result(report)),
            // It is still held, while a tracker is told, and would refuse whatever was asked of it.
            Standing::Stopped(_) if errand.is_under_way => p.muted { "Finishing…" },
            Standing::Stopped(_) if report.awaiting.is_some() => (question(record)),
            Standing::Stopped(_) => form #resume .spread method="post" action=(action("resume")) {
                p.muted.grow.advice {
                    "The work so far is in " code { (Text(report.worktree.display())) } ". "
                    "A fix made by hand there is checked first."
                }
                .row {
                    button name="reload" value="true" title="Resume with .tackroom/ as the checkout has it now" {
                        "Reload and resume"
                    }
                    button.primary { "Resume" }
                }
            },
            Standing::Running => form #cancel .spread method="post" action=(action("cancel")) {
                p.muted.grow.advice {
                    @if let Some(approved) = errand.answer {
                        b { @if approved { "Approved. " } @else { "Rejected. " } }
                    }
                    @if errand.is_under_way {
                        "The run goes on in " code { "tackroom ui" } ", also if you close this page. "
                        "Stopping that command interrupts the run, which can then be resumed."
                    } @else { "This page follows the run as it goes." }
                }
                button { "Cancel the run" }
            },
        }
    }
}

fn result(report: &Report) -> Markup {
    html! {
        @if let Some(delivery) = &report.delivery {
            p { "The work is " (Text(delivery)) }
        } @else if report.is_unchanged {
            p { "Nothing was changed." }
        } @else {
            .spread {
                p.prose { "The work is on the branch " code { (Text(&report.branch)) } }
                (parts::command(&format!("tackroom runs apply {}", report.run)))
            }
        }
    }
}

/// The position in the trace of the last question. An answer names it, and so fits no later one.
pub(super) fn last_question(record: &Record) -> Option<usize> {
    record.trace.iter().rposition(|event| matches!(event.kind, EventKind::Asked { .. }))
}

fn question(record: &Record) -> Markup {
    let action = |name| Address::run(&record.report.run).join(name);
    let last_answer = record.trace.iter().rev().find_map(|event| match &event.kind {
        EventKind::Answered { approved, reason } => Some((*approved, reason)),
        _ => None,
    });
    html! {
        form #answer .stack.tight method="post" action=(action("approve")) {
            @if let Some((approved, reason)) = last_answer {
                p.prose.muted role="status" {
                    "The question before this one was "
                    b { @if approved { "approved" } @else { "rejected" } }
                    @if reason.is_empty() { "." } @else { ": " (Text(reason)) }
                }
            }
            input type="hidden" name="question" value=[last_question(record)];
            textarea #reason name="reason" rows="2" aria-label="Your reason" data-key="r"
                placeholder="A remark for the record, or what is wrong if you reject" {}
            .spread {
                .row {
                    button.primary { "Approve" }
                    button formaction=(action("reject")) { "Reject" }
                    p.muted { "Either way, the run goes on at once." }
                }
                .row {
                    button formaction=(action("resume")) title="After a change by hand in its worktree" {
                        "Check the files and ask again"
                    }
                    button formaction=(action("cancel")) { "Cancel the run" }
                }
            }
        }
    }
}
