//! Keeps output of any length in bounded memory.

use tackroom_core::text;

/// A stream: whole while it is short, and then its two ends.
#[derive(Debug)]
pub(super) struct Ends {
    bytes: Vec<u8>,
    omitted: u64,
    /// The most that is kept whole.
    whole: usize,
    /// How much of a longer stream is kept.
    kept: usize,
}

impl Ends {
    /// For a person or a model to read. It leaves room for the note of what is missing.
    pub(super) fn log() -> Self {
        Self::new(32 << 10, (32 << 10) - 64)
    }

    /// For a program to parse, which only works while it is whole.
    pub(super) fn data() -> Self {
        Self::new(16 << 20, 256 << 10)
    }

    fn new(whole: usize, kept: usize) -> Self {
        Self { bytes: Vec::new(), omitted: 0, whole, kept }
    }

    pub(super) fn push(&mut self, chunk: &[u8]) {
        self.bytes.extend_from_slice(chunk);
        // Slack after the first cut, so that the tail is not moved for every chunk.
        let limit = if self.is_cut() { 2 * self.kept } else { self.whole };
        if self.bytes.len() > limit {
            self.cut();
            self.bytes.shrink_to(4 * self.kept);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    pub(super) fn is_cut(&self) -> bool {
        self.omitted > 0
    }

    pub(super) fn into_text(mut self) -> String {
        if !self.is_cut() {
            return String::from_utf8(self.bytes)
                .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
        }
        self.cut();
        let (head, tail) = self.bytes.split_at(self.kept / 3);
        text::joined(&String::from_utf8_lossy(head), self.omitted, &String::from_utf8_lossy(tail))
    }

    fn cut(&mut self) {
        let (head, excess) = (self.kept / 3, self.bytes.len() - self.kept);
        self.bytes.drain(head..head + excess);
        self.omitted += excess as u64;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_split_into_chunks_gives_what_clipping_the_whole_would() {
        for lines in [0, 5, 12, 13, 14, 30, 500] {
            let whole: String = (0..lines).map(|n| format!("line {n}\n")).collect();
            for size in [1, 7, 90, 10_000] {
                let mut ends = Ends::new(90, 90);
                whole.as_bytes().chunks(size).for_each(|chunk| ends.push(chunk));
                assert_eq!(ends.into_text(), text::clip(&whole, 90), "{lines} lines by {size}");
            }
        }
    }
}
