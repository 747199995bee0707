//! What an eval's results were held against, and how they compare.

use maud::{Markup, html};
use tackroom_core::text;
use tackroom_eval::ledger::Sheet;
use tackroom_eval::sampling::Interval;

use super::figures;
use crate::ui::Text;
use crate::ui::parts::sentence;

pub(super) fn section(sheet: &Sheet) -> Markup {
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
