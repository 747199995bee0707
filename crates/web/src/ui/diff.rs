//! Changes to files, line by line.

use maud::{Markup, html};
use tackroom_core::text;

use super::Text;

/// Past these, a browser takes seconds to lay a page out.
const FILE_LINES: usize = 3_000;
const PAGE_LINES: usize = 12_000;
const LINE_BYTES: usize = 4_000;

#[derive(Debug, Default)]
struct File<'a> {
    name: &'a str,
    /// What git says of it besides its lines: that it is new, renamed or binary.
    notes: Vec<&'a str>,
    lines: Vec<&'a str>,
}

/// A patch as git prints it.
pub(super) fn patch(patch: &str) -> Markup {
    let mut room = PAGE_LINES;
    html! {
        @for file in files(patch) {
            @let shown = file.lines.len().min(FILE_LINES).min(room);
            @let () = room -= shown;
            @let count = |mark| file.lines.iter().filter(|line| line.starts_with(mark)).count();
            details.card.diff open[shown > 0] {
                summary.line data-row {
                    span.name.mono { (Text(file.name)) }
                    span.gist { (Text(file.notes.join(", "))) }
                    span.added { "+" (count('+')) } span.removed { "−" (count('-')) }
                }
                (lines(&file.lines, shown))
            }
        }
    }
}

/// The lines of one file's unified diff, for an element of class `diff`.
pub(super) fn hunks(hunks: &str) -> Markup {
    let hunks: Vec<_> = hunks.split_terminator('\n').collect();
    lines(&hunks, hunks.len().min(FILE_LINES))
}

fn files(patch: &str) -> Vec<File<'_>> {
    let mut files = Vec::<File>::new();
    for line in patch.split_terminator('\n') {
        if let Some(names) = line.strip_prefix("diff --git ") {
            // Unless the file was renamed, these are the same name twice.
            let name = names.get(names.len() / 2 + 1..).unwrap_or(names);
            files.push(File { name: bare(name), ..File::default() });
        } else if let Some(file) = files.last_mut() {
            file.read(line);
        }
    }
    files
}

/// Git quotes a name that holds anything unusual, and spells that out.
fn bare(name: &str) -> &str {
    let name = name.strip_prefix('"').and_then(|it| it.strip_suffix('"')).unwrap_or(name);
    name.strip_prefix("b/").unwrap_or(name)
}

impl<'a> File<'a> {
    fn read(&mut self, line: &'a str) {
        if !self.lines.is_empty() || line.starts_with("@@") {
            self.lines.push(line);
        } else if let Some(name) = line.strip_prefix("rename to ") {
            self.name = name;
        } else if line.starts_with("rename from ") || line.starts_with("new mode ") {
            self.notes.push(line);
        } else if line.starts_with("Binary files ") || line == "GIT binary patch" {
            self.notes.push("binary");
        } else if let Some((note @ ("new" | "deleted"), mode)) = line.split_once(" file mode ") {
            self.notes.push(note);
            self.notes.extend(kind(mode));
        } else if let Some((_, mode)) =
            line.strip_prefix("index ").and_then(|it| it.split_once(' '))
        {
            self.notes.extend(kind(mode));
        }
    }
}

/// What a file with this mode is, unless a plain one.
fn kind(mode: &str) -> Option<&'static str> {
    match mode {
        "100755" => Some("executable"),
        "120000" => Some("symbolic link"),
        "160000" => Some("submodule"),
        _ => None,
    }
}

fn lines(lines: &[&str], shown: usize) -> Markup {
    let (mut old, mut new) = (0, 0);
    let advance = |number: &mut usize| Some(std::mem::replace(number, number.saturating_add(1)));
    let rows = lines[..shown].iter().zip(counterparts(&lines[..shown])).map(|(line, other)| {
        let (class, numbers) = match line.as_bytes().first() {
            Some(b'@') => {
                (old, new) = starts(line).unwrap_or_default();
                ("hunk", [None, None])
            }
            Some(b'+') => ("add", [None, advance(&mut new)]),
            Some(b'-') => ("del", [advance(&mut old), None]),
            Some(b'\\') => ("hunk", [None, None]),
            _ => ("same", [advance(&mut old), advance(&mut new)]),
        };
        // A carriage return is shown only where it is what changed.
        let is_usual = other.is_none_or(|other| other.ends_with('\r'));
        let line = line.strip_suffix('\r').filter(|_| is_usual).unwrap_or(line);
        let text = match other.filter(|_| line.len() <= LINE_BYTES).and_then(|it| unlike(line, it))
        {
            Some([start, own, end]) => html! { (Text(start)) mark { (Text(own)) } (Text(end)) },
            None => html! { (Text(text::clip(line, LINE_BYTES))) },
        };
        (class, numbers, text)
    });
    html! {
        @for (class, [old, new], line) in rows {
            div class=(class) { i data-n=[old] {} i data-n=[new] {} code { (line) } }
        }
        @if shown < lines.len() {
            p.more { (text::count(lines.len() - shown, "more line")) " not shown" }
        }
    }
}

