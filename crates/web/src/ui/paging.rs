//! A long list, a page at a time.

use std::ops::Range;

use maud::Markup;

use super::{Address, parts};

pub(super) struct Paged {
    /// Counted from 1.
    pub(super) number: usize,
    pub(super) last: usize,
    /// Which of the items are on it.
    pub(super) items: Range<usize>,
    all: usize,
}

impl Paged {
    /// The page that was `asked` for. Past the end, that is the last.
    pub(super) fn new(asked: usize, size: usize, all: usize) -> Self {
        let last = all.div_ceil(size).max(1);
        let number = asked.clamp(1, last);
        Self { number, last, items: (number - 1) * size..all.min(number * size), all }
    }

    /// The way to the pages around it, of the list at `list`.
    pub(super) fn pager(&self, list: &Address) -> Markup {
        let place = [self.items.start + 1, self.items.end, self.all];
        let [from, to, of] = place.map(|it| parts::number(it as u64));
        let turn = |page| (1..=self.last).contains(&page).then(|| list.clone().with("page", page));
        parts::pager(
            turn(self.number - 1),
            &format!("{from} to {to} of {of}"),
            turn(self.number + 1),
        )
    }
}
