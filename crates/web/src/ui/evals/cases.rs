//! Cases by trials. A case opens to the checks that it failed.

use maud::{Markup, html};
use tackroom_core::{Finding, Verdict, text};
use tackroom_eval::ledger::{Row, Sheet};
use tackroom_eval::sampling::{Arm, wilson};
use tackroom_eval::{CaseReport, Change, Outcome, Standing, Trial};

use super::figures;
use super::{Medium, address, case_address};
use crate::ui::parts::{self, Tone, sentence};
use crate::ui::{Address, Text};

/// Of one arm of one case. The case's own page has them all.
const MOST_CELLS: usize = 40;
const LOG_BYTES: usize = 8000;

/// The table of some of an eval's cases.
pub(super) struct Cases<'a> {
    pub(super) sheet: &'a Sheet,
    pub(super) medium: Medium,
    /// What they are held against, if anything.
    earlier: Option<&'a str>,
}

impl<'a> Cases<'a> {
    pub(super) fn new(sheet: &'a Sheet, medium: Medium) -> Self {
        let has_baseline = sheet.entry.report().is_some_and(|report| report.compared.is_some());
        let earlier = sheet.entry.heading.purpose.against().or(has_baseline.then_some("Baseline"));
        Self { sheet, medium, earlier }
    }

    pub(super) fn table(&self, rows: Markup) -> Markup {
        html! {
            .card.cases.compared[self.earlier.is_some()].gated[self.sheet.entry.heading.purpose.against().is_some()] {
                .line.heads aria-hidden="true" {
                    span.who { "Case" }
                    @if let Some(earlier) = self.earlier {
                        span.then { (Text(earlier)) } span { "Candidate" }
                    } @else { span { "Trials" } }
                    span.wide { "Pass rate" }
                    span.num.wide { "Cost" }
                    span.num.wide { "Time" }
                }
                (rows)
            }
        }
    }

    /// A case's line, which opens to `body`.
    pub(super) fn row(&self, row: &Row<'_>, is_open: bool, body: Markup) -> Markup {
        let case = row.case;
        let is_live = case.tally.trials + case.tally.errors > 0;
        html! {
            details.case id={ "case-" (Text(&case.id)) } open[is_open] {
                summary.line data-row {
                    span.who {
                        span.standing { (badge(self.sheet, case)) }
                        span.name { (Text(&case.id)) }
                        span.gist { (Text(&case.reason)) }
                    }
                    @if self.earlier.is_some() { span.cells.then { (self.cells(row, Arm::Reference)) } }
                    span.cells { (self.cells(row, Arm::Candidate)) }
                    span.rates.wide {
                        @if let Some(rate) = case.before.and_then(wilson) { (figures::rate(rate, true)) }
                        @if let Some(rate) = case.rate { (figures::rate(rate, false)) }
                    }
                    span.num.wide { @if is_live { (parts::cost(case.cost)) } }
                    span.num.wide { @if is_live { (parts::duration(case.seconds)) } }
                }
                .body.stack.tight { (body) }
            }
        }
    }

    fn cells(&self, row: &Row<'_>, arm: Arm) -> Markup {
        let tally = if arm == Arm::Candidate { Some(row.case.tally) } else { row.case.before };
        // A tape that did not fit is no result, if the case then ran live.
        let counts = |trial: &&Trial| !trial.stale || row.case.verdict == Outcome::Stale;
        let trials = Vec::from_iter(row.in_arm(arm).filter(counts));
        // A trial that could not begin has no trace, and is only counted.
        let errors =
            trials.iter().filter(|it| it.verdict == Verdict::Error && !it.replayed).count();
        let unbegun = tally.map_or(0, |tally| tally.errors as usize).saturating_sub(errors);
        let unbegun =
            (0..unbegun).map(|_| figures::cell(Verdict::Error, None, "It could not begin", false));
        let all = trials.len() + unbegun.len();
        let cells =
            trials.iter().map(|trial| figures::trial_cell(trial, self.medium)).chain(unbegun);
        html! {
            span.score { @if let Some(tally) = tally.filter(|it| it.trials > 0) { (tally.score()) } }
            span.squares {
                @for cell in cells.take(MOST_CELLS) { (cell) }
                @if all > MOST_CELLS { span.muted.small { "+" (all - MOST_CELLS) } }
            }
        }
    }

