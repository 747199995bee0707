//! The files that a run starts from, and where the model was shown lines of them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::lens::short_digest;

/// Shorter lines, such as `}` and `else:`, say nothing of where they come from.
const SHORTEST_QUOTE: usize = 8;
/// A line that stands in more files than this is the mark of none of them.
const COMMON: usize = 3;
/// How many fields a tool may put before a line: a path, a line number, a sign.
const PREFIXES: usize = 4;

/// A file of the commit that a run starts from.
#[derive(Clone, Debug)]
pub struct StartingFile {
    pub path: String,
    /// Its id in git.
    pub blob: String,
    /// Empty if it is not text.
    pub text: String,
    /// A tape lists it even if the model saw none of it.
    pub is_harness: bool,
}

/// A starting file that is not as it was when the tape was recorded. A missing file is empty.
#[derive(Clone, Debug)]
pub struct ChangedFile {
    pub path: String,
    /// Absent if git no longer has it.
    pub was: Option<String>,
    pub now: String,
}

/// For each call and its output, the files that the one names or the other quotes, each with the digest of the quoting lines.
///
/// Masks and sorting could hide an edit of such a file, as of a date in it. This digest cannot.
pub(crate) fn quotes(
    texts: &[(&str, &str)],
    files: &[StartingFile],
) -> Vec<BTreeMap<String, String>> {
    let shown: HashSet<_> =
        texts.iter().flat_map(|(_, text)| text.lines().flat_map(readings)).collect();
    let mut homes: HashMap<&str, BTreeSet<usize>> = HashMap::new();
    for (number, file) in files.iter().enumerate() {
        for line in own_lines(&file.text).filter(|line| shown.contains(line)) {
            homes.entry(line).or_default().insert(number);
        }
    }
    for homes in homes.values_mut().filter(|homes| homes.len() > COMMON) {
        homes.retain(|&number| files[number].is_harness);
    }
    let involved = |(call, text): &(&str, &str)| {
        let named: HashSet<_> = names(call).collect();
        let is_named = |file: &&StartingFile| {
            let name = file.path.rsplit('/').next().unwrap_or_default();
            named.contains(name) && (call.contains(&file.path) || !file.is_harness)
        };
        let homes = text.lines().flat_map(readings).filter_map(|line| homes.get(line));
        let quoted: BTreeSet<_> = homes.flatten().collect();
        let all =
            quoted.into_iter().map(|&number| &files[number]).chain(files.iter().filter(is_named));
        all.map(|file| (file.path.clone(), quotation(text, &file.text))).collect()
    };
    texts.iter().map(involved).collect()
}

/// Every word that could be a file's name.
pub(crate) fn names(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c))
}

/// The digest of the lines of `file` that stand in `text`, in their order there.
pub(crate) fn quotation(text: &str, file: &str) -> String {
    let own: HashSet<_> = own_lines(file).collect();
    let quoted = text.lines().filter_map(|line| readings(line).find(|it| own.contains(it)));
    short_digest(&Vec::from_iter(quoted))[..8].to_owned()
}

fn own_lines(file: &str) -> impl Iterator<Item = &str> {
    file.lines().map(str::trim).filter(|line| line.len() >= SHORTEST_QUOTE)
}

/// The line, and what is left of it after each thing that a tool may have put before it.
fn readings(line: &str) -> impl Iterator<Item = &str> {
    let line = line.trim();
    let cuts = line.match_indices(['\t', ':', '→', '|', '+', '-', '>']).take(PREFIXES);
    let rests = cuts.map(move |(at, mark)| line[at + mark.len()..].trim_start());
    [line].into_iter().chain(rests).filter(|line| line.len() >= SHORTEST_QUOTE)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_quoted_however_a_tool_numbers_its_lines_but_not_by_a_line_that_all_share() {
        let file = |path: &str, own: &str| StartingFile {
            path: path.to_owned(),
            blob: String::new(),
            text: format!("import unittest\n    {own}\n"),
            is_harness: false,
        };
        let files = ["a", "b", "c", "d"].map(|name| file(name, &format!("return {name} + 1")));
        let texts = [
            "  2\t    return a + 1",
            "src/b.py:2:    return b + 1\n+    return c + 1",
            "import unittest",
        ];
        let quoted: Vec<Vec<_>> = quotes(&texts.map(|text| ("", text)), &files)
            .into_iter()
            .map(|it| it.into_keys().collect())
            .collect();
        assert_eq!(quoted, [vec!["a"], vec!["b", "c"], vec![]]);
    }
}
