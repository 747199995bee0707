//! A conversation's events in rounds: what was said in each, and what happened backstage.

use maud::{Markup, html};
use tackroom_chat::{Answer, Message, Role, Utterance, word};
use tackroom_core::{Activity, Cost, Decision, Event, EventKind, text};

use crate::ui::Text;
use crate::ui::parts::{self, Tone};
use crate::ui::trace::{self, Trace};

/// A user's message, and all that followed before the next.
pub(super) struct Round<'a> {
    /// Counted from 1.
    number: usize,
    /// The place in the trace of its first event.
    start: usize,
    events: &'a [Event],
    pub(super) message: Message,
    /// What the message got for an answer, once that has been looked up.
    pub(super) answer: Option<Answer>,
}

pub(super) fn rounds(trace: &[Event]) -> Vec<Round<'_>> {
    let mut start = 0;
    let chunks = trace.chunk_by(|_, next| Message::received(next).is_none());
    let rounds = chunks.zip(1..).map(|(events, number)| {
        start += events.len();
        let message = Message::received(&events[0]);
        let (start, message) = (start - events.len(), message.unwrap_or_default());
        Round { number, start, events, message, answer: None }
    });
    rounds.collect()
}

impl Round<'_> {
    /// As the user saw it, with a word where a person took over or the model failed.
    pub(super) fn said(&self) -> Markup {
        let files = self.answer.iter().flat_map(|answer| &answer.files);
        html! {
            .chat-round id={ "round-" (self.number) } {
                @for event in self.events {
                    @match (&event.kind, Utterance::of(event)) {
                        (_, Some(said)) if said.role == Role::User => (bubble(&said, self.sent())),
                        (_, Some(said)) => (bubble(&said, html! { p.prose { (Text(&said.text)) } })),
                        (EventKind::Decided(decision), None) => (turning_point(decision)),
                        _ => {}
                    }
                }
                @for file in files {
                    p.chat-file.prose { span.muted { "File " } (super::value(file.get("name").unwrap_or(file))) }
                }
            }
        }
    }

    /// The user's words, form and buttons.
    fn sent(&self) -> Markup {
        let message = &self.message;
        let pressed = [
            message.start.as_ref().map(|name| format!("Start {name}")),
            message.confirm.as_ref().map(|_| "Confirm".to_owned()),
            message.decline.then(|| "Decline".to_owned()),
            message.cancel.then(|| "Cancel".to_owned()),
            message.hand_over.then(|| "Ask for a person".to_owned()),
        ];
        let names = message.attachments.iter().filter_map(|it| it.name.as_ref().or(it.id.as_ref()));
        let attached = names.map(|name| format!("Attached {name}"));
        html! {
            @if let Some(text) = &message.text { p.prose { (Text(text)) } }
            @for it in pressed.into_iter().flatten().chain(attached) { p.chat-pressed { (Text(it)) } }
            @if let Some(fields) = &message.fields { (super::values(fields)) }
        }
    }

    /// All that the conversation itself does not show. The latest round is open, and has an id
    /// that it loses to the next, so that it folds again then.
    pub(super) fn backstage(&self, is_latest: bool) -> Markup {
        let is_shown = |event: &Event| {
            matches!(event.kind, EventKind::Agent(Activity::Prompt { .. }))
                || Utterance::of(event).is_some()
        };
        let entries = trace::entries((self.start..).zip(self.events).filter(|it| !is_shown(it.1)));
        let spent = self.events.iter().filter_map(|event| event.kind.spend());
        let cost: Cost = spent.map(|spend| spend.cost).sum();
        let lines = Trace { untimed: true, ..Trace::default() };
        html! {
            details.chat-backstage id={ "trace-" (self.number) @if is_latest { "-latest" } } open[is_latest] {
                summary.line data-row {
                    span.name { (self.number) }
                    span.gist { (Text(text::headline(&self.message.summary(), 120))) }
                    @if entries.iter().any(went_wrong) { (parts::badge(Tone::Warn, "trouble")) }
                    @if cost.usd().is_some_and(|usd| usd > 0.0) { span.muted.small { (parts::cost(cost)) } }
                }
                .trace { @for entry in &entries { (lines.entry(entry)) } }
            }
        }
    }
}

fn went_wrong(entry: &trace::Entry<'_>) -> bool {
    entry.is_trouble()
        && !matches!(entry.event.kind, EventKind::Decided(Decision::HandedOver { .. }))
}

fn bubble(said: &Utterance, content: Markup) -> Markup {
    let role = word(said.role);
    html! {
        .chat-bubble data-role=(role) title=(Text(said.at.strftime("%F %T UTC"))) {
            h3.unseen[said.role != Role::Operator] { (role) }
            (content)
        }
    }
}

fn turning_point(decision: &Decision) -> Markup {
    let (tone, what) = match decision {
        Decision::HandedOver { queue, .. } => (Tone::Plain, format!("Handed over to {queue}")),
        Decision::Released { .. } => (Tone::Plain, "Given back to the agent".to_owned()),
        Decision::Unread { reason, .. } => {
            (Tone::Warn, format!("The model did not read this: {reason}"))
        }
        _ => return html! {},
    };
    html! { p.chat-point.prose.toned.(tone) { (Text(what)) } }
}