    /// Where one can go from a case.
    pub(super) fn ways_on(&self, row: &Row<'_>) -> Markup {
        let (eval, id) = (&self.sheet.entry, &row.case.id);
        let has_passed = row.passing().is_some() || row.case.before.is_some_and(|it| it.passes > 0);
        let run = row.shown().and_then(|trial| trial.run.as_ref());
        html! {
            .row {
                @if has_passed && row.failing().is_some() {
                    a.button.primary href=(address(eval).join("difference").with("id", id)) {
                        "Passing beside failing"
                    }
                }
                @if let Some(run) = run { a.button href=(Address::run(run)) { "Open the trial" } }
                a.button href=(case_address(eval, id)) { "Trials and history" }
                span.muted.small.prose { (Text(origin(row.case))) }
            }
        }
    }
}

/// Its suite and its tags.
pub(super) fn origin(case: &CaseReport) -> String {
    let parts = [&case.suite].into_iter().chain(&case.tags).filter(|part| !part.is_empty());
    Vec::from_iter(parts.map(String::as_str)).join(" · ")
}

pub(super) fn badge(sheet: &Sheet, case: &CaseReport) -> Markup {
    let (tone, word) = match (sheet.standing(case), case.change) {
        (Standing::Regressed, _) => (Tone::Bad, "regressed"),
        (Standing::Failed, Some(Change::StillFailing)) => (Tone::Bad, "still fails"),
        (Standing::Tolerated, Some(Change::StillFailing)) => (Tone::Warn, "still fails"),
        (Standing::Tolerated, _) => (Tone::Warn, "fail"),
        (Standing::Passed, Some(Change::Flaky)) => (Tone::Warn, "flaky"),
        (Standing::Passed, Some(Change::Improved)) => (Tone::Good, "improved"),
        (Standing::Passed, Some(Change::New)) => (Tone::Good, "new"),
        _ if case.verdict == Outcome::Inconclusive => (Tone::Plain, "not yet"),
        _ => return parts::status(case.verdict),
    };
    parts::badge(tone, word)
}

/// What a case answered, and why it did not pass, or did not always.
pub(super) fn evidence(row: &Row<'_>) -> Markup {
    let checks =
        row.telling().into_iter().flat_map(|it| &it.checks).filter(|check| !check.passed());
    let clipped = |check: &Finding| {
        Finding::new(&check.name, check.verdict, text::clip(&check.log, LOG_BYTES))
    };
    let checks: Vec<_> = checks.map(clipped).collect();
    let reason = row.telling().map_or(&row.case.reason, |trial| &trial.reason);
    let stale = row.case.stale.as_ref();
    let is_settled = row.case.verdict != Outcome::Stale;
    let answered = row.shown().filter(|trial| !trial.stale && !trial.answer.is_empty());
    html! {
        @if checks.is_empty() && !reason.is_empty() && stale != Some(reason) {
            p.prose { (sentence(reason)) }
        }
        .columns.evidence {
            @if !checks.is_empty() { .findings { @for check in &checks { (parts::finding(check)) } } }
            @if let Some(trial) = answered {
                .answer {
                    p.line { span.name { "Answer" } span.gist { "to “" (Text(&trial.title)) "”" } }
                    (parts::block(&trial.answer))
                }
            }
        }
        @if let Some(cause) = stale {
            p.prose.muted[is_settled].small[is_settled] { "Its tape is stale: " (sentence(cause)) }
        }
    }
}
