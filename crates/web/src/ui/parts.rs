//! The small pieces that pages are made of.

use std::fmt::Display;

use jiff::Timestamp;
use maud::{Markup, Render, html};
use serde_json::Value;
pub(super) use tackroom_core::text::duration;
use tackroom_core::{Cost, Finding, Status, Verdict, text};
use tackroom_flow::Standing;

use super::{Address, Text};

/// What a colour means. Each tone has a shape as well, for those who see no colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Tone {
    Good,
    Bad,
    Warn,
    Busy,
    Plain,
}

impl Render for Tone {
    fn render_to(&self, buffer: &mut String) {
        buffer.push_str(match self {
            Self::Good => "good",
            Self::Bad => "bad",
            Self::Warn => "warn",
            Self::Busy => "busy",
            Self::Plain => "plain",
        });
    }
}

impl From<Verdict> for Tone {
    fn from(verdict: Verdict) -> Self {
        match verdict {
            Verdict::Pass => Self::Good,
            Verdict::Fail => Self::Bad,
            Verdict::Error => Self::Warn,
        }
    }
}

impl From<Standing> for Tone {
    fn from(standing: Standing) -> Self {
        match standing {
            Standing::Running => Self::Busy,
            Standing::Stopped(Status::Done) => Self::Good,
            Standing::Stopped(Status::Blocked | Status::Error) => Self::Bad,
            Standing::Stopped(Status::Paused) => Self::Warn,
        }
    }
}

pub(super) fn badge(tone: Tone, label: impl Display) -> Markup {
    html! { span.badge.(tone) { (Text(label)) } }
}

/// The badge of a verdict, or of how a run stands.
pub(super) fn status(status: impl Into<Tone> + Display + Copy) -> Markup {
    badge(status.into(), status)
}

pub(super) fn cost(cost: Cost) -> Markup {
    match cost {
        Cost::Known(_) => html! { (cost.to_string()) },
        Cost::Estimate(usd) => html! {
            span title="An estimate, at list prices" { "~" (Cost::Known(usd).to_string()) }
        },
        Cost::Unknown => html! { span.muted { "unknown" } },
    }
}

/// `12,345`.
pub(super) fn number(number: u64) -> String {
    match number / 1000 {
        0 => number.to_string(),
        thousands => format!("{},{:03}", self::number(thousands), number % 1000),
    }
}

/// In UTC, until the script puts it in the reader's own time.
pub(super) fn time(at: Timestamp) -> Markup {
    let (exact, shown) = (at.strftime("%FT%TZ"), at.strftime("%F %R UTC"));
    html! { time datetime=(Text(exact)) { (Text(shown)) } }
}

/// One of our own messages, in which backquotes mark code.
pub(super) fn sentence(message: &str) -> Markup {
    if message.matches('`').count() % 2 == 1 {
        return Text(message).render();
    }
    html! {
        @for (index, piece) in message.split('`').enumerate() {
            @if index % 2 == 0 { (Text(piece)) } @else { code { (Text(piece)) } }
        }
    }
}

/// A log, a prompt or a file, exactly as it is.
pub(super) fn block(text: &str) -> Markup {
    // A browser drops the first line break of a `pre`, which must not be the text's own.
    html! { pre.block tabindex="0" { "\n" (Text(text)) } }
}

pub(super) fn json(value: &Value) -> Markup {
    block(&format!("{value:#}"))
}

/// Something to type, with a button that copies it.
pub(super) fn command(command: &str) -> Markup {
    html! { span.command { code { (Text(command)) } button type="button" data-copy { "Copy" } } }
}

/// A check's verdict, with its log open unless it passed.
pub(super) fn finding(finding: &Finding) -> Markup {
    check(finding, !finding.passed())
}

pub(super) fn folded_finding(finding: &Finding) -> Markup {
    check(finding, false)
}

fn check(finding: &Finding, is_open: bool) -> Markup {
    let head = html! { (status(finding.verdict)) span.name { (Text(&finding.name)) } };
    html! {
        @if finding.log.trim().is_empty() {
            .finding { .line { (head) } }
        } @else {
            details.finding open[is_open] {
                summary.line {
                    (head) span.gist { (Text(text::headline(&finding.log, 160))) }
                }
                (block(finding.log.trim_end()))
            }
        }
    }
}

/// Named figures, side by side.
pub(super) fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, Markup)>) -> Markup {
    html! { dl.facts { @for (name, value) in facts { div { dt { (name) } dd { (value) } } } } }
}

/// `rows` are `tr` elements. A column is its heading and its cells' class, such as `num`.
pub(super) fn table(columns: &[(&str, &str)], rows: Markup) -> Markup {
    html! {
        .card.scroll { table {
            thead { tr { @for (name, class) in columns { th scope="col" class=(class) { (Text(name)) } } } }
            tbody { (rows) }
        } }
    }
}

/// What stands where there is nothing yet, and how to get something there.
pub(super) fn empty(title: &str, advice: Markup) -> Markup {
    html! { section.empty { h2 { (Text(title)) } (advice) } }
}

/// What the reader must see first.
pub(super) fn notice(tone: Tone, title: impl Display, content: Markup) -> Markup {
    html! { section.notice.(tone) { h2 { (sentence(&title.to_string())) } (content) } }
}

/// The pages above this one.
pub(super) fn crumbs<'a>(above: impl IntoIterator<Item = (&'a str, Address)>) -> Markup {
    html! {
        nav.crumbs aria-label="Above this page" {
            @for (name, address) in above { a href=(address) { (Text(name)) } }
        }
    }
}

/// Views of one thing, each with its address and whether it is the one shown.
pub(super) fn tabs(tabs: impl IntoIterator<Item = (Markup, Address, bool)>) -> Markup {
    html! {
        nav.tabs aria-label="Views" {
            @for (name, address, is_here) in tabs {
                a href=(address) aria-current=[is_here.then_some("page")] { (name) }
            }
        }
    }
}

/// `place` says which part of the whole is shown.
pub(super) fn pager(previous: Option<Address>, place: &str, next: Option<Address>) -> Markup {
    let step = |address: Option<Address>, name, rel, key| match address {
        Some(address) => html! { a.button href=(address) rel=(rel) data-key=(key) { (name) } },
        None => html! { span.button aria-disabled="true" { (name) } },
    };
    html! {
        @if previous.is_some() || next.is_some() {
            nav.pager aria-label="Pages" {
                span.muted { (Text(place)) }
                (step(previous, "Previous", "prev", "["))
                (step(next, "Next", "next", "]"))
            }
        }
    }
}

/// Keys, each with what it does.
pub(super) fn hints(keys: &[(&str, &str)]) -> Markup {
    html! {
        p.hints {
            @for (keys, effect) in keys {
                span { @for key in keys.split(' ') { kbd { (key) } } (effect) }
            }
        }
    }
}
