//! The pass that checks a line's structure and finds its values.
//!
//! It accepts what the JSON grammar does, with one difference: of a string it finds only the end,
//! so a bad escape or a raw control character inside one does not cost the record.

use fearless_simd::{Level, Simd, dispatch};

use super::quotes::Quotes;
use super::{Json, Node};

const MAX_DEPTH: u32 = 128;

/// Room for the nodes of one line at a time.
#[derive(Debug, Default)]
pub(crate) struct Index(Vec<Node>);

impl Index {
    /// The object that `line` starts with, and what follows it. `line` is shorter than 4 GiB.
    pub(crate) fn object<'i, 'l: 'i>(&'i mut self, line: &'l str) -> Option<(Json<'i>, &'l str)> {
        self.0.clear();
        if !line.starts_with('{') {
            return None;
        }
        let end = dispatch!(Level::new(), simd => object(simd, line.as_bytes(), &mut self.0))?;
        Some((Json { line, nodes: &self.0 }, &line[end..]))
    }
}

/// Where the object that ends `line` would have to start, whatever came before it.
pub(crate) fn last_object(line: &str) -> Option<usize> {
    let bytes = line.strip_suffix('}')?.as_bytes();
    let (mut depth, mut in_string) = (1_usize, false);
    for (at, byte) in bytes.iter().enumerate().rev() {
        match byte {
            b'"' if !is_escaped(bytes, at) => in_string = !in_string,
            _ if in_string => {}
            b'}' => depth += 1,
            b'{' if depth == 1 => return Some(at),
            b'{' => depth -= 1,
            _ => {}
        }
    }
    None
}

/// Notes the object that `bytes` starts with, and returns its end.
#[inline(always)]
fn object(simd: impl Simd, bytes: &[u8], nodes: &mut Vec<Node>) -> Option<usize> {
    let mut quotes = Quotes::of(simd, bytes);
    // The place of the innermost open container. Until it is closed, its `end` has its parent's.
    let (mut open, mut depth, mut closer) = (0, 0, b'}');
    let (mut at, mut next, mut node) = (0, b'{', Node::default());
    loop {
        node.start = at as u32;
        let is_container = next == b'{' || next == b'[';
        if is_container {
            depth += 1;
            if depth > MAX_DEPTH {
                return None;
            }
            node.end = open as u32;
            (open, closer) = (nodes.len(), closer_of(next));
            at += 1;
        } else {
            (at, node.has_escapes) =
                if next == b'"' { quotes.string()? } else { (scalar(bytes, at)?, false) };
            node.end = at as u32;
        }
        nodes.push(node);

        (at, next) = token(bytes, at)?;
        let mut is_first = is_container;
        while next == closer {
            let descendants = (nodes.len() - open - 1) as u32;
            let closed = &mut nodes[open];
            open = closed.end as usize;
            (closed.end, closed.descendants) = (at as u32 + 1, descendants);
            depth -= 1;
            if depth == 0 {
                return Some(at + 1);
            }
            (closer, is_first) = (closer_of(bytes[nodes[open].start as usize]), false);
            (at, next) = token(bytes, at + 1)?;
        }
        if !is_first {
            (at, next) = (next == b',').then(|| token(bytes, at + 1))??;
        }

        node = Node::default();
        if closer == b'}' {
            let end;
            (end, node.key_has_escapes) = (next == b'"').then(|| quotes.string())??;
            (node.key, node.key_len) = (at as u32 + 1, (end - at - 2) as u32);
            let (colon, b':') = token(bytes, end)? else { return None };
            (at, next) = token(bytes, colon + 1)?;
        }
    }
}

fn closer_of(opener: u8) -> u8 {
    if opener == b'{' { b'}' } else { b']' }
}

/// The end of the word or number at `at`.
#[inline(always)]
fn scalar(bytes: &[u8], at: usize) -> Option<usize> {
    let word = |word: &[u8]| bytes[at..].starts_with(word).then_some(at + word.len());
    match bytes[at] {
        b't' => word(b"true"),
        b'f' => word(b"false"),
        b'n' => word(b"null"),
        _ => number(bytes, at),
    }
}

/// The first byte from `at` on that is not white space, and where it is.
#[inline(always)]
fn token(bytes: &[u8], mut at: usize) -> Option<(usize, u8)> {
    loop {
        let byte = *bytes.get(at)?;
        if byte > b' ' || !matches!(byte, b' ' | b'\t' | b'\r' | b'\n') {
            return Some((at, byte));
        }
        at += 1;
    }
}

fn is_escaped(bytes: &[u8], at: usize) -> bool {
    bytes[..at].iter().rev().take_while(|&&byte| byte == b'\\').count() % 2 == 1
}

fn number(bytes: &[u8], start: usize) -> Option<usize> {
    let past = |at: usize, any_of: &[u8]| {
        at + usize::from(bytes.get(at).is_some_and(|byte| any_of.contains(byte)))
    };
    let digits = |at: usize| {
        let count = bytes[at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then_some(at + count)
    };
    let first = past(start, b"-");
    let mut at = if bytes.get(first) == Some(&b'0') { first + 1 } else { digits(first)? };
    if bytes.get(at) == Some(&b'.') {
        at = digits(at + 1)?;
    }
    if matches!(bytes.get(at), Some(b'e' | b'E')) {
        at = digits(past(at + 1, b"+-"))?;
    }
    Some(at)
}
