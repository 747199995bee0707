//! What an attempt does next, decided from the recorded conversation alone.

use tackroom_core::{REDACTED, Reply, text};
use tackroom_model::{Call, Format, Message};

use super::conversation::{Conversation, Turn};
use super::tools::{self, NOT_REPEATED};
use crate::Request;

/// How many outputs that do not fit the schema end an attempt.
const MAX_MISFITS: usize = 3;

pub(super) enum Next {
    Ask,
    /// One of `among` calls in the last reply.
    Call {
        call: Call,
        among: usize,
    },
    End(Reply),
}

/// What to say first, unless this attempt said it before it was interrupted.
pub(super) fn prompt(conversation: &Conversation, request: &Request<'_>) -> Option<String> {
    // The conversation itself shows where the work stopped, so the model needs no word of it.
    let prompt = |remembers| Request { interrupted: false, ..*request }.prompt(remembers);
    let Some(stored) = conversation.opening_prompt() else { return Some(prompt(false)) };
    let said = |remembers| is_record_of(stored, &prompt(remembers));
    let goes_on = request.interrupted && (request.feedback.is_none() || said(true) || said(false));
    (!goes_on).then(|| prompt(true))
}

fn is_record_of(stored: &str, original: &str) -> bool {
    let mut rest = Some(original);
    for piece in stored.split(REDACTED) {
        rest = rest.and_then(|rest| Some(rest.split_once(piece)?.1));
    }
    stored == original || (stored.contains(REDACTED) && rest.is_some())
}

pub(super) fn next(conversation: &Conversation, format: Option<&Format>, max_turns: u32) -> Next {
    if let Some((call, among)) = conversation.unanswered() {
        return Next::Call { call: call.clone(), among };
    }
    let turns = conversation.turns();
    let Some(last) = turns.last() else { return Next::Ask };
    let end = |output, failure| Next::End(Reply { text: last.said.text.clone(), output, failure });
    if let Some(Message::Assistant(said)) = conversation.messages().last() {
        return end(format.and_then(|format| format.read(&said.text)), None);
    }
    if let Some((call, _)) = last.answered().find(|(call, result)| is_finish(call) && result.ok) {
        return end(format.and_then(|format| format.accept(&call.input).ok()), None);
    }
    match stuck(&turns, max_turns) {
        Some(failure) => end(None, Some(failure)),
        None => Next::Ask,
    }
}

fn is_finish(call: &Call) -> bool {
    call.name == Format::TOOL
}

/// Why asking again would be a waste, if it would.
fn stuck(turns: &[Turn<'_>], max_turns: u32) -> Option<String> {
    let answered = turns.iter().flat_map(|turn| turn.answered());
    let misfits: Vec<_> = answered.filter(|(call, _)| is_finish(call)).collect();
    if let Some((_, last)) = misfits.last().filter(|_| misfits.len() >= MAX_MISFITS) {
        return Some(format!("{MAX_MISFITS} outputs were refused; the last time: {}", last.output));
    }
    repeated_failure(turns).or_else(|| {
        let calls = text::count(turns.len(), "model call");
        (turns.len() >= max_turns as usize)
            .then(|| format!("it had not finished after {calls}, its `max_turns`"))
    })
}

/// A call in the last turn that the model had already seen fail, with no change of files since.
fn repeated_failure(turns: &[Turn<'_>]) -> Option<String> {
    let (last, earlier) = turns.split_last()?;
    let mut seen_failing: Vec<&Call> = Vec::new();
    let earlier = earlier.iter().flat_map(|turn| turn.answered()).map(|pair| (pair, false));
    for ((call, result), is_last) in earlier.chain(last.answered().map(|pair| (pair, true))) {
        let failed = !result.ok && result.output != NOT_REPEATED;
        let same = |other: &&Call| other.name == call.name && other.input == call.input;
        if failed && is_last && seen_failing.iter().any(same) {
            let result = text::headline(&result.output, 200);
            return Some(format!(
                "it repeated a call to `{}` that had failed: {result}",
                call.name
            ));
        }
        if tools::may_have_changed_files(call, result) {
            seen_failing.clear();
        }
        if failed && !is_last {
            seen_failing.push(call);
        }
    }
    None
}
