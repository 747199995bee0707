//! Conversations, their traces and their handovers, as text.

use tackroom_chat::{
    Answer, Handover, History, Listed, Message, Outline, Standing, Utterance, command_in_words,
    word,
};
use tackroom_core::{Activity, Decision, Event, EventKind, text};

use super::paint::{Paint, indented, moment, note, spent};
use super::table::table;

const LINE_CHARS: usize = 160;

/// `use_cases` is for a person who has yet to learn what can be typed.
pub(crate) fn opening(conversation: &str, use_cases: Option<&Vec<Outline>>) -> String {
    let help = use_cases.map(|all| {
        let rows = all.iter().map(|it| [it.name.strong(), it.description.plain()]);
        let how = format!("Type your message, or {}. Ctrl-D ends.", Message::TYPED_HELP);
        format!("\n{}\n{}", indented(&table(rows), 2), how.faint())
    });
    format!("Conversation {}{}", conversation.strong(), help.unwrap_or_default())
}

pub(crate) fn answer(answer: &Answer) -> String {
    let files = answer.files.iter().map(|file| format!("\n{} {}", "file".faint(), file.plain()));
    format!("{}{}", answer.reply.plain(), files.collect::<String>())
}

pub(crate) fn list(all: &[Listed]) -> String {
    let row =
        |it: &Listed| [it.conversation.strong(), moment(it.changed).faint(), standing(&it.state)];
    if all.is_empty() {
        "There are no conversations yet.".to_owned()
    } else {
        table(all.iter().map(row))
    }
}

pub(crate) fn history(history: &History) -> String {
    let facts = history.state.collected_facts.iter().map(|fact| {
        let quote = fact.quote.as_ref().map(|quote| format!(": “{quote}”")).unwrap_or_default();
        [fact.field_id.plain(), fact.value.plain(), format!("{}{quote}", word(fact.source)).faint()]
    });
    let said = table(history.messages.iter().map(|it| [word(it.role).strong(), it.text.plain()]));
    format!("{said}\n\n{}\n{}", standing(&history.state), indented(&table(facts), 2))
}

pub(crate) fn handovers(all: &[Handover]) -> String {
    let row = |it: &Handover| {
        let about =
            format!("conversation {}: {}", it.conversation, text::headline(&it.reason, LINE_CHARS));
        [it.id.strong(), it.queue.plain(), moment(it.opened).faint(), about.plain()]
    };
    if all.is_empty() { "Nobody is waiting.".to_owned() } else { table(all.iter().map(row)) }
}

pub(crate) fn trace(events: &[Event]) -> String {
    let line = |event| match Utterance::of(event) {
        Some(said) => {
            Some(format!("{}\n{}", word(said.role).strong(), indented(&said.text.plain(), 2)))
        }
        None => backstage(event, true),
    };
    events.iter().filter_map(line).collect::<Vec<_>>().join("\n")
}

/// What happened that the user does not see. Unless `in_full`, only what went wrong.
pub(crate) fn backstage(event: &Event, in_full: bool) -> Option<String> {
    let line = match &event.kind {
        EventKind::Agent(Activity::Notice { text }) => return Some(note(text)),
        EventKind::Decided(decided @ Decision::Unread { .. }) => return decision(decided),
        _ if !in_full => return None,
        EventKind::Decided(decided) => decision(decided)?,
        EventKind::Agent(Activity::ToolCall(call)) => {
            format!("call {} {}", call.name, call.input).faint()
        }
        EventKind::Agent(Activity::ToolResult(result)) => {
            text::headline(&result.output, LINE_CHARS).faint()
        }
        EventKind::Agent(Activity::Spent(spend)) => format!("model: {}", spent(spend)).faint(),
        _ => return None,
    };
    Some(indented(&line, 4))
}

pub(super) fn decision(decision: &Decision) -> Option<String> {
    let short = |hash: &str| text::headline(hash, 12);
    let line = match decision {
        Decision::Received { .. } | Decision::OperatorSaid { .. } => return None,
        Decision::Unread { reason, .. } => {
            return Some(note(&format!("the model did not read the message: {reason}")));
        }
        Decision::Commanded { command, refused: Some(why) } => {
            let what = format!("{}: {why}", command_in_words(command));
            return Some(format!("{} {}", "refused".notable(), what.plain()));
        }
        Decision::Commanded { command, refused: None } => command_in_words(command),
        Decision::Started { use_case } => format!("started {use_case}"),
        Decision::Ruled { then, reason, .. } => format!("policy: {then}, {reason}"),
        Decision::Proposed { tool, payload, hash } => {
            format!("proposed {tool} {payload} as {}", short(hash))
        }
        Decision::Confirmed { hash } => format!("confirmed {}", short(hash)),
        Decision::Intended { tool, key, .. } => format!("recorded {tool} under the key {key}"),
        Decision::Acted { effect, .. } => format!("effect: {effect}"),
        Decision::Finished { use_case, outcome, .. } => format!("finished {use_case}: {outcome}"),
        Decision::HandedOver { id, queue, .. } => format!("handed over to {queue} as {id}"),
        Decision::Released { id } => format!("released {id}"),
    };
    Some(line.faint())
}

fn standing(state: &Standing) -> String {
    let use_case =
        state.active_use_case.as_ref().map(|name| format!("{name}, ")).unwrap_or_default();
    format!("{use_case}{}", word(state.phase)).plain()
}
