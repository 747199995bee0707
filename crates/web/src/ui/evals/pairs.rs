//! The lines of two traces, each facing its counterpart.

use std::ops::Range;

use maud::{Markup, html};
use tackroom_core::text;
use tackroom_eval::align::{Alignment, Beat, Pair, Role};

use super::figures::count;
use super::{Medium, facing};
use crate::ui::{Text, diff, parts};

const ALIKE_BYTES: usize = 8000;
const TITLE_CHARS: usize = 300;
/// From this many lines in a row that only one run has, all but the first start folded.
const STRETCH: usize = 4;
const SIDES: [&str; 2] = ["left", "right"];

/// The pairs in `range`, for an element of class `facing`.
pub(super) fn pairs(alignment: &Alignment<'_>, range: Range<usize>, medium: Medium) -> Markup {
    let numbered = Vec::from_iter(range.clone().zip(&alignment.0[range]));
    // A file has many such lists, and no link to their lines.
    let id = |index| (medium == Medium::Site).then(|| format!("pair-{index}"));
    html! {
        @for stretch in numbered.chunk_by(|a, b| a.1.only_side() == b.1.only_side()) {
            @let (index, first) = stretch[0];
            @let side = first.only_side();
            @let end = side.and_then(|side| alignment.end_from(1 - side, index));
            @let gap = end.map_or("nothing here".to_owned(), |end| format!("did nothing more, and ended: {}", end.title));
            @let rest = html! { @for &(index, pair) in &stretch[1..] { (row(pair, id(index), "")) } };
            (row(first, id(index), &gap))
            @if let Some(side) = side.filter(|_| stretch.len() >= STRETCH) {
                details.stretch {
                    summary.gap data-row { (count(stretch.len() - 1, "more line")) " on the " (SIDES[side]) " only" }
                    (rest)
                }
            } @else { (rest) }
        }
    }
}

/// For a file: the first few differences between a passing run and a failing one.
pub(super) fn excerpt(alignment: &Alignment<'_>, most: usize) -> Markup {
    let all = alignment.0.len();
    let from = alignment.first_differences().first().map_or(all, |(_, it)| it.saturating_sub(1));
    let end = all.min(from + most);
    html! {
        .card.facing {
            .pair.heads { .left { "Passing" } .right { "Failing" } }
            (pairs(alignment, from..end, Medium::File))
            @if end < all { .gap { (count(all - end, "more line")) " not shown" } }
        }
    }
}

/// `gap` stands on a side that has no beat.
fn row(pair: &Pair<'_>, id: Option<String>, gap: &str) -> Markup {
    if let ([Some(beat), _], None) = (pair.0, pair.difference()) {
        return alike(beat, id);
    }
    let part = |part: fn(&Beat) -> &str| pair.0.map(|beat| beat.map_or("", part));
    let titles = part(|beat| &beat.title).map(|title| text::headline(title, TITLE_CHARS));
    let heads = pair.0.map(|beat| beat.map(|beat| (&beat.title, beat.verdict)));
    let marked = facing::words(&titles[0], &titles[1]);
    // A title that does not fit its line, such as a script, is compared like any other text.
    let whole = part(|beat| &beat.title);
    let long = if whole == titles.each_ref().map(String::as_str) { ["", ""] } else { whole };
    // A diff of two patches could not be read, so each is shown as it is.
    let are_patches = pair.0.iter().flatten().any(|beat| beat.role == Role::Changes);
    let (text, none) = (part(|beat| &beat.text), ["", ""]);
    let (patches, text) = if are_patches { (Some(text), none) } else { (None, text) };
    let texts = [("", long), ("", text), ("gave back", part(|beat| &beat.result))];
    html! {
        .pair id=[id] data-row tabindex="-1" {
            @for ((side, beat), title) in SIDES.into_iter().zip(pair.0).zip(marked) {
                .head.(side).absent[beat.is_none()].same[heads[0] == heads[1]] {
                    @if let Some(beat) = beat { (head(beat, title)) } @else { (gap) }
                }
            }
            @for (side, patch) in SIDES.into_iter().zip(patches.into_iter().flatten()) {
                .patches.stack.tight.(side) { (diff::patch(patch)) }
            }
            @for (name, [left, right]) in texts.into_iter().filter(|(_, sides)| *sides != none) {
                @if !name.is_empty() {
                    .part.left.absent[left.is_empty()] { (name) }
                    .part.right.same[!left.is_empty()].absent[right.is_empty()] { (name) }
                }
                (facing::texts(left, right))
            }
        }
    }
}

fn alike(beat: &Beat, id: Option<String>) -> Markup {
    let gist = if beat.title.is_empty() { &beat.text } else { &beat.title };
    let line = head(beat, html! { (Text(text::headline(gist, TITLE_CHARS))) });
    let long_title = if beat.title.contains('\n') { beat.title.as_str() } else { "" };
    let texts = Vec::from_iter(
        [long_title, &beat.text, &beat.result].into_iter().filter(|it| !it.is_empty()),
    );
    html! {
        @if texts.is_empty() { .alike id=[id] { .line { (line) } } } @else {
            details.alike id=[id] {
                summary.line { (line) }
                @for text in texts { (parts::block(&text::clip(text, ALIKE_BYTES))) }
            }
        }
    }
}

fn head(beat: &Beat, title: Markup) -> Markup {
    let role = match beat.role {
        Role::Step => "step",
        Role::Retry => "retry",
        Role::Model => "agent",
        Role::Instructions => "instructions",
        Role::Prompt => "prompt",
        Role::Thought => "reasoning",
        Role::Message => "message",
        Role::Call => "tool",
        Role::Answer => "answer",
        Role::Decision => "decision",
        Role::Check => "check",
        Role::Changes => "changes",
        Role::End => "end",
    };
    html! {
        span.role { (role) }
        span.gist.mono[beat.role == Role::Call] { (title) }
        @if let Some(verdict) = beat.verdict { (parts::status(verdict)) }
    }
}
