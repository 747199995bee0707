//! A transcript as a reader wants it: what people typed, what the agent said, and its work folded.

use std::collections::HashMap;

use maud::{Markup, html};
use tackroom_core::{Activity, EventKind, text};
use tackroom_transcript::{Conversation, Exchange, Kind, Labels, Question, Transcript, Turn};

use super::{markdown, marks};
use crate::ui::parts::{self, Tone};
use crate::ui::trace::{self, Entry, Trace};
use crate::ui::{Address, Text};

/// A page ends at the first turn after this many entries, and at the latest after twice as many.
const PAGE_ENTRIES: usize = 200;
/// Of what a person or the agent said, where the whole is a link away.
const SAID_BYTES: usize = 16 << 10;
const TOOLS_NAMED: usize = 4;

pub(super) struct Leaf<'a> {
    /// The line of the file that it begins with.
    pub(super) line: u64,
    pub(super) passages: Vec<Passage<'a>>,
}

pub(super) struct Passage<'a> {
    pub(super) line: u64,
    /// The place in the trace of its first event.
    index: usize,
    content: Content<'a>,
}

enum Content<'a> {
    Typed(&'a Exchange),
    /// What a subagent was asked to do.
    Brief(&'a str),
    Said(&'a str),
    Notice(&'a str),
    Work(Vec<Entry<'a>>),
}

/// The pages of a transcript, whose `exchanges` these are.
pub(super) fn pages<'a>(transcript: &'a Transcript, exchanges: &'a [Exchange]) -> Vec<Leaf<'a>> {
    let typed: HashMap<_, _> =
        exchanges.iter().map(|it| ((it.turn.line, it.turn.text.as_str()), it)).collect();
    let (mut pages, mut filled, mut last_line) = (Vec::<Leaf>::new(), 0, 0);
    for entry in trace::entries(transcript.entries.iter().map(|it| &it.event).enumerate()) {
        let (line, index) = (transcript.entries[entry.index].line, entry.index);
        let EventKind::Agent(activity) = &entry.event.kind else { continue };
        let content = match activity {
            Activity::Session { .. } | Activity::Spent(_) => continue,
            _ if entry.event.place.is_some() => Content::Work(vec![entry]),
            Activity::Prompt { text } => {
                typed.get(&(line, text)).map_or(Content::Brief(text), |it| Content::Typed(it))
            }
            Activity::Message { text } => Content::Said(text),
            Activity::Notice { text } => Content::Notice(text),
            _ => Content::Work(vec![entry]),
        };
        let room = if matches!(content, Content::Typed(_)) { 1 } else { 2 } * PAGE_ENTRIES;
        let passage = Passage { line, index, content };
        match pages.last_mut() {
            // A line is on one page, since an address names a page by a line.
            Some(page) if filled < room || line == last_line => page.add(passage),
            _ => {
                pages.push(Leaf { line, passages: vec![passage] });
                filled = 0;
            }
        }
        (filled, last_line) = (filled + 1, line);
    }
    pages
}

impl<'a> Leaf<'a> {
    fn add(&mut self, next: Passage<'a>) {
        match (self.passages.last_mut().map(|last| &mut last.content), &next.content) {
            (Some(Content::Work(earlier)), Content::Work(more)) => earlier.extend(more),
            _ => self.passages.push(next),
        }
    }
}

/// Renders the passages of one page.
pub(super) struct Reader<'a> {
    /// The conversation's own turns by key. They know of their copies, which a label may name.
    turns: HashMap<&'a str, &'a Turn>,
    labels: &'a Labels,
    /// Where a label is sent.
    action: &'a Address,
    whole: &'a dyn Fn(usize) -> Address,
}

impl<'a> Reader<'a> {
    pub(super) fn new(
        conversation: &'a Conversation,
        labels: &'a Labels,
        action: &'a Address,
        whole: &'a dyn Fn(usize) -> Address,
    ) -> Self {
        let turns = conversation.turns.iter().map(|turn| (turn.key.as_str(), turn)).collect();
        Self { turns, labels, action, whole }
    }

    pub(super) fn says_yes(&self, turn: &Turn) -> bool {
        self.labels.says_yes(self.original(turn))
    }

    fn original<'t>(&'t self, turn: &'t Turn) -> &'t Turn {
        self.turns.get(turn.key.as_str()).map_or(turn, |own| own)
    }

    pub(super) fn passage(&self, &Passage { line, index, ref content }: &Passage<'_>) -> Markup {
        match content {
            Content::Typed(exchange) => html! {
                article.talk-turn id={ "l" (line) } tabindex="-1" data-row { (self.typed(exchange, index)) }
            },
            Content::Brief(text) => html! {
                article.talk-turn.talk-brief { h2.talk-who { "Told to the subagent" } (self.words(text, index)) }
            },
            Content::Said(text) => html! {
                .talk-said {
                    (markdown::render(&text::clip(text, SAID_BYTES)))
                    a.source href=((self.whole)(index)) { "As written" }
                    (self.rest(text, index))
                }
            },
            Content::Notice(text) => {
                html! { p.talk-notice.prose { (Text(text::clip(text, 2000))) } }
            }
            Content::Work(entries) => self.work(entries, index),
        }
    }

    fn typed(&self, exchange: &Exchange, index: usize) -> Markup {
        let Exchange { turn, tool_calls, seconds, cost, .. } = exchange;
        html! {
            header.row {
                h2.talk-who { @if turn.kind == Kind::Headless { "Caller" } @else { "Person" } }
                (super::circumstances(turn))
                @if *tool_calls > 0 {
                    span.muted.small.wide {
                        "led to " (text::count(*tool_calls, "tool call")) " · " (parts::duration(*seconds))
                        @if cost.usd().is_some() { " · " (parts::cost(*cost)) }
                    }
                }
                @if turn.kind.is_human() { (self.marks(turn)) }
            }
            (self.words(&turn.text, index))
        }
    }

    fn marks(&self, turn: &Turn) -> Markup {
        let (number, label) = self.labels.numbered(self.original(turn)).unzip();
        let own = number.filter(|_| label.is_some_and(|label| label.is_by_person()));
        let buttons = html! {
            (marks::others(label))
            @if let Some(number) = own { (marks::undo(number)) }
            span.muted title=(Text(self.labels.question())) {
                @match self.labels.question() {
                    Question::Redirect => "A redirect?",
                    Question::Other(question) => (Text(text::headline(question, 60))),
                }
            }
            (marks::answers(label))
        };
        marks::form(self.action, turn, buttons)
    }

    fn words(&self, text: &str, index: usize) -> Markup {
        html! { p.prose { (Text(text::clip(text.trim(), SAID_BYTES))) } (self.rest(text, index)) }
    }

    fn rest(&self, text: &str, index: usize) -> Markup {
        html! { @if text.len() > SAID_BYTES { a href=((self.whole)(index)) { "Show all of it" } } }
    }

    fn work(&self, entries: &[Entry<'_>], index: usize) -> Markup {
        let (mut tools, mut thinks) = (Vec::<(&str, usize)>::new(), false);
        for entry in entries {
            match &entry.event.kind {
                EventKind::Agent(Activity::ToolCall(call)) => {
                    match tools.iter_mut().find(|(name, _)| *name == call.name) {
                        Some((_, times)) => *times += 1,
                        None => tools.push((&call.name, 1)),
                    }
                }
                EventKind::Agent(Activity::Reasoning { .. }) => thinks = true,
                _ => {}
            }
        }
        let calls = tools.iter().map(|(_, times)| times).sum();
        let failed = entries.iter().filter(|it| it.result.is_some_and(|result| !result.ok)).count();
        let named = tools.iter().take(TOOLS_NAMED).map(|(name, times)| match times {
            1 => (*name).to_owned(),
            _ => format!("{name} ×{times}"),
        });
        let more = (tools.len() > TOOLS_NAMED).then(|| "…".to_owned());
        let trace = Trace { whole: Some(self.whole), untimed: true, ..Trace::default() };
        html! {
            // One entry is its own summary.
            @if let [only] = entries {
                .talk-work.trace { (trace.entry(only)) }
            } @else {
                details.talk-work id={ "w" (index) } {
                    summary.line data-row {
                        span.name {
                            @if calls > 0 { (text::count(calls, "tool call")) }
                            @else if thinks { "Reasoning" } @else { "Context" }
                        }
                        span.gist { (Text(named.chain(more).collect::<Vec<_>>().join(", "))) }
                        @if failed > 0 { (parts::badge(Tone::Bad, format!("{failed} failed"))) }
                    }
                    (trace.render(entries))
                }
            }
        }
    }
}
