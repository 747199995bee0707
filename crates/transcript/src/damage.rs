//! What could not be read as it was written.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;
use tackroom_core::{Diagnostic, text};

/// How many names of unknown types are kept, and how many a warning shows.
const NAMES_KEPT: usize = 64;
const NAMES_SHOWN: usize = 5;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Damage {
    /// Cut off, not JSON, or past the limit of size or nesting. Whole records on them are kept.
    pub unreadable_lines: u64,
    /// Lines with more than one record. All are kept.
    pub joined_lines: u64,
    /// Lines with bytes that are not UTF-8. They are kept, with U+FFFD for those bytes.
    pub invalid_utf8_lines: u64,
    /// Lines of over 16 MiB. They are kept.
    pub huge_lines: u64,
    /// Records that were skipped, by their type.
    pub unknown_types: BTreeMap<String, u64>,
    /// Files that could not be read to their end. What came before is kept.
    pub broken_files: u64,
    /// The first damaged line, or why the file broke off.
    #[serde(skip)]
    pub(crate) first: Option<String>,
}

impl Damage {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub(crate) fn at(&mut self, line: u64) -> &mut Self {
        self.first.get_or_insert_with(|| line.to_string());
        self
    }

    pub(crate) fn unknown(&mut self, name: &str, times: u64) {
        let name = text::headline(name, 40);
        let is_kept =
            self.unknown_types.len() < NAMES_KEPT || self.unknown_types.contains_key(&name);
        let name = if is_kept && !name.is_empty() { name } else { "(other)".to_owned() };
        *self.unknown_types.entry(name).or_default() += times;
    }

    pub(crate) fn add(&mut self, other: &Self) {
        self.unreadable_lines += other.unreadable_lines;
        self.joined_lines += other.joined_lines;
        self.invalid_utf8_lines += other.invalid_utf8_lines;
        self.huge_lines += other.huge_lines;
        self.broken_files += other.broken_files;
        other.unknown_types.iter().for_each(|(name, times)| self.unknown(name, *times));
    }

    /// One warning for all these files.
    pub(crate) fn warning<'a>(
        files: impl IntoIterator<Item = (&'a Path, &'a Self)>,
    ) -> Option<Diagnostic> {
        let (mut all, mut places, mut damaged) = (Self::default(), Vec::new(), 0);
        for (file, damage) in files.into_iter().filter(|(_, damage)| !damage.is_empty()) {
            all.add(damage);
            damaged += 1;
            places.extend(damage.first.iter().map(|first| format!("{}:{first}", file.display())));
        }
        let mut names: Vec<_> = all.unknown_types.keys().map(String::as_str).collect();
        if names.len() > NAMES_SHOWN {
            names.splice(NAMES_SHOWN.., ["…"]);
        }
        let unknown = format!("of an unknown type skipped ({})", names.join(", "));
        let kinds = [
            (all.unreadable_lines, "line", "skipped as cut off or not JSON"),
            (all.unknown_types.values().sum(), "line", &unknown),
            (all.joined_lines, "line", "with several records split"),
            (all.invalid_utf8_lines, "line", "with invalid UTF-8 mended"),
            (all.huge_lines, "line", "of over 16 MiB read whole"),
            (all.broken_files, "file", "not read to the end"),
        ];
        let found = kinds.iter().filter(|(number, ..)| *number > 0);
        let found =
            found.map(|(n, noun, what)| format!("{} {what}", text::count(*n as usize, noun)));
        let found = found.reduce(|all, next| format!("{all}; {next}"))?;
        let warning = Diagnostic::new(format!("in {}: {found}", text::count(damaged, "file")));
        places.truncate(3);
        let help = match places.is_empty() {
            true => "all else was read".to_owned(),
            false => format!("all else was read; see {}", places.join(", ")),
        };
        Some(warning.help(help).as_warning())
    }
}
