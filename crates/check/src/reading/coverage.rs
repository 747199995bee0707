//! Works out which lines of some files were shown, in time linear in the files and the passages.
//!
//! A shown line whose text occurs once in the files, or whose number fits, has a certain place.
//! So have the lines around it, for as long as they go on agreeing. What that leaves unread counts
//! as read only if lines without a place can pay for all of it, one for one. A repeated line
//! therefore never stands for two.

use std::collections::HashMap;
use std::ops::Range;
use std::path::PathBuf;

use super::pieces::Pieces;
use super::shown::{Passage, bare, readings};
use super::{Texts, Unread};

pub(super) fn unread<'a>(texts: &'a Texts, passages: &[Passage<'_>]) -> Vec<(&'a PathBuf, Unread)> {
    let mut coverage = Coverage::default();
    // Copies of one text are read together.
    let mut places = HashMap::new();
    for text in texts.values() {
        places.entry(text).or_insert_with(|| coverage.add(text));
    }
    passages.iter().for_each(|passage| coverage.show(passage));
    let pieces = Pieces::of(passages);
    coverage.lines.iter_mut().for_each(|line| line.read |= pieces.spell(line.number, line.text));
    let mut gaps = HashMap::new();
    let unread = texts.iter().map(|(path, text)| {
        let find = || coverage.gaps(places[text].clone(), text, passages);
        (path, gaps.entry(text).or_insert_with(find).clone())
    });
    unread.collect()
}

#[derive(Default)]
struct Coverage<'a> {
    /// The lines that are not blank, of one file after another.
    lines: Vec<Line<'a>>,
    /// Where each text stands, or `None` if in several places.
    by_text: HashMap<&'a str, Option<usize>>,
    by_number: HashMap<(&'a str, usize), Option<usize>>,
    /// How often each text was shown without a place.
    spare: HashMap<&'a str, usize>,
}

struct Line<'a> {
    text: &'a str,
    number: usize,
    read: bool,
}

/// A shown line that is in the files, and the number in front of it.
type Shown<'a> = (&'a str, Option<usize>);

impl<'a> Coverage<'a> {
    fn add(&mut self, file: &'a str) -> Range<usize> {
        let start = self.lines.len();
        for (number, text) in (1..).zip(file.lines().map(bare)).filter(|(_, it)| !it.is_empty()) {
            let place = Some(self.lines.len());
            self.by_text.entry(text).and_modify(|it| *it = None).or_insert(place);
            self.by_number.entry((text, number)).and_modify(|it| *it = None).or_insert(place);
            self.lines.push(Line { text, number, read: false });
        }
        start..self.lines.len()
    }

    fn show(&mut self, passage: &Passage<'_>) {
        let mut runs = vec![Vec::new()];
        for line in passage.text.lines() {
            let known =
                readings(line).find(|(it, _)| it.is_empty() || self.by_text.contains_key(it));
            match known.map(|(text, number)| (self.by_text.get_key_value(text), number)) {
                Some((Some((&text, _)), number)) => {
                    runs.last_mut().into_iter().for_each(|run| run.push((text, number)));
                }
                Some((None, _)) => {}
                None => runs.push(Vec::new()),
            }
        }
        // An echo of the model's own words is not reading. One search goes through them in order.
        let mut written = passage.written.as_str();
        for run in runs.iter().filter(|run| !run.is_empty()) {
            match run.iter().try_fold(written, |rest, (text, _)| Some(rest.split_once(text)?.1)) {
                Some(rest) => written = rest,
                None => self.place(run),
            }
        }
    }

    fn place(&mut self, run: &[Shown<'a>]) {
        let mut places: Vec<_> = run.iter().map(|(text, _)| *self.by_text.get(text)?).collect();
        self.spread(run, &mut places);
        // Numbers come second: `nl` skips blank lines, and a page may be numbered from 1.
        for (&(text, number), place) in run.iter().zip(&mut places) {
            *place = place.or_else(|| *self.by_number.get(&(text, number?))?);
        }
        self.spread(run, &mut places);
        for ((text, _), place) in run.iter().zip(places) {
            match place {
                Some(place) => self.lines[place].read = true,
                None => *self.spare.entry(text).or_default() += 1,
            }
        }
    }

    /// Places the neighbours of placed lines, in both directions.
    fn spread(&self, run: &[Shown<'a>], places: &mut [Option<usize>]) {
        let agrees = |place: &usize, at: usize| {
            self.lines.get(*place).is_some_and(|line| line.text == run[at].0)
        };
        for at in 1..run.len() {
            let next = places[at - 1].map(|place| place + 1);
            places[at] = places[at].or(next.filter(|place| agrees(place, at)));
        }
        for at in (1..run.len()).rev() {
            let previous = places[at].and_then(|place| place.checked_sub(1));
            places[at - 1] = places[at - 1].or(previous.filter(|place| agrees(place, at - 1)));
        }
    }

    fn gaps(&mut self, file: Range<usize>, text: &str, passages: &[Passage<'_>]) -> Unread {
        let lines = &self.lines[file];
        let mut gaps = Vec::new();
        for gap in lines.chunk_by(|a, b| a.read == b.read).filter(|gap| !gap[0].read) {
            let mut price = HashMap::<&str, usize>::new();
            gap.iter().for_each(|line| *price.entry(line.text).or_default() += 1);
            if price.iter().all(|(text, times)| self.spare.get(text) >= Some(times)) {
                for (text, times) in price {
                    self.spare.entry(text).and_modify(|spare| *spare -= times);
                }
            } else {
                gaps.push(gap[0].number..=gap[gap.len() - 1].number);
            }
        }
        // A template or `cat a b` can join a file's first or last line to other text.
        let inner = lines.get(1..lines.len().saturating_sub(1)).unwrap_or_default();
        let quotes =
            |it: &Passage<'_>| it.text.contains(bare(text)) && !it.written.contains(lines[0].text);
        if !gaps.is_empty() && inner.iter().all(|line| line.read) && passages.iter().any(quotes) {
            gaps.clear();
        }
        gaps
    }
}
