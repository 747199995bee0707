//! What `eval compare` and `eval blame` found.

use maud::{Markup, html};
use tackroom_core::{RunId, Verdict, text};
use tackroom_eval::blame::{Blame, Conclusion, Suspect};
use tackroom_eval::compare::{Column, Lineup};
use tackroom_eval::ledger::Row;

use super::figures;
use super::{Medium, side_by_side};
use crate::ui::parts::{self, sentence};
use crate::ui::{Address, Text, diff};

const OUTPUT_BYTES: usize = 4000;

/// The recorded step, and each variant beside it.
pub(super) fn lineup(lineup: &Lineup) -> Markup {
    html! {
        .lineup { @for column in &lineup.columns { (variant(lineup, column)) } }
    }
}

fn variant(lineup: &Lineup, column: &Column) -> Markup {
    let failure = column.takes.iter().find(|take| take.verdict != Verdict::Pass);
    let output = column.shown().map(|take| match &take.output {
        Some(output) => format!("{output:#}"),
        None => take.answer.trim_end().to_owned(),
    });
    let is_recorded = |column: &Column| telling(column) == Some(&lineup.run);
    let beside = |other: &Column| {
        let address = side_by_side::address(telling(other)?, telling(column)?);
        let visit = if is_recorded(other) { lineup.visit.to_string() } else { String::new() };
        Some(address.with("step", &lineup.step).with("visit", visit))
    };
    let others = lineup.columns.iter().filter(|other| !std::ptr::eq(*other, column));
    let is_judged = column.seconds.is_some();
    html! {
        section.card.padded.stack.tight {
            h2.prose { (Text(&column.name)) }
            span.squares {
                @for (index, take) in column.takes.iter().enumerate() {
                    @let words = format!("Trial {}, {} {}", index + 1, take.verdict, take.reason);
                    (figures::cell(take.verdict, take.run.as_ref(), words.trim_end(), false))
                }
            }
            @if let Some(rate) = column.rate { (figures::rate(rate, false)) }
            (parts::facts([
                ("Passed", column.rate.map(|it| figures::with_bounds(column.tally.score(), it)).unwrap_or_default()),
                ("Cost", html! { @if is_judged { (parts::cost(column.cost)) } }),
                ("Time", html! { @if let Some(seconds) = column.seconds { (parts::duration(seconds)) } }),
            ]))
            @if let Some(output) = output.filter(|it| !it.is_empty()) {
                .answer { (parts::block(&text::clip(&output, OUTPUT_BYTES))) }
            }
            @if let Some(take) = failure { p.small.prose { (parts::status(take.verdict)) " " (sentence(&take.reason)) } }
            .row.ways {
                @if is_recorded(column) {
                    a.button href=(Address::run(&lineup.run)) data-row { "Open the run" }
                } @else {
                    @for (other, address) in others.filter_map(|it| Some((it, beside(it)?))) {
                        a.button href=(address) data-row {
                            span { "Beside " @if is_recorded(other) { "the recorded step" } @else { (Text(&other.name)) } }
                        }
                    }
                }
            }
        }
    }
}

/// The run of a take that failed, or else of the one that stands for the column.
fn telling(column: &Column) -> Option<&RunId> {
    let failed = column.takes.iter().find(|take| take.verdict == Verdict::Fail);
    failed.or(column.shown())?.run.as_ref()
}

/// The hunks of the harness that are to blame, or may be.
pub(super) fn blame(blame: &Blame, rows: &[Row<'_>]) -> Markup {
    html! {
        @if blame.verdict == Conclusion::Found {
            p {
                code { (Text(&blame.case)) } " passed " (blame.with.score()) " with what follows, and "
                (blame.without.score()) " without. "
                @if let Some(run) = &blame.run { a href=(Address::run(run)) { "Open a trial that failed" } }
            }
        }
        @for Suspect { hunk, chance } in blame.culprits.iter().chain(&blame.suspects) {
            @let signed = [('-', &hunk.removed), ('+', &hunk.added)].map(|(sign, lines)| {
                lines.iter().map(move |line| format!("{sign}{line}\n")).collect::<String>()
            });
            details.card.diff open {
                summary.line {
                    span.name.mono { (Text(hunk.file.display())) ":" (hunk.line) }
                    span.gist { (figures::percent(chance.min(0.99))) " likely" }
                }
                (diff::hunks(&format!("@@ -{0} +{0} @@\n{1}", hunk.line, signed.concat())))
            }
        }
        h2 { "Trials" span.count { "each on another choice of the hunks" } }
        span.squares {
            @for trial in rows.iter().flat_map(|row| &row.trials) { (figures::trial_cell(trial, Medium::Site)) }
        }
    }
}
