//! Two texts facing each other, with the words that differ marked.

use std::time::Duration;

use maud::{Markup, html};
use similar::{ChangeTag, DiffTag, TextDiff};
use tackroom_core::text;

use super::figures::count;
use crate::ui::Text;

const CONTEXT: usize = 2;
const MOST_LINES: usize = 200;
const LINE_BYTES: usize = 4000;
const PATIENCE: Duration = Duration::from_millis(100);
/// Below this likeness, marks on single words would only be noise.
const ALIKE: f32 = 0.5;

/// Rows of two cells each, for a grid. Lines far from any change are only counted.
pub(super) fn texts(left: &str, right: &str) -> Markup {
    let [left, right] = [left, right].map(|text| Vec::from_iter(text.lines()));
    let diff = TextDiff::configure().timeout(PATIENCE).diff_slices(&left, &right);
    let mut rows = Vec::new();
    for (tag, old, new) in diff.ops().iter().map(|change| change.as_tag_tuple()) {
        let (old, new) = (&left[old], &right[new]);
        let facing =
            |index: usize| Line::Facing([old.get(index).copied(), new.get(index).copied()]);
        if tag == DiffTag::Equal && old.len() > 2 * CONTEXT + 1 {
            rows.extend((0..CONTEXT).map(facing));
            rows.push(Line::Alike(old.len() - 2 * CONTEXT));
            rows.extend((old.len() - CONTEXT..old.len()).map(facing));
        } else {
            rows.extend((0..old.len().max(new.len())).map(facing));
        }
    }
    html! {
        @for row in rows.iter().take(MOST_LINES) {
            @match *row {
                Line::Alike(lines) => .gap { (count(lines, "line")) " alike" },
                Line::Facing(sides) => (facing(sides)),
            }
        }
        @if rows.len() > MOST_LINES { .gap { (count(rows.len() - MOST_LINES, "more line")) " not shown" } }
    }
}

#[derive(Clone, Copy)]
enum Line<'a> {
    Alike(usize),
    Facing([Option<&'a str>; 2]),
}

fn facing(sides: [Option<&str>; 2]) -> Markup {
    let is_same = sides[0] == sides[1];
    let lines = sides.map(|line| text::clip(line.unwrap_or_default(), LINE_BYTES));
    let [left, right] = words(&lines[0], &lines[1]);
    html! {
        code.left.same[is_same].absent[sides[0].is_none()] { (left) }
        code.right.same[is_same].absent[sides[1].is_none()] { (right) }
    }
}

/// Each of two lines, with the words marked that the other lacks.
pub(super) fn words(left: &str, right: &str) -> [Markup; 2] {
    let diff = TextDiff::configure().timeout(PATIENCE).diff_words(left, right);
    let is_alike = diff.ratio() >= ALIKE;
    [ChangeTag::Delete, ChangeTag::Insert].map(|own| {
        let words =
            diff.iter_all_changes().filter(|it| [own, ChangeTag::Equal].contains(&it.tag()));
        let mut words = Vec::from_iter(words.map(|it| (is_alike && it.tag() == own, it.value())));
        // The space between two marked words is marked too.
        for index in 1..words.len().saturating_sub(1) {
            words[index].0 |=
                words[index].1.trim().is_empty() && words[index - 1].0 && words[index + 1].0;
        }
        html! {
            @for run in words.chunk_by(|a, b| a.0 == b.0) {
                @let words = Text(String::from_iter(run.iter().map(|(_, word)| *word)));
                @if run[0].0 { mark { (words) } } @else { (words) }
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_words_that_differ_are_marked_and_markup_stays_text() {
        let [left, right] = words("always run <b>", "never run <b>").map(Markup::into_string);
        assert_eq!(
            [left, right],
            ["<mark>always</mark> run &lt;b&gt;", "<mark>never</mark> run &lt;b&gt;"]
        );
    }
}
