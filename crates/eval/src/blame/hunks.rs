//! A diff of the harness as hunks, and the files with any choice of them applied.

use std::ops::Range;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::search::{Blend, MOST_HUNKS};

/// A file of the harness that differs. A side on which it is missing has no content.
#[derive(Clone, Debug)]
pub struct FileChange {
    pub path: PathBuf,
    pub before: Option<Vec<u8>>,
    pub after: Option<Vec<u8>>,
    /// Its mode differs too, so that it cannot be taken in part.
    pub is_indivisible: bool,
}

/// Lines in a row that changed, with no unchanged line among them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Hunk {
    pub file: PathBuf,
    /// Where it begins in today's file, from 1.
    pub line: usize,
    pub removed: Vec<String>,
    pub added: Vec<String>,
    /// Its lines before and after. Absent if it is the whole file.
    #[serde(skip)]
    ranges: Option<(Range<usize>, Range<usize>)>,
}

/// One file of a blend.
#[derive(Debug, PartialEq)]
pub enum Blended {
    AsBefore,
    AsAfter,
    Mixed(Vec<u8>),
}

#[derive(Debug)]
pub struct Diff {
    pub files: Vec<FileChange>,
    pub hunks: Vec<Hunk>,
}

impl Diff {
    /// Past [`MOST_HUNKS`], the files with the most are taken whole. Nothing if files alone pass it.
    pub fn new(files: Vec<FileChange>) -> Option<Self> {
        let mut by_file: Vec<_> = files.iter().map(FileChange::hunks).collect();
        while by_file.iter().map(Vec::len).sum::<usize>() > MOST_HUNKS {
            let most = (0..files.len()).max_by_key(|&index| by_file[index].len());
            let most = most.filter(|&index| by_file[index].len() > 1)?;
            by_file[most] = vec![files[most].whole()];
        }
        Some(Self { hunks: by_file.concat(), files })
    }

    /// Each of `files`, with the hunks of `blend` applied.
    pub fn apply(&self, blend: Blend) -> impl Iterator<Item = Blended> {
        self.files.iter().map(move |file| {
            let own = self.hunks.iter().enumerate().filter(|(_, hunk)| hunk.file == file.path);
            let (applied, left): (Vec<_>, Vec<_>) = own.partition(|(bit, _)| blend >> bit & 1 == 1);
            if applied.is_empty() {
                return Blended::AsBefore;
            } else if left.is_empty() {
                return Blended::AsAfter;
            }
            let (mut mixed, after) = (lines(&file.before), lines(&file.after));
            for (old, new) in applied.into_iter().rev().filter_map(|(_, it)| it.ranges.clone()) {
                mixed.splice(old, after[new].iter().copied());
            }
            Blended::Mixed(mixed.concat())
        })
    }
}

impl FileChange {
    fn hunks(&self) -> Vec<Hunk> {
        let is_text = |side: &Option<Vec<u8>>| side.as_ref().is_some_and(|it| !it.contains(&0));
        if self.is_indivisible || !is_text(&self.before) || !is_text(&self.after) {
            return vec![self.whole()];
        }
        let changes =
            capture_diff_slices(Algorithm::Patience, &lines(&self.before), &lines(&self.after));
        let runs = changes.split(|change| change.tag() == DiffTag::Equal);
        let ranges = runs.filter_map(|run| {
            let (first, last) = (run.first()?, run.last()?);
            Some((
                first.old_range().start..last.old_range().end,
                first.new_range().start..last.new_range().end,
            ))
        });
        ranges
            .map(|(old, new)| Hunk {
                ranges: Some((old.clone(), new.clone())),
                ..self.hunk(old, new)
            })
            .collect()
    }

    fn whole(&self) -> Hunk {
        self.hunk(0..lines(&self.before).len(), 0..lines(&self.after).len())
    }

    fn hunk(&self, old: Range<usize>, new: Range<usize>) -> Hunk {
        let text = |side, range: Range<usize>| {
            let line = |line: &&[u8]| String::from_utf8_lossy(line).trim_end().to_owned();
            lines(side)[range].iter().map(line).collect()
        };
        Hunk {
            file: self.path.clone(),
            line: new.start + 1,
            removed: text(&self.before, old),
            added: text(&self.after, new),
            ranges: None,
        }
    }
}

fn lines(content: &Option<Vec<u8>>) -> Vec<&[u8]> {
    content.iter().flat_map(|content| content.split_inclusive(|&byte| byte == b'\n')).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_choice_of_hunks_can_be_applied_and_a_new_file_is_one_hunk() {
        let file = |path: &str, before: Option<&str>, after: &str| FileChange {
            path: path.into(),
            before: before.map(Into::into),
            after: Some(after.into()),
            is_indivisible: false,
        };
        let rules = file("rules", Some("a\nb\nc\nd\ne"), "new\na\nc\nd\nE\nF");
        let diff = Diff::new(vec![rules, file("skill", None, "x\ny\n")]).unwrap();
        assert_eq!(Vec::from_iter(diff.hunks.iter().map(|hunk| hunk.line)), [1, 3, 5, 1]);
        let mixed = |text: &str| Blended::Mixed(text.into());
        assert_eq!(
            Vec::from_iter(diff.apply(0b1101)),
            [mixed("new\na\nb\nc\nd\nE\nF"), Blended::AsAfter]
        );
        assert_eq!(Vec::from_iter(diff.apply(0b0010)), [mixed("a\nc\nd\ne"), Blended::AsBefore]);
    }
}
