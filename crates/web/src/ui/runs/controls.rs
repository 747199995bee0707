//! What happens to a run now, or what the reader can make happen.

use maud::{Markup, html};
use tackroom_core::{EventKind, Status};
use tackroom_flow::{Report, Standing};
use tackroom_project::Record;

use super::act::Errand;
use crate::ui::{Address, Text, parts};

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
