//! Joins the code of one version of a Rust file with the inline tests of another.

use std::cmp::Reverse;
use std::ops::Range;

use super::{Item, items, parse};
use crate::syntax::Node;

/// A file's or an inline module's own test items.
struct Level {
    /// The names of the modules that lead to it.
    path: Vec<String>,
    /// Where another item can be put.
    end: usize,
    tests: Vec<Range<usize>>,
}

/// `code` with the inline tests of `tests` for its own, and whether each of them found its module.
pub(crate) fn splice(code: &str, tests: &str) -> (String, bool) {
    let (own, wanted) = (levels(code), levels(tests));
    let mut edits: Vec<(Range<usize>, String)> = Vec::new();
    for level in &own {
        let twins = wanted.iter().filter(|twin| twin.path == level.path);
        let mut absent: Vec<_> =
            twins.flat_map(|twin| &twin.tests).map(|bytes| &tests[bytes.clone()]).collect();
        // What is the same stays in its place, so that the same tests give the same file.
        for bytes in &level.tests {
            match absent.iter().position(|test| *test == &code[bytes.clone()]) {
                Some(same) => drop(absent.remove(same)),
                None => edits.push((bytes.clone(), String::new())),
            }
        }
        let added = absent.iter().map(|test| format!("\n{test}\n")).collect();
        edits.push((level.end..level.end, added));
    }
    edits.sort_by_key(|(bytes, _)| Reverse(bytes.start));
    let mut spliced = code.to_owned();
    edits.into_iter().for_each(|(bytes, text)| spliced.replace_range(bytes, &text));
    let placed = |level: &Level| own.iter().any(|home| home.path == level.path);
    (spliced, wanted.iter().all(|level| level.tests.is_empty() || placed(level)))
}

/// All that is not a test, without layout or comments.
pub(crate) fn code(source: &str) -> Node {
    parse(&splice(source, "").0)
}

/// The test items, without layout or comments.
pub(crate) fn inline_tests(source: &str) -> Vec<Node> {
    let tests = levels(source).into_iter().flat_map(|level| level.tests);
    tests.map(|bytes| parse(&source[bytes])).collect()
}

fn levels(source: &str) -> Vec<Level> {
    let mut levels = Vec::new();
    collect(source, &parse(source), Vec::new(), source.len(), &mut levels);
    levels
}

fn collect(source: &str, body: &Node, path: Vec<String>, end: usize, levels: &mut Vec<Level>) {
    let mut tests = Vec::new();
    for item in items(body) {
        if item.is_test_only() {
            tests.push(extent(source, &item));
        } else if let Some((name, Some(inner))) = item.module() {
            let brace = inner.children.last().map_or(inner.bytes.end, |brace| brace.bytes.start);
            collect(source, inner, [path.clone(), vec![name]].concat(), brace, levels);
        }
    }
    levels.push(Level { path, end, tests });
}

/// With its doc comment, which would not compile if it were left behind, and a macro's semicolon.
fn extent(source: &str, item: &Item<'_>) -> Range<usize> {
    let mut start = item.attributes.first().unwrap_or(item.node).bytes.start;
    loop {
        let above = source[..start].trim_end();
        let line = above.rfind('\n').map_or(0, |newline| newline + 1);
        if !above[line..].trim_start().starts_with("///") {
            let end = item.node.bytes.end;
            return start..end + usize::from(source[end..].starts_with(';'));
        }
        start = line;
    }
}
