//! Why an eval's tapes did not fit.

use maud::{Markup, html};
use tackroom_eval::ledger::Sheet;
use tackroom_eval::{CaseReport, FileEdit, Outcome};
use tackroom_project::{Error, Runs};

use super::figures::count;
use super::{Medium, case_address};
use crate::ui::parts::sentence;
use crate::ui::{Text, diff};

const MOST_CAUSES: usize = 10;
const NAMED_CASES: usize = 8;

/// Cause by cause.
pub(super) async fn section(runs: &Runs, sheet: &Sheet, medium: Medium) -> Result<Markup, Error> {
    let causes = sheet.stale();
    let firsts: Vec<_> = causes.iter().take(MOST_CAUSES).map(|(_, cases)| cases[0]).collect();
    let rows = runs.rows(&sheet.entry.id, &firsts).await?;
    let name = |case: &CaseReport| match medium {
        Medium::Site => {
            html! { a href=(case_address(&sheet.entry, &case.id)) { (Text(&case.id)) } }
        }
        Medium::File => html! { (Text(&case.id)) },
    };
    Ok(html! {
        @if !causes.is_empty() {
            section #stale .card.padded.stack {
                h2 { "Why tapes are stale" }
                @for (index, ((cause, cases), row)) in causes.iter().zip(&rows).enumerate() {
                    .stack.tight {
                        p.prose.cause { (sentence(cause)) }
                        p.muted.small.prose {
                            (count(cases.len(), "case")) ": "
                            @for (index, case) in cases.iter().take(NAMED_CASES).enumerate() {
                                @if index > 0 { ", " } (name(case))
                            }
                            @if cases.len() > NAMED_CASES { " and others" }
                        }
                        (edits(row.edits(), index == 0 && row.case.verdict == Outcome::Stale))
                    }
                }
                @if causes.len() > rows.len() {
                    p.muted { "And " (count(causes.len() - rows.len(), "more cause")) ", which the cases below name." }
                }
            }
        }
    })
}

/// The files that have changed since a tape was recorded.
pub(super) fn edits(edits: &[FileEdit], is_open: bool) -> Markup {
    html! {
        @for FileEdit { path, hunks } in edits {
            details.card.diff open[is_open] {
                summary.line { span.name.mono { (Text(path)) } span.gist { "changed since the tape was recorded" } }
                @match hunks.as_deref() {
                    Some("") => p.more { "No line differs that can be shown." },
                    Some(hunks) => (diff::hunks(hunks)),
                    None => p.more { "It was not committed as it was then, so its old lines are unknown." },
                }
            }
        }
    }
}
