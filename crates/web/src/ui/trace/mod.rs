//! A trace as a list of lines, each of which opens to all that its event holds.

mod line;

use std::collections::HashMap;

use maud::{Markup, html};
use tackroom_core::{Activity, Event, EventKind, Place, ToolResult, text};

use self::line::{Body, Line};
use super::parts::{self, Tone};
use super::{Address, Text};

/// Of one text, where the whole is a link away.
const TEXT_BYTES: usize = 16 << 10;

/// One line of a trace: an event, with its result if it is a tool call.
#[derive(Clone, Copy, Debug)]
pub(super) struct Entry<'a> {
    /// Its place in the trace, counted from 0.
    pub(super) index: usize,
    pub(super) event: &'a Event,
    pub(super) result: Option<&'a ToolResult>,
}

/// How to show entries.
#[derive(Clone, Copy, Default)]
pub(super) struct Trace<'a> {
    /// Begins each line's id, for a page with more than one trace. The line's is `{prefix}e{index}`.
    pub(super) prefix: &'a str,
    /// Where the event with an index is shown whole. With it, long texts are cut.
    pub(super) whole: Option<&'a dyn Fn(usize) -> Address>,
    /// Where it stands among its neighbours, for lines that were picked out of a trace.
    pub(super) context: Option<&'a dyn Fn(usize) -> Address>,
    /// Whether every line starts open.
    pub(super) open: bool,
    /// Leaves out how long the run had worked, for events that do not say.
    pub(super) untimed: bool,
}

/// Pairs each tool call with its result, and leaves out events that tell a person nothing.
pub(super) fn entries<'a>(events: impl IntoIterator<Item = (usize, &'a Event)>) -> Vec<Entry<'a>> {
    let (mut entries, mut calls) = (Vec::<Entry>::new(), HashMap::new());
    for (index, event) in events {
        let step = event.place.as_ref().map(|place| &place.step);
        match &event.kind {
            EventKind::Agent(Activity::ToolCall(call)) => {
                calls.insert((step, &call.id), entries.len());
            }
            EventKind::Agent(Activity::ToolResult(result)) => {
                if let Some(call) = calls.remove(&(step, &result.id)) {
                    entries[call].result = Some(result);
                    continue;
                }
            }
            kind if line::is_silent(kind) => continue,
            _ => {}
        }
        entries.push(Entry { index, event, result: None });
    }
    entries
}

/// What a model's reply cost comes right after it, and stands on its line.
fn is_cost_of(reply: &Entry<'_>, next: &Entry<'_>) -> bool {
    use Activity::{Message, Reasoning, Spent, ToolCall};
    next.index == reply.index + 1
        && matches!(next.event.kind, EventKind::Agent(Spent(_)))
        && matches!(
            reply.event.kind,
            EventKind::Agent(Message { .. } | Reasoning { .. } | ToolCall(_))
        )
}

impl Entry<'_> {
    /// Whether it shows something going wrong.
    pub(super) fn is_trouble(&self) -> bool {
        match &self.event.kind {
            EventKind::Agent(Activity::ToolCall(_)) => self.result.is_some_and(|it| !it.ok),
            EventKind::Agent(Activity::Spent(_)) => false,
            _ => matches!(Line::of(self).tone, Tone::Bad | Tone::Warn),
        }
    }

    /// Whether any of its text holds `needle`, which is in lower case.
    pub(super) fn holds(&self, needle: &str) -> bool {
        let line = Line::of(self);
        let bodies = line.bodies.iter().map(|body| &*body.text);
        let mut texts = [&*line.label, &*line.gist].into_iter().chain(bodies);
        texts.any(|text| text.to_lowercase().contains(needle))
    }
}

impl Trace<'_> {
    /// With a heading wherever the step changes.
    pub(super) fn render(&self, entries: &[Entry<'_>]) -> Markup {
        html! {
            .trace.card {
                @for group in entries.chunk_by(|a, b| a.event.place == b.event.place) {
                    @if let Some(Place { step, visit }) = &group[0].event.place {
                        h3.place { (Text(step)) @if *visit > 1 { span.muted { " visit " (visit) } } }
                    } @else if group.iter().any(|it| matches!(it.event.kind, EventKind::Checked(_))) {
                        h3.place { "The flow’s checks" }
                    }
                    @for turn in group.chunk_by(is_cost_of) { (self.line(&turn[0], turn.get(1))) }
                }
            }
        }
    }

    /// One line, for an element of class `trace`.
    pub(super) fn entry(&self, entry: &Entry<'_>) -> Markup {
        self.line(entry, None)
    }

    fn line(&self, entry: &Entry<'_>, spent: Option<&Entry<'_>>) -> Markup {
        let (line, id) = (Line::of(entry), format!("{}e{}", self.prefix, entry.index));
        let head = html! {
            span.label { (Text(&line.label)) }
            span.gist.mono[line.is_code] { (Text(&line.gist)) }
            @if let Some(flag) = line.flag { (parts::badge(line.tone, flag)) }
            @if let Some((spent, spend)) = spent.and_then(|it| Some((it, it.event.kind.spend()?))) {
                span.spent id={ (self.prefix) "e" (spent.index) } title=(Text(Line::of(spent).gist)) {
                    (line::tokens(spend.usage)) " · " (parts::cost(spend.cost))
                }
            }
            @if !self.untimed {
                @let place = self.context.map_or_else(|| Address::default().at(&id), |at| at(entry.index));
                a.when href=(place) tabindex="-1" title="Go to this line in the trace" {
                    (parts::duration(entry.event.worked_ms as f64 / 1000.0))
                }
            }
        };
        html! {
            @if line.bodies.is_empty() {
                .entry.(line.tone).(line.voice) id=(id) { .line { (head) } }
            } @else {
                details.entry.(line.tone).(line.voice) id=(id) open[self.open || line.is_open] {
                    summary.line data-row { (head) }
                    .body { @for body in &line.bodies { (self.body(body, entry.index)) } }
                }
            }
        }
    }

    fn body(&self, body: &Body<'_>, index: usize) -> Markup {
        let whole = self.whole.filter(|_| body.text.len() > TEXT_BYTES);
        let shown = text::clip(&body.text, whole.map_or(usize::MAX, |_| TEXT_BYTES));
        html! {
            @if !body.name.is_empty() { h4 { (Text(body.name)) } }
            @if body.is_prose { p.prose { (Text(shown.trim())) } } @else { (parts::block(&shown)) }
            @if let Some(whole) = whole {
                a href=(whole(index)) { "Show all " (parts::number(body.text.len() as u64)) " bytes" }
            }
        }
    }
}
