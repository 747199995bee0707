//! An eval's report as one HTML file, which needs no server and holds the failures' evidence.

use axum::extract::{Path, State};
use axum::http::header;
use axum::response::IntoResponse;
use maud::{Markup, PreEscaped, html};
use tackroom_core::{Diagnostic, Verdict};
use tackroom_eval::Standing;
use tackroom_eval::align::Alignment;
use tackroom_eval::ledger::{Row, Sheet};
use tackroom_project::{Error, Runs};

use super::cases::{Cases, evidence, origin};
use super::figures::{self, count};
use super::{Medium, comparison, pairs, plain_title, stale, title, verdict};
use crate::ui::parts::{self, sentence};
use crate::ui::trace::{self, Trace};
use crate::ui::{Page, Problem, Result, Section, Text, Ui, diff};

/// Once the file is this large, no more traces are put in.
const EVIDENCE_BYTES: usize = 8 << 20;
/// Of one trace: half from its start, and half from its end.
const MOST_ENTRIES: usize = 400;
const MOST_PAIRS: usize = 40;
const OPEN: usize = 3;
/// How many cases' trials are read at a time.
const BATCH: usize = 500;
/// With more cases than this, those that passed start folded away, and lack their answers.
const FEW: usize = 500;

pub async fn eval_report(runs: &Runs, eval: &str) -> Result<String, Error> {
    let missing = || Diagnostic::new(format!("there is no eval `{eval}`"));
    let sheet = runs.sheet(eval).await?.ok_or_else(missing)?;
    let (eval, table) = (&sheet.entry, Cases::new(&sheet, Medium::File));
    let (mut pressing, mut passed) = (String::new(), String::new());
    let (mut shown, mut traceless, mut passes) = (0, 0, 0);
    for cases in Vec::from_iter(&sheet.cases).chunks(BATCH) {
        for row in runs.rows(&eval.id, cases).await? {
            if sheet.standing(row.case) == Standing::Passed
                && row.case.change.is_none()
                && row.telling().is_none()
            {
                let answer = if sheet.cases.len() <= FEW {
                    evidence(&row)
                } else {
                    html! {}
                };
                passed += &table.row(&row, false, html! { (answer) (footnote(&row)) }).0;
                passes += 1;
                continue;
            }
            let has_room = pressing.len() < EVIDENCE_BYTES;
            let traces = if has_room {
                traces(runs, &sheet, &row, shown).await?
            } else {
                html! {}
            };
            let is_open = shown < OPEN && sheet.standing(row.case) <= Standing::Unjudged;
            pressing +=
                &table.row(&row, is_open, html! { (evidence(&row)) (traces) (footnote(&row)) }).0;
            traceless += usize::from(!has_room && row.telling().is_some());
            shown += 1;
        }
    }

    let content = html! {
        .spread { h1 { (sentence(&title(eval))) } code.muted { (Text(&eval.id)) } }
        (verdict::notice(&sheet))
        (comparison::section(&sheet))
        (stale::section(runs, &sheet, Medium::File).await?)
        @if shown > 0 {
            h2 { "To look at" span.count { (parts::number(shown as u64)) } }
            @if traceless > 0 {
                p.muted { "To keep this file small, the last " (count(traceless, "case")) " have their checks' logs but no trace." }
            }
            (table.table(PreEscaped(pressing)))
        }
        @if passes > 0 {
            details.passed open[sheet.cases.len() <= FEW] {
                summary { h2 { "Passed" span.count { (parts::number(passes as u64)) } } }
                (table.table(PreEscaped(passed)))
            }
        }
        (figures::legend())
    };
    Ok(Page::new(Section::Evals, plain_title(eval), content).into_file())
}

pub(super) async fn download(
    State(ui): State<Ui>,
    Path(eval): Path<String>,
) -> Result<impl IntoResponse> {
    let file = ui.aside(async move |runs| eval_report(runs, &eval).await.map_err(Problem::missing));
    let headers = [
        (header::CONTENT_TYPE, "text/html; charset=utf-8"),
        (header::CONTENT_DISPOSITION, "attachment; filename=\"eval-report.html\""),
    ];
    Ok((headers, file.await?))
}

fn footnote(row: &Row<'_>) -> Markup {
    let run = row.shown().and_then(|trial| trial.run.as_ref());
    html! {
        p.muted.small.prose {
            (Text(origin(row.case)))
            @if let Some(run) = run { " · " code { "tackroom runs show " (Text(run)) } }
        }
    }
}

/// The trial that shows what went wrong: beside a passing one, whole, and what it changed.
async fn traces(runs: &Runs, sheet: &Sheet, row: &Row<'_>, number: usize) -> Result<Markup, Error> {
    let Some(run) = row.telling().filter(|it| !it.stale).and_then(|trial| trial.run.as_ref())
    else {
        return Ok(html! {});
    };
    let record = runs.record(run).await?;
    let has_failed = record.report.status.verdict() == Verdict::Fail;
    let beside = match runs.passing_run(&sheet.entry, row).await?.filter(|_| has_failed) {
        Some(passing) => {
            let beats =
                [runs.record(&passing).await?.beats(None, None)?, record.beats(None, None)?];
            Some(pairs::excerpt(&Alignment::new(&beats[0], &beats[1]), MOST_PAIRS))
        }
        None => None,
    };
    let entries = trace::entries(record.trace.iter().enumerate());
    let left_out = entries.len().saturating_sub(MOST_ENTRIES);
    let (start, rest) =
        entries.split_at(if left_out > 0 { MOST_ENTRIES / 2 } else { entries.len() });
    let prefix = format!("t{number}-");
    let view = Trace { prefix: &prefix, ..Trace::default() };
    let whole = html! {
        (view.render(start))
        @if left_out > 0 { p.muted { (count(left_out, "line")) " left out" } (view.render(&rest[left_out..])) }
    };
    let changes = record.trial_diff().filter(|patch| !patch.is_empty()).map(diff::patch);
    let parts = [
        ("Passing beside failing", beside),
        ("The trace", Some(whole)),
        ("What it changed", changes),
    ];
    Ok(html! {
        div {
            @for (name, content) in parts {
                @if let Some(content) = content {
                    details.exhibit { summary.line { span.name { (name) } } .stack.tight { (content) } }
                }
            }
        }
    })
}
