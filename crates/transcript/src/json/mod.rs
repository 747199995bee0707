//! JSON that is indexed rather than decoded.
//!
//! Nearly all of a transcript is tool output that a count never looks at. One pass checks a line's
//! structure and notes where each value lies; a string is decoded only when someone asks for it.

mod escapes;
mod quotes;
mod scan;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use jiff::Timestamp;
use serde_json::Value;

pub(crate) use escapes::unescape;
pub(crate) use scan::{Index, last_object};

/// A value and its key, as ranges of the line. Its descendants follow it.
#[derive(Clone, Copy, Debug, Default)]
struct Node {
    key: u32,
    key_len: u32,
    key_has_escapes: bool,
    start: u32,
    end: u32,
    has_escapes: bool,
    descendants: u32,
}

/// A value, or the lack of one. Asking for what is not there gives nothing, never an error.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Json<'a> {
    line: &'a str,
    /// The value itself, then its descendants. Empty if it is missing.
    nodes: &'a [Node],
}

impl<'a> Json<'a> {
    #[inline(always)]
    pub(crate) fn get(self, name: &str) -> Self {
        // Not `find`, which is not inlined and so compares with a name of unknown length.
        for child in self.children() {
            if child.is_named(name) {
                return child;
            }
        }
        Self::default()
    }

    /// Several fields in one walk.
    #[inline(always)]
    pub(crate) fn pick<const N: usize>(self, names: [&str; N]) -> [Self; N] {
        let mut found = [Self::default(); N];
        for child in self.children() {
            for (slot, name) in found.iter_mut().zip(names) {
                if child.is_named(name) {
                    *slot = child;
                }
            }
        }
        found
    }

    /// The items of an array. Anything else has none.
    pub(crate) fn items(self) -> impl Iterator<Item = Self> + Clone {
        if self.first_byte() == Some(b'[') { self } else { Self::default() }.children()
    }

    /// Present, and not null.
    pub(crate) fn exists(self) -> bool {
        self.first_byte().is_some_and(|byte| byte != b'n')
    }

    pub(crate) fn is_object(self) -> bool {
        self.first_byte() == Some(b'{')
    }

    pub(crate) fn is_true(self) -> bool {
        self.first_byte() == Some(b't')
    }

    #[inline]
    pub(crate) fn is(self, word: &str) -> bool {
        self.str().is_some_and(|text| text == word)
    }

    pub(crate) fn integer(self) -> Option<i64> {
        self.raw().parse().ok()
    }

    /// A number of things: 0 if it is missing or negative.
    pub(crate) fn count(self) -> u64 {
        self.raw().parse::<u32>().map_or_else(|_| self.large_count(), u64::from)
    }

    /// Capped far above any real count, so that no sum of them can overflow.
    #[cold]
    fn large_count(self) -> u64 {
        (self.raw().trim_matches('"').parse::<f64>().unwrap_or(0.0) as u64).min(1 << 40)
    }

    /// A string's content with its escapes still in it.
    pub(crate) fn escaped(self) -> Option<&'a str> {
        self.raw().strip_prefix('"')?.strip_suffix('"')
    }

    #[inline]
    pub(crate) fn str(self) -> Option<Cow<'a, str>> {
        let text = self.escaped()?;
        Some(if self.nodes.first()?.has_escapes { unescape(text) } else { text.into() })
    }

    /// A string, or an empty one.
    pub(crate) fn text(self) -> Cow<'a, str> {
        self.str().unwrap_or_default()
    }

    /// A string that holds something.
    pub(crate) fn string(self) -> Option<String> {
        self.str().filter(|text| !text.is_empty()).map(Cow::into_owned)
    }

    pub(crate) fn time(self) -> Option<Timestamp> {
        self.str()?.parse().ok()
    }

    /// The strings of content that is either one string or a list of blocks with a `text`.
    pub(crate) fn texts(self) -> impl Iterator<Item = Self> {
        let blocks = self.items().map(|block| block.get("text"));
        [self].into_iter().chain(blocks).filter(|text| text.escaped().is_some())
    }

    /// All of [`Self::texts`], a line apart.
    pub(crate) fn joined(self) -> String {
        self.texts().map(Self::text).collect::<Vec<_>>().join("\n")
    }

    /// The start of the first of [`Self::texts`], where tools put their status.
    pub(crate) fn opening(self) -> Cow<'a, str> {
        let escaped = self.texts().next().and_then(Self::escaped).unwrap_or_default();
        unescape(&escaped[..escaped.floor_char_boundary(1024)])
    }

    pub(crate) fn value(self) -> Value {
        match self.first_byte() {
            Some(b'{') => self.children().map(|child| (child.key(), child.value())).collect(),
            Some(b'[') => self.children().map(Self::value).collect(),
            Some(b'"') => self.text().into(),
            _ => self.raw().parse().unwrap_or_default(),
        }
    }

    #[inline(always)]
    fn children(self) -> impl Iterator<Item = Self> + Clone {
        let mut rest = self.nodes.get(1..).unwrap_or_default();
        std::iter::from_fn(move || {
            let nodes;
            (nodes, rest) = rest.split_at_checked(1 + rest.first()?.descendants as usize)?;
            Some(Self { line: self.line, nodes })
        })
    }

    #[inline(always)]
    fn is_named(self, name: &str) -> bool {
        let Some(node) = self.nodes.first() else { return false };
        if node.key_has_escapes {
            return self.key() == name;
        }
        node.key_len as usize == name.len()
            && self.line.as_bytes()[node.key as usize..].starts_with(name.as_bytes())
    }

    #[cold]
    fn key(self) -> Cow<'a, str> {
        let key = |node: &Node| &self.line[node.key as usize..][..node.key_len as usize];
        unescape(self.nodes.first().map_or("", key))
    }

    fn raw(self) -> &'a str {
        self.nodes.first().map_or("", |node| &self.line[node.start as usize..node.end as usize])
    }

    fn first_byte(self) -> Option<u8> {
        self.line.as_bytes().get(self.nodes.first()?.start as usize).copied()
    }
}
