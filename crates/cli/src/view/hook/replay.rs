//! The decisions that a changed hook flips.

use std::collections::BTreeMap;

use tackroom_core::text;
use tackroom_project::hook::{Flip, Replay};

use crate::view::Paint;
use crate::view::paint::indented;

const SHOWN_CHARS: usize = 100;

/// At most `most` of each kind of flip.
pub(crate) fn flips(replay: &Replay, most: usize) -> String {
    let mut kinds = BTreeMap::<_, Vec<_>>::new();
    for flip in &replay.flips {
        kinds.entry((flip.before.name(), flip.after.name())).or_default().push(flip);
    }
    let kinds = kinds.iter().map(|((before, after), flips)| {
        let rest = flips.len().saturating_sub(most);
        let rest = (rest > 0)
            .then(|| format!("and {rest} more; `--limit` or `--json` shows them").faint());
        let listed = Vec::from_iter(flips.iter().take(most).map(|it| flip(it)).chain(rest));
        let title = format!("{before} → {after}").notable();
        format!("{title}: {}\n{}\n\n", flips.len(), indented(&listed.join("\n"), 2))
    });
    format!("{}{}", String::from_iter(kinds), replayed(replay))
}

fn flip(flip: &Flip) -> String {
    let what = flip.tool.as_deref().unwrap_or("prompt");
    let words = if flip.after.text().is_empty() { &flip.before } else { &flip.after };
    let words = text::headline(&words.text().replace('\n', " "), SHOWN_CHARS);
    let place = format!("{}:{}", flip.file.display(), flip.line);
    let subject = text::headline(&flip.subject, SHOWN_CHARS);
    let lines = [(!words.is_empty()).then(|| words.plain()), Some(place.faint())];
    let lines = Vec::from_iter(lines.into_iter().flatten()).join("\n");
    format!("{} {}\n{}", what.strong(), subject.plain(), indented(&lines, 2))
}

pub(crate) fn replayed(replay: &Replay) -> String {
    let more = [(replay.reworded, "reworded"), (replay.failed, "could not be decided")];
    let more = more.iter().filter(|(count, _)| *count > 0);
    format!(
        "{} and {}: {} flipped{}.",
        text::count(replay.prompts, "prompt"),
        text::count(replay.tool_calls, "tool call"),
        replay.flips.len(),
        String::from_iter(more.map(|(count, what)| format!(", {count} {what}")))
    )
}