/// For each line, the one that it replaces or gives way to, where as many come as go.
fn counterparts<'a>(lines: &[&'a str]) -> Vec<Option<&'a str>> {
    let mut others = Vec::new();
    let is_change = |line: &str| line.starts_with(['-', '+']);
    for run in lines.chunk_by(|a, b| is_change(a) && is_change(b)) {
        let (gone, come) = run.split_at(run.partition_point(|line| line.starts_with('-')));
        let swapped = come.iter().chain(gone);
        others.extend(swapped.map(|other| (gone.len() == come.len()).then_some(*other)));
    }
    others
}

/// A line as its start, the words that `other` lacks, and its end, if most of it is shared.
fn unlike<'a>(line: &'a str, other: &str) -> Option<[&'a str; 3]> {
    fn words(text: &str) -> impl DoubleEndedIterator<Item = &[u8]> {
        let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii();
        text.as_bytes().chunk_by(move |a, b| is_in_word(a) && is_in_word(b))
    }
    fn shared<'a>(pairs: impl Iterator<Item = (&'a [u8], &'a [u8])>) -> usize {
        pairs.take_while(|(a, b)| a == b).map(|(word, _)| word.len()).sum()
    }
    let other = other.trim_end_matches('\r');
    let start = 1 + shared(words(line.get(1..)?).zip(words(other.get(1..)?)));
    let end = shared(words(line.get(start..)?).rev().zip(words(other.get(start..)?).rev()));
    let (start, rest) = line.split_at_checked(start)?;
    let (own, end) = rest.split_at_checked(rest.len() - end)?;
    (!own.is_empty() && 2 * own.len() < line.len()).then_some([start, own, end])
}

/// The first line on each side of `@@ -1,2 +1,3 @@`.
fn starts(hunk: &str) -> Option<(usize, usize)> {
    let mut ranges = hunk.split(' ').skip(1);
    let mut start = || ranges.next()?.get(1..)?.split(',').next()?.parse().ok();
    Some((start()?, start()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_words_that_differ_between_a_line_and_its_replacement_are_marked() {
        assert_eq!(
            unlike("+if größe >= 50 {", "-if größe > 50 {"),
            Some(["+if größe >", "=", " 50 {"])
        );
        assert_eq!(unlike("-a(café, b, c);", "+a(cafè, b, c);"), Some(["-a(", "café", ", b, c);"]));
        assert_eq!(unlike("+all new", "-none old"), None);
        let others = counterparts(&["-a", "+b", " c", "-d", "+e", "+f"]);
        assert_eq!(others, [Some("+b"), Some("-a"), None, None, None, None]);
    }

    #[test]
    fn a_change_of_line_ending_can_be_seen() {
        let shown = hunks("-one\n+one\r\n two\r\n").into_string();
        assert!(shown.contains("+one<mark>\\r</mark>") && shown.contains(" two<"), "{shown}");
    }

    #[test]
    fn a_patch_is_split_into_files_whatever_their_names_and_lines_look_like() {
        let patch = "diff --git a/a b/c b/a b/c\nnew file mode 120000\n--- /dev/null\n+++ b/a b/c\t\n\
                     @@ -0,0 +1 @@\n+++ b/x\n\
                     diff --git a/old b/newer\nrename from old\nrename to newer\n\
                     diff --git \"a/\\033\" \"b/\\033\"\nBinary files differ\n";
        let files: Vec<_> =
            files(patch).into_iter().map(|it| (it.name, it.notes, it.lines.len())).collect();
        let expected = [
            ("a b/c", vec!["new", "symbolic link"], 2),
            ("newer", vec!["rename from old"], 0),
            ("\\033", vec!["binary"], 0),
        ];
        assert_eq!(files, expected);
    }
}
