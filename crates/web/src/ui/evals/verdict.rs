//! The top of an eval's page: its verdict and why, what it was held against, and its stale tapes.

use maud::{Markup, html};
use tackroom_core::text;
use tackroom_eval::blame::Conclusion;
use tackroom_eval::ledger::{Course, Ending, Entry, Heading, Purpose, Sheet};
use tackroom_eval::sampling::Interval;
use tackroom_eval::{CaseReport, FileEdit, Outcome, Report};
use tackroom_project::{Error, Runs};

use super::figures::{self, count};
use super::{Medium, case_address};
use crate::ui::parts::{self, Tone, sentence};
use crate::ui::{Text, diff};

const MOST_CAUSES: usize = 10;
const NAMED_CASES: usize = 8;

/// How an eval stands: in a colour, a word and a sentence.
pub(super) fn in_words(eval: &Entry) -> (Tone, String, String) {
    let (tone, word, reason) = match &eval.course {
        Course::Running { trials } => (Tone::Busy, "running", progress(&eval.heading, *trials)),
        Course::Interrupted { trials } => {
            let made = count(*trials as usize, "trial");
            (Tone::Warn, "interrupted", format!("its process ended after {made}, with no verdict"))
        }
        Course::Elsewhere { trials } => (
            Tone::Plain,
            "unfinished",
            format!("on another machine: {}", progress(&eval.heading, *trials)),
        ),
        Course::Ended(Ending::Eval(report)) => {
            return (report.verdict.into(), report.verdict.to_string(), report.reason.clone());
        }
        Course::Ended(Ending::Compare(lineup)) => match &lineup.cut_short {
            Some(why) => (Tone::Warn, "cut short", format!("it stopped early because {why}")),
            None if !lineup.has_a_verdict() => {
                (Tone::Warn, "error", "no trial could be judged".into())
            }
            None => {
                let variants = count(lineup.columns.len().saturating_sub(1), "variant");
                (Tone::Plain, "compared", format!("{variants} beside the recorded step"))
            }
        },
        Course::Ended(Ending::Blame(blame)) => match blame.verdict {
            Conclusion::Found => (Tone::Plain, "found", blame.reason.clone()),
            Conclusion::NoRegression => (Tone::Plain, "no regression", blame.reason.clone()),
            Conclusion::CannotTell => (Tone::Warn, "cannot tell", blame.reason.clone()),
        },
        Course::Ended(Ending::Split) => {
            (Tone::Plain, "ended", "trials in search of a passing and a failing run".into())
        }
    };
    (tone, word.to_owned(), reason)
}

fn progress(heading: &Heading, trials: u64) -> String {
    let Heading { least_trials: least, most_trials: most, .. } = heading;
    let kind = if heading.is_replaying { "replay" } else { "live trial" };
    let (ended, most_in_words) = (parts::number(trials), count(*most as usize, kind));
    match least == most {
        // Under a gate, some tapes are played again on the earlier harness.
        true if trials > u64::from(*most) => format!("{ended} {kind}s ended"),
        true => format!("{ended} of {most_in_words} ended"),
        false => format!("{ended} ended, of {} to {most_in_words}", parts::number((*least).into())),
    }
}

pub(super) fn notice(sheet: &Sheet) -> Markup {
    let eval = &sheet.entry;
    let (tone, word, reason) = in_words(eval);
    let (heading, report) = (&eval.heading, eval.report());
    let mut facts = report.map(|report| facts(report, sheet.has_reruns())).unwrap_or_default();
    facts.extend(eval.cost().map(|cost| ("Cost", parts::cost(cost))));
    facts.push(("Harness", figures::harness(heading)));
    facts.push(("Started", parts::time(eval.started)));
    let can_go_on = matches!(heading.purpose, Purpose::Eval { .. }) && !heading.is_replaying;
    let notes = report.and_then(|report| report.tapes.as_ref()).map(|tapes| tapes.notes());
    let content = html! {
        @if let Course::Running { trials } = eval.course {
            // Only the plan knows how many more it will take to settle a doubt.
            @let is_known = heading.least_trials == heading.most_trials || trials < heading.least_trials.into();
            progress aria-label="Trials ended" value=[is_known.then_some(trials)] max=(heading.least_trials) {}
        }
        (parts::facts(facts))
        @for note in notes.iter().flatten().take(MOST_CAUSES) { p.muted.prose { (sentence(note)) } }
        @if report.is_some_and(|report| report.baseline_saved) {
            p.muted { "These results were saved as the baseline." }
        }
        @if can_go_on && matches!(eval.course, Course::Interrupted { .. }) {
            p.muted { "Within a day of its start, the same command goes on where it stopped." }
        }
    };
    html! { .verdict { (parts::notice(tone, format!("{word} · {reason}"), content)) } }
}

