//! Pairs a turn as our hook saw it with the same turn in the CLI's transcript.

use std::cmp::Reverse;

use jiff::SignedDuration;
use tackroom_core::Activity;
use tackroom_hook::{Payload, Turn};
use tackroom_transcript::{self as transcript, Kind, Transcript};

/// How far apart a prompt's two times can be, where only its words say that it is the same.
const AT_MOST: SignedDuration = SignedDuration::from_mins(5);

/// The capture that was made at a recorded prompt, if any.
pub(crate) fn capture_of(recorded: &transcript::Turn, captures: Vec<Turn>) -> Option<Turn> {
    let ranked = captures.into_iter().filter_map(|turn| Some((likeness(&turn, recorded)?, turn)));
    ranked.max_by_key(|(likeness, _)| *likeness).map(|(_, turn)| turn)
}

/// The prompt of the turn that is ending, and what the agent has done since.
pub(super) fn conduct(payload: &Payload, turn: &Turn) -> Result<(String, Vec<Activity>), String> {
    let file = payload.transcript_path.as_ref().ok_or("The agent keeps no transcript.")?;
    let transcript = Transcript::read(file).map_err(|mistake| mistake.to_string())?;
    let ranked = transcript.turns.iter().filter_map(|it| Some((likeness(turn, it)?, it)));
    let (_, recorded) = (ranked.max_by_key(|(likeness, _)| *likeness))
        .ok_or("The agent's transcript does not have this turn.")?;
    let entries = transcript.entries.iter().filter(|entry| entry.line >= recorded.line);
    Ok((recorded.text.clone(), entries.filter_map(|entry| entry.activity().cloned()).collect()))
}

/// `None` unless they can be the same turn. Words typed while an agent works may share the id of
/// the prompt before them, and old versions of the CLIs give no id at all.
fn likeness(turn: &Turn, recorded: &transcript::Turn) -> Option<impl Ord + Copy + use<>> {
    let apart = recorded.at.map(|at| at.duration_since(turn.at).abs());
    let same_words = turn.began_with(&recorded.text);
    let is_same = match turn.id.as_ref().zip(recorded.id.as_ref()) {
        Some((one, other)) if recorded.kind != Kind::Queued => one == other,
        _ => same_words && apart.is_none_or(|apart| apart < AT_MOST),
    };
    is_same.then_some((same_words, Reverse(apart)))
}
