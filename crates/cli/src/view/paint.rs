//! Colours, and the small forms that every view shares.

use std::fmt::Display;

use anstyle::{AnsiColor, Style};
use jiff::Timestamp;
use jiff::tz::TimeZone;
pub(super) use tackroom_core::text::duration;
use tackroom_core::{Finding, Spend, Status, Verdict, text};
use tackroom_flow::Standing;

/// Each of these spells out any control characters, so that the text cannot steer the terminal.
pub(crate) trait Paint: Display {
    fn styled(&self, style: Style) -> String {
        format!("{style}{}{style:#}", text::printable(&self.to_string()))
    }

    fn plain(&self) -> String {
        self.styled(Style::new())
    }

    fn strong(&self) -> String {
        self.styled(Style::new().bold())
    }

    fn faint(&self) -> String {
        self.styled(Style::new().dimmed())
    }

    fn good(&self) -> String {
        self.styled(AnsiColor::Green.on_default().bold())
    }

    fn bad(&self) -> String {
        self.styled(AnsiColor::Red.on_default().bold())
    }

    fn notable(&self) -> String {
        self.styled(AnsiColor::Yellow.on_default().bold())
    }
}

impl<T: Display + ?Sized> Paint for T {}

pub(crate) fn note(text: &str) -> String {
    format!("{} {}", "note:".notable(), text.plain())
}

/// The day and the minute, in this machine's time.
pub(super) fn moment(at: Timestamp) -> String {
    at.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

/// What a call to a model used.
pub(super) fn spent(Spend { usage, cost, .. }: &Spend) -> String {
    let read = usage.input + usage.cache_read + usage.cache_write;
    format!("{read} tokens in, {} out, {cost}", usage.output)
}

pub(super) fn standing(standing: Standing) -> String {
    match standing {
        Standing::Stopped(Status::Done) => standing.good(),
        Standing::Stopped(Status::Blocked | Status::Error) => standing.bad(),
        Standing::Stopped(Status::Paused) | Standing::Running => standing.notable(),
    }
}

/// A check's verdict and name, and under them at most `lines` lines of its log unless it passed.
pub(super) fn finding(finding: &Finding, lines: usize) -> String {
    let (verdict, log) = match finding.verdict {
        Verdict::Pass => ("pass".good(), ""),
        Verdict::Fail => ("fail".bad(), finding.log.as_str()),
        Verdict::Error => ("error".notable(), finding.log.as_str()),
    };
    let log = indented(&excerpt(log, lines), 5);
    format!("{verdict} {}\n{log}", finding.name.plain()).trim_end().to_owned()
}

/// The first line of `log` and its last ones, which usually hold the conclusion.
pub(super) fn excerpt(log: &str, most: usize) -> String {
    let lines: Vec<_> = log.trim_end().lines().collect();
    if lines.len() <= most {
        return lines.join("\n").plain();
    }
    let (head, tail) = (&lines[..most / 3], &lines[lines.len() - (most - most / 3)..]);
    let gap = format!("[… {} …]", text::count(lines.len() - most, "more line"));
    format!("{}\n{}\n{}", head.join("\n").plain(), gap.faint(), tail.join("\n").plain())
}

pub(super) fn indented(text: &str, by: usize) -> String {
    let lines = text.lines().map(|line| format!("{:by$}{line}", "").trim_end().to_owned());
    lines.collect::<Vec<_>>().join("\n")
}
