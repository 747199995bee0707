//! Conversations: ranked, one by one, and as the turns that people typed.

use tackroom_core::{RunId, text};
use tackroom_project::transcripts::Outline;
use tackroom_transcript::{Agent, Conversation, Exchange, Kind, Ranked, Transcript, Turn};

use super::{Places, amount, when};
use crate::view::narrator;
use crate::view::paint::{Paint, duration, excerpt, indented};
use crate::view::table::table;

const EXCERPT_LINES: usize = 9;
const TITLE_CHARS: usize = 50;

/// With `by_file`, each conversation's file is given, and not its id.
pub(crate) fn list(ranked: &[Ranked<'_>], of: usize, by_file: Option<Places<'_>>) -> String {
    if ranked.is_empty() {
        return "No conversation fits.".to_owned();
    }
    let row = |Ranked { conversation: it, corrections, .. }: &Ranked<'_>| {
        let project = it.cwd.as_deref().and_then(|cwd| cwd.file_name()).unwrap_or_default();
        let title = text::headline(&it.title, TITLE_CHARS).plain();
        let file = by_file.map(|places| format!("\n{}", places.file(&it.file).faint()));
        [
            short_id(it).plain(),
            when(it.started),
            text::headline(&project.to_string_lossy(), 20).plain(),
            it.tally.spending.bill.to_string(),
            duration(it.tally.worked_ms as f64 / 1000.0),
            it.tally.human_turns.to_string(),
            it.tally.failures.to_string(),
            it.tally.interrupts.to_string(),
            corrections.to_string(),
            title + &file.unwrap_or_default(),
        ]
    };
    let header = [
        "ID",
        "STARTED",
        "PROJECT",
        "COST",
        "TIME",
        "TURNS",
        "FAILED",
        "STOPPED",
        "CORRECTED",
        "TITLE",
    ];
    let name = if by_file.is_some() { "FILE" } else { "ID" };
    let footer = format!("{} of {of}. To read one: tackroom runs show {name}", ranked.len());
    format!(
        "{}\n\n{}",
        table([header.map(Paint::faint)].into_iter().chain(ranked.iter().map(row))),
        footer.faint()
    )
}

/// codex's ids begin with the time, so it takes more of one to tell it from the next.
fn short_id(conversation: &Conversation) -> String {
    conversation.id.chars().take(if conversation.agent == Agent::Codex { 13 } else { 8 }).collect()
}

pub(crate) fn turns(turns: &[&Turn], places: Places<'_>) -> String {
    let shown = turns.iter().map(|turn| {
        format!(
            "{} {}\n{}",
            places.line(&turn.file, turn.line).strong(),
            circumstances(turn),
            indented(&turn.text.plain(), 2)
        )
    });
    shown.collect::<Vec<_>>().join("\n\n")
}

pub(super) fn circumstances(turn: &Turn) -> String {
    let kind = (turn.kind != Kind::Prompt).then(|| turn.kind.name().to_owned());
    let interrupt = turn.after_interrupt.then(|| "after an interrupt".to_owned());
    [when(turn.at)].into_iter().chain(kind).chain(interrupt).collect::<Vec<_>>().join(", ").faint()
}

pub(crate) fn outline(Outline { conversation: it, commit, turns }: &Outline) -> String {
    let (tally, spending) = (&it.tally, &it.tally.spending);
    let count = |number: u64, noun| text::count(number as usize, noun);
    let place =
        [it.cwd.as_ref().map(|cwd| cwd.display().to_string()), it.branch.clone(), commit.clone()];
    let subagents = it.subagents.first().and_then(|file| file.parent()).map(|folder| {
        format!(
            "{} in {}, not counted here",
            text::count(it.subagents.len(), "file"),
            folder.display()
        )
    });
    let facts = [
        ("session", Some(it.id.clone())),
        (
            "agent",
            Some(format!("{} {}", it.agent.name(), it.version.as_deref().unwrap_or_default())),
        ),
        ("where", place.into_iter().flatten().reduce(|all, next| format!("{all}, {next}"))),
        (
            "when",
            Some(format!(
                "{} to {}, {} of work",
                when(it.started),
                when(it.ended),
                duration(tally.worked_ms as f64 / 1000.0)
            )),
        ),
        (
            "did",
            Some(format!(
                "{}, {}, {}, {}",
                count(tally.human_turns, "turn"),
                count(tally.tool_calls, "tool call"),
                count(tally.failures, "failure"),
                count(tally.interrupts, "interrupt")
            )),
        ),
        (
            "used",
            Some(format!(
                "{} tokens in {}; at list prices, {}",
                amount(spending.tokens()),
                count(spending.requests, "request"),
                spending.bill
            )),
        ),
        ("subagents", subagents),
    ];
    let facts = facts.into_iter().filter_map(|(name, value)| Some([name.faint(), value?.plain()]));
    let more = "`--trace` shows every message and tool call.".faint();
    [table(facts)]
        .into_iter()
        .chain(turns.iter().map(exchange))
        .chain([more])
        .collect::<Vec<_>>()
        .join("\n\n")
}

fn exchange(exchange: &Exchange) -> String {
    let Exchange { turn, tool_calls, failed_calls, seconds, cost, answer } = exchange;
    let mut lines = vec![
        format!("{} {}", format!("line {}", turn.line).strong(), circumstances(turn)),
        indented(&excerpt(&turn.text, EXCERPT_LINES), 2),
    ];
    if *tool_calls > 0 || answer.is_some() {
        let failed =
            if *failed_calls > 0 { format!(", {failed_calls} failed") } else { String::new() };
        let calls = text::count(*tool_calls, "tool call");
        lines.push(format!("  → {calls}{failed}, {}, {cost}", duration(*seconds)).faint());
    }
    lines.extend(answer.as_ref().map(|answer| indented(&excerpt(answer.trim(), EXCERPT_LINES), 4)));
    lines.join("\n")
}

pub(crate) fn trace(transcript: &Transcript) -> String {
    narrator::in_full(
        &RunId::new(&transcript.id),
        transcript.entries.iter().map(|entry| &entry.event),
    )
}
