//! Rates, ratios and trials, drawn small.

use maud::{Markup, html};
use tackroom_core::{Harness, RunId, Verdict};
use tackroom_eval::ledger::Heading;
pub(super) use tackroom_eval::render::percent;
use tackroom_eval::sampling::Interval;
use tackroom_eval::{Outcome, Trial};

use super::Medium;
use crate::ui::parts::{self, Tone};
use crate::ui::{Address, Text};

/// A ratio is drawn from a quarter to four times.
const RATIO_REACH: f64 = 4.0;

impl From<Outcome> for Tone {
    fn from(outcome: Outcome) -> Self {
        match outcome {
            Outcome::Pass => Self::Good,
            Outcome::Fail => Self::Bad,
            Outcome::Error | Outcome::Inconclusive | Outcome::Stale => Self::Warn,
        }
    }
}

pub(super) fn bounds(rate: Interval) -> String {
    format!("{} to {}", percent(rate.low), percent(rate.high))
}

pub(super) fn rate_in_words(rate: Interval) -> String {
    format!("{} (95% interval {})", percent(rate.estimate), bounds(rate))
}

/// `1,200 cases`.
pub(super) fn count(number: usize, noun: &str) -> String {
    format!("{} {noun}{}", parts::number(number as u64), if number == 1 { "" } else { "s" })
}

/// A place across an SVG of any width.
pub(super) fn across(share: f64) -> String {
    format!("{:.2}%", share.clamp(0.0, 1.0) * 100.0)
}

/// A pass rate on a line from none to all. An `earlier` one is hollow.
pub(super) fn rate(rate: Interval, is_earlier: bool) -> Markup {
    interval([rate.low, rate.estimate, rate.high], is_earlier, &rate_in_words(rate))
}

/// Now over then, on a line whose middle is no change.
pub(super) fn ratio(ratio: Interval) -> Markup {
    let Interval { estimate, low, high } = ratio;
    let places = [low, estimate, high].map(|it| 0.5 + it.log(RATIO_REACH) / 2.0);
    interval(places, false, &format!("{estimate:.2} times (95% interval {low:.2} to {high:.2})"))
}

fn interval(places: [f64; 3], is_earlier: bool, words: &str) -> Markup {
    let [low, estimate, high] = places.map(across);
    html! {
        svg.interval.earlier[is_earlier] role="img" {
            title { (words) }
            line.track x2="100%" y1="7" y2="7" {}
            line.track x1="50%" x2="50%" y1="2" y2="12" {}
            line.reach x1=(low) x2=(high) y1="7" y2="7" {}
            circle cx=(estimate) cy="7" r="4" {}
        }
    }
}

/// A square for one trial, which leads to its trace.
pub(super) fn cell(verdict: Verdict, run: Option<&RunId>, words: &str, is_replay: bool) -> Markup {
    let (tone, words) = (Tone::from(verdict), Text(words));
    html! {
        @if let Some(run) = run {
            a.trial.(tone).replay[is_replay] href=(Address::run(run)) title=(words) aria-label=(words) {}
        } @else {
            span.trial.(tone).replay[is_replay] role="img" title=(words) {}
        }
    }
}

pub(super) fn trial_name(trial: &Trial) -> String {
    if trial.replayed { "Replay".to_owned() } else { format!("Trial {}", trial.index + 1) }
}

pub(super) fn trial_cell(trial: &Trial, medium: Medium) -> Markup {
    let verdict = if trial.stale { Outcome::Stale } else { trial.verdict.into() };
    let why = if trial.reason.is_empty() { "" } else { ": " };
    let words = format!("{}, {verdict}{why}{}", trial_name(trial), trial.reason);
    let run = trial.run.as_ref().filter(|_| medium == Medium::Site);
    cell(trial.verdict, run, &words, trial.replayed)
}

pub(super) fn legend() -> Markup {
    let kinds = [
        (Tone::Good, false, "passed"),
        (Tone::Bad, false, "failed"),
        (Tone::Warn, false, "not judged"),
        (Tone::Plain, true, "replayed from a tape"),
    ];
    html! {
        p.legend {
            @for (tone, is_replay, words) in kinds {
                span { span.trial.(tone).replay[is_replay] {} (words) }
            }
        }
    }
}

pub(super) fn commit(harness: &Harness) -> &str {
    harness.commit.as_str().get(..7).unwrap_or("no commit")
}

/// The commit that an eval's harness was at, with the start of its message.
pub(super) fn harness(heading: &Heading) -> Markup {
    let Heading { harness, subject, is_edited, .. } = heading;
    let edits = if *is_edited { ", with uncommitted edits" } else { "" };
    html! {
        span.harness title={ (Text(subject)) "\nHarness " (Text(&harness.hash)) (edits) } {
            code { (Text(commit(harness))) } " "
            @if *is_edited { span.edited { "+ edits" } " " }
            span.muted { (Text(subject)) }
        }
    }
}

/// `figure`, and the interval of the rate that it stands for.
pub(super) fn with_bounds(figure: String, rate: Interval) -> Markup {
    html! { strong { (figure) } " " span.muted title="95% interval" { "(" (bounds(rate)) ")" } }
}

/// A rate in a table: its figure and its line.
pub(super) fn rated(estimate: Option<Interval>) -> Markup {
    html! {
        @if let Some(it) = estimate { .rated { span.num { (percent(it.estimate)) } (rate(it, false)) } }
    }
}
