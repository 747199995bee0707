//! The pass that checks a line's structure and finds its values.
//!
//! It accepts what the JSON grammar does, with one difference: of a string it finds only the end,
//! so a bad escape or a raw control character inside one does not cost the record.

use super::{Json, Node};

const MAX_DEPTH: u32 = 128;
/// Keys and ids end within this many words, before a vectorised search would have got going.
const SHORT_STRING_WORDS: usize = 6;
const BLOCK: usize = 32;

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
        let end = value(line.as_bytes(), 0, Node::default(), &mut self.0, 0)?;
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

/// Notes the value at `at` under the key in `node`. Like the functions below, it returns its end.
#[inline(always)]
fn value(bytes: &[u8], at: usize, node: Node, nodes: &mut Vec<Node>, depth: u32) -> Option<usize> {
    let word = |word: &[u8]| bytes[at..].starts_with(word).then_some(at + word.len());
    let end = match *bytes.get(at)? {
        b'"' => string(bytes, at + 1)?.0,
        b'{' | b'[' => return container(bytes, at, node, nodes, depth + 1),
        b't' => word(b"true")?,
        b'f' => word(b"false")?,
        b'n' => word(b"null")?,
        _ => number(bytes, at)?,
    };
    nodes.push(Node { start: at as u32, end: end as u32, ..node });
    Some(end)
}

fn container(
    bytes: &[u8],
    start: usize,
    node: Node,
    nodes: &mut Vec<Node>,
    depth: u32,
) -> Option<usize> {
    if depth > MAX_DEPTH {
        return None;
    }
    let own = nodes.len();
    nodes.push(node);
    let is_object = bytes[start] == b'{';
    let closer = if is_object { b'}' } else { b']' };
    let (mut at, mut next) = token(bytes, start + 1)?;
    while next != closer {
        if nodes.len() > own + 1 {
            (at, next) = (next == b',').then(|| token(bytes, at + 1))??;
        }
        let mut child = Node::default();
        if is_object {
            let (end, key_has_escapes) = (next == b'"').then(|| key(bytes, at + 1))??;
            let (key, key_len) = (at as u32 + 1, (end - at - 2) as u32);
            child = Node { key, key_len, key_has_escapes, ..child };
            let (colon, b':') = token(bytes, end)? else { return None };
            at = token(bytes, colon + 1)?.0;
        }
        (at, next) = token(bytes, value(bytes, at, child, nodes, depth)?)?;
    }
    let descendants = (nodes.len() - own - 1) as u32;
    nodes[own] = Node { start: start as u32, end: at as u32 + 1, descendants, ..node };
    Some(at + 1)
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

/// The end of a key, and whether it has escapes.
#[inline(always)]
fn key(bytes: &[u8], start: usize) -> Option<(usize, bool)> {
    let (end, is_plain) = string(bytes, start)?;
    Some((end, !is_plain && bytes[start..end].contains(&b'\\')))
}

/// The end of the string whose content begins at `at`, and whether it is known to have no escapes.
#[inline(always)]
fn string(bytes: &[u8], mut at: usize) -> Option<(usize, bool)> {
    for _ in 0..SHORT_STRING_WORDS {
        let Some(word) = bytes.get(at..at + 8) else { break };
        let word = u64::from_le_bytes(word.try_into().ok()?);
        let (quotes, backslashes) = (marks(word, b'"'), marks(word, b'\\'));
        if backslashes != 0 && backslashes.trailing_zeros() < quotes.trailing_zeros() {
            break;
        }
        if quotes != 0 {
            return Some((at + quotes.trailing_zeros() as usize / 8 + 1, true));
        }
        at += 8;
    }
    Some((long_string(bytes, at)?, false))
}

fn long_string(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += memchr::memchr(b'"', bytes.get(at..)?)?;
        if !is_escaped(bytes, at) {
            return Some(at + 1);
        }
        at += 1;
        // Where there is one escaped quote there are many, and a search would stop at each.
        while bytes[at - 2..].first_chunk().is_some_and(|block| !may_end(block)) {
            at += BLOCK;
        }
    }
}

/// Whether there is a quote after the first two bytes, other than one behind a lone backslash.
/// It has no branch, so that it is compiled to vector instructions.
#[inline(always)]
fn may_end(block: &[u8; 2 + BLOCK]) -> bool {
    (0..BLOCK).fold(false, |any, at| {
        any | ((block[at + 2] == b'"') & ((block[at + 1] != b'\\') | (block[at] == b'\\')))
    })
}

/// Its lowest set bit lies in the first byte of `word` that equals `byte`.
#[inline(always)]
fn marks(word: u64, byte: u8) -> u64 {
    const ONES: u64 = u64::MAX / 0xff;
    let zeroed = word ^ (ONES * u64::from(byte));
    zeroed.wrapping_sub(ONES) & !zeroed & (ONES << 7)
}

#[inline(always)]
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