fn facts(report: &Report, has_reruns: bool) -> Vec<(&'static str, Markup)> {
    let sample = report.sample.as_ref();
    let rate = sample.and_then(|sample| {
        let (rate, counted) = (sample.rate?, sample.tally.trials + sample.tally.errors);
        let figure = html! {
            (figures::with_bounds(figures::percent(rate.estimate), rate))
            @if has_reruns {
                span.muted title="Later trials were made because of failures, and would skew it" {
                    " in the first " (count(counted as usize, "trial"))
                }
            }
        };
        Some((if report.tapes.is_some() { "Live pass rate" } else { "Pass rate" }, figure))
    });
    let models = sample.map(|it| Vec::from_iter(it.models.iter().map(String::as_str)).join(", "));
    let used = [
        ("Live trials", html! { (parts::number(report.agent_runs.into())) }),
        ("Time", html! { (parts::duration(report.seconds)) }),
    ];
    let models = models.filter(|it| !it.is_empty()).map(|it| ("Model", html! { (Text(it)) }));
    rate.into_iter().chain(models).chain(used).collect()
}

/// What the results were held against, and how they compare.
pub(super) fn comparison(sheet: &Sheet) -> Markup {
    let Some(compared) = sheet.entry.report().and_then(|report| report.compared.as_ref()) else {
        return html! {};
    };
    let then = if compared.gated { compared.with.as_str() } else { "Baseline" };
    let ratios = [("Cost", compared.cost_ratio), ("Time", compared.time_ratio)];
    let ratios = ratios.into_iter().filter_map(|(name, ratio)| Some((name, ratio?)));
    let ratios: Vec<(_, Interval)> = ratios.collect();
    let changed = [("Edited since", &compared.edited), ("Deleted since", &compared.deleted)];
    html! {
        section.card.padded.stack.tight.comparison {
            h2 {
                "Against " @if compared.gated { code { (Text(then)) } } @else { "the baseline" }
                span.count { "at " (Text(figures::commit(&compared.harness))) }
            }
            .columns {
                @if let Some([before, now]) = compared.rates {
                    .gauges {
                        h3 { "Pass rate " span.muted { "of the cases judged both times" } }
                        @for (name, rate, is_earlier) in [(then, before, true), ("Candidate", now, false)] {
                            span.name { (Text(name)) }
                            (figures::rate(rate, is_earlier))
                            span.num { (figures::percent(rate.estimate)) }
                            span.muted.small { (figures::bounds(rate)) }
                        }
                        (scale(["0%", "50%", "100%"]))
                    }
                }
                @if !ratios.is_empty() {
                    .gauges {
                        h3 { "Cost and time " span.muted { "as a multiple of before" } }
                        @for (name, ratio) in &ratios {
                            span.name { (name) }
                            (figures::ratio(*ratio))
                            span.num { (format!("×{:.2}", ratio.estimate)) }
                            span.muted.small { (format!("{:.2} to {:.2}", ratio.low, ratio.high)) }
                        }
                        (scale(["×¼", "same", "×4"]))
                    }
                }
            }
            ul {
                @for difference in &compared.differences { li { (sentence(difference)) } }
                @if compared.differences.is_empty() {
                    li { "The harness, the model and the agent's version are the same." }
                }
                @for (what, ids) in changed.into_iter().filter(|(_, ids)| !ids.is_empty()) {
                    li { (what) ": " (Text(text::headline(&ids.join(", "), 600))) "." }
                }
                @if sheet.has_reruns() {
                    li.muted { "These rates are of each case's first trials. The verdict also weighs "
                        "the reruns of doubtful cases, so it can be sure where these intervals overlap." }
                }
                @if let Some(missed) = &compared.could_have_missed {
                    li { "Not ruled out: " (sentence(missed)) "." }
                }
            }
        }
    }
}

fn scale(marks: [&str; 3]) -> Markup {
    html! { .scale aria-hidden="true" { @for mark in marks { span { (mark) } } } }
}

/// Why tapes did not fit, cause by cause.
pub(super) async fn stale_tapes(
    runs: &Runs,
    sheet: &Sheet,
    medium: Medium,
) -> Result<Markup, Error> {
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
