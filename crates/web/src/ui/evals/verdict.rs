//! How an eval stands, and why.

use maud::{Markup, html};
use tackroom_eval::Report;
use tackroom_eval::blame::Conclusion;
use tackroom_eval::ledger::{Course, Ending, Entry, Heading, Purpose, Sheet};

use super::figures::{self, count};
use crate::ui::Text;
use crate::ui::parts::{self, Tone, sentence};

const MOST_NOTES: usize = 10;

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
        @for note in notes.iter().flatten().take(MOST_NOTES) { p.muted.prose { (sentence(note)) } }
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
