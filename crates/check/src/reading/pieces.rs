//! Lines too long for one page, which a tool shows piece by piece under their number.

use std::collections::HashMap;

use super::shown::{Passage, readings};

/// No tool cuts a shorter line.
const LEAST_BYTES: usize = 256;

/// The numbered parts of lines that were shown, in order.
pub(super) struct Pieces<'a>(HashMap<usize, Vec<&'a str>>);

impl<'a> Pieces<'a> {
    pub(super) fn of(passages: &[Passage<'a>]) -> Self {
        let mut pieces = HashMap::<_, Vec<_>>::new();
        for passage in passages {
            // A piece fills its page, or else begins it.
            let Some(line) = passage.text.lines().next() else { continue };
            let numbered = readings(line).find_map(|(text, number)| Some((number?, text)));
            if let Some((number, text)) = numbered.filter(|it| !passage.written.contains(it.1)) {
                pieces.entry(number).or_default().push(text);
            }
        }
        Self(pieces)
    }

    /// Whether they spell the line from its start to its end. They may overlap.
    pub(super) fn spell(&self, number: usize, line: &str) -> bool {
        let pieces = self.0.get(&number).filter(|_| line.len() >= LEAST_BYTES);
        let seen = pieces.into_iter().flatten().fold(0, |seen, piece| {
            let next = line.len() - line[seen..].trim_start().len();
            let within_reach = &line[..line.floor_char_boundary(next + piece.len())];
            within_reach.rfind(piece).map_or(seen, |at| seen.max(at + piece.len()))
        });
        seen == line.len()
    }
}
