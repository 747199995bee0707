//! Finds the quotes that open and close a line's strings, a block of bytes at a time.

use fearless_simd::prelude::*;
use fearless_simd::u8x64;

/// As many bytes as a mask has bits. The lowest bit is for the first.
const BLOCK: usize = 64;

/// It runs ahead of the grammar, so that no search has to wait for the one before it.
pub(super) struct Quotes<'a, S> {
    simd: S,
    bytes: &'a [u8],
    /// Where the block at hand ends.
    end: usize,
    /// Its quotes that are not escaped, and have not been passed.
    ahead: u64,
    backslashes: u64,
    /// 1 if its last byte escapes the next block's first.
    carry: u64,
}

impl<'a, S: Simd> Quotes<'a, S> {
    pub(super) fn of(simd: S, bytes: &'a [u8]) -> Self {
        Self { simd, bytes, end: 0, ahead: 0, backslashes: 0, carry: 0 }
    }

    /// The end of the next string, and whether it has escapes.
    #[inline(always)]
    pub(super) fn string(&mut self) -> Option<(usize, bool)> {
        while self.ahead == 0 {
            self.advance()?;
        }
        let opening = self.pass();
        let mut inside = self.backslashes & opening.wrapping_neg();
        let mut has_escapes = false;
        while self.ahead == 0 {
            has_escapes |= inside != 0;
            self.advance()?;
            inside = self.backslashes;
        }
        let closing = self.pass();
        let end = self.end - closing.leading_zeros() as usize;
        Some((end, has_escapes | (inside & (closing - 1) != 0)))
    }

    /// The bit of the next quote.
    #[inline(always)]
    fn pass(&mut self) -> u64 {
        let next = self.ahead & self.ahead.wrapping_neg();
        self.ahead &= self.ahead - 1;
        next
    }

    #[inline(always)]
    fn advance(&mut self) -> Option<()> {
        let rest = self.bytes.get(self.end..)?;
        let block = match rest.first_chunk::<BLOCK>() {
            Some(block) => u8x64::from_slice(self.simd, block),
            None => u8x64::from_slice(self.simd, &padded(rest)),
        };
        let quotes = block.simd_eq(b'"').to_bitmask();
        let backslashes = block.simd_eq(b'\\').to_bitmask();
        let escapers = escapers(backslashes & !self.carry);
        self.ahead = quotes & !(escapers << 1 | self.carry);
        self.backslashes = backslashes;
        self.carry = escapers >> (BLOCK - 1);
        self.end += BLOCK;
        Some(())
    }
}

#[cold]
fn padded(tail: &[u8]) -> [u8; BLOCK] {
    let mut block = [0; BLOCK];
    block[..tail.len()].copy_from_slice(tail);
    block
}

/// The backslashes that escape the next byte: the first, third, fifth and so on of each run.
#[inline(always)]
fn escapers(backslashes: u64) -> u64 {
    const EVEN: u64 = u64::MAX / 3;
    let starts = backslashes & !(backslashes << 1);
    // Adding a run's first bit to it clears the run.
    let from_odd = backslashes & backslashes.wrapping_add(starts & EVEN);
    let from_even = backslashes ^ from_odd;
    from_even & EVEN | from_odd & !EVEN
}
