//! Redirects, interrupts and notes before and after a date.

use tackroom_eval::sampling::Interval;
use tackroom_project::transcripts::{Direction, Period, Shift, Trend};

use super::score::percent;
use super::when;
use crate::view::paint::Paint;
use crate::view::table::table;

pub(crate) fn trend(trend: &Trend) -> String {
    let row = |name: &str, cell: fn(&Period) -> String, change: String| {
        [name.faint(), cell(&trend.before), cell(&trend.after), change]
    };
    let points = |Interval { estimate, low, high }| {
        format!("{:+.1} points ({:+.1} to {:+.1})", estimate * 100.0, low * 100.0, high * 100.0)
    };
    let times = |Interval { estimate, low, high }| {
        format!("×{estimate:.2} ({low:.2} to {high:.2})").replace("inf", "∞")
    };
    let notes = |it: &Period| match it.notes_per_100_turns {
        Some(rate) => format!("{}, {rate:.1} in 100 turns", it.notes),
        None => it.notes.to_string(),
    };
    let rows = [
        ["".into(), "BEFORE".into(), format!("SINCE {}", when(Some(trend.since))), "CHANGE".into()]
            .map(|it: String| it.faint()),
        row("conversations", |it| it.conversations.to_string(), String::new()),
        row("turns", |it| format!("{}, {} labelled", it.turns, it.labelled), String::new()),
        row("redirects", |it| percent(it.redirect_rate), shift(&trend.redirects, points)),
        row(
            "after an interrupt",
            |it| percent(it.interrupt_rate),
            shift(&trend.interrupts, points),
        ),
        row("feedback notes", notes, shift(&trend.notes, times)),
    ];
    format!("{}\n\n{}: {}", table(rows), direction(trend.verdict), trend.reason)
}

fn shift(shift: &Shift, words: impl Fn(Interval) -> String) -> String {
    shift.change.map_or(String::new(), |change| {
        format!("{}, {}", words(change), direction(shift.direction))
    })
}

fn direction(direction: Direction) -> String {
    match direction {
        Direction::Fewer => "fewer".good(),
        Direction::More => "more".bad(),
        Direction::Unclear => "unclear".strong(),
        Direction::Inconclusive => "no verdict".notable(),
    }
}
