//! What differs between two runs of the same command, and means nothing.
//!
//! Each pattern knows one program's format. A general mask for durations would also hide that
//! `timeout 5s` became `timeout 9s`. Tapes hold digests of masked text, so a change to these lists
//! needs a new tape format.

use std::borrow::Cow;
use std::sync::{LazyLock, OnceLock};

use regex::{Captures, Regex, RegexSet};
use tackroom_core::{Diagnostics, Spanned};

use crate::pattern;
use crate::wire::Kind;

/// Where a mask applies.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Anywhere,
    /// Anywhere, and it shows that a test runner wrote the line. From the first such line to the
    /// last, lines have no order.
    Runner,
    /// It could hide what matters, so not in instructions, nor where a changed file has a part.
    Loosely,
}
use Reach::{Anywhere, Loosely, Runner};

/// A pattern for one line, and what takes the place of its match. An emptied line is dropped.
const BUILT_IN: &[(Reach, &str, &str)] = &[
    // claude
    (Anywhere, r"^( - (?:Platform|Shell|OS Version): ).*", "$1…"),
    (Anywhere, r"(Today's date is )\d{4}-\d\d-\d\d", "$1…"),
    (Anywhere, r"(The current month is )\w+ \d{4}", "$1…"),
    (Anywhere, r"(<duration_ms>|^duration_ms: )\d+", "$1…"),
    (Anywhere, r"^(Output too large \()[^)]*", "$1…"),
    // codex
    (Anywhere, r"^(\s*<(?:shell|current_date|timezone|filesystem)>).*", "$1…"),
    (Anywhere, r"^( ?The writable roots? ).*", "$1…"),
    (Anywhere, r"^(Chunk ID|Wall time|Original token count):? .*", ""),
    (Anywhere, r#"("nickname":")[^"]*"#, "$1…"),
    (Anywhere, r"(original token count: )\d+|…\d+( (?:tokens|chars) truncated…)", "$1…$2"),
    // git, time and Python
    (Anywhere, r"^(Date:   )\w{3} \w{3} .*", "$1…"),
    (Anywhere, r"^(Author: ).* <.*>$", "$1…"),
    (Anywhere, r"^(index )[0-9a-f]{7,}\.\.[0-9a-f]{7,}", "$1…"),
    (Anywhere, r"^(real|user|sys)\s+\d+m[\d.,]+s$", "$1 …"),
    (Anywhere, r#"[^\s"']*/lib(?:64)?/python3[.\d]*/"#, "…/python/"),
    // unittest and pytest
    (Runner, r"^(Ran \d+ tests? in )[\d.]+s$", "$1…"),
    (Runner, r"^=* ?((?:\d+ [a-z]+(?:, )?)+|no tests ran) in [\d.]+s(?: \([\d:]+\))? ?=*$", "$1"),
    (Runner, r"^(?:platform \w+ -- Python|plugins:|cachedir:|Using --randomly-seed=).*", ""),
    (Runner, r"^[\d.]+s (?:setup|call|teardown) +\S+::.*", ""),
    // cargo and nextest
    (Runner, r"^(test result: .* finished in )[\d.]+s$", "$1…"),
    (Runner, r"^( +Finished .* target\(s\) in ).*", "$1…"),
    (
        Runner,
        r"^ +(?:(?:Compiling|Checking|Fresh|Downloaded|Adding) \S+ v\d|Downloading crates|Downloaded \d+ crate|Updating \S+ index|Locking \d+ package|Blocking waiting for).*",
        "",
    ),
    (Runner, r"^( +Running .*\().*/(\S+)-[0-9a-f]{16}\)$", "$1$2)"),
    (Runner, r"^(thread '.*') \(\d+\)( panicked)", "$1$2"),
    (Runner, r"^( +(?:PASS|FAIL|SLOW|Summary)) \[[ >\d.]+s\](?: \([ \d]+/\d+\))?", "$1"),
    (Runner, r"^(?: *Nextest run ID|all doctests ran in) .*", ""),
    (Runner, r"^running \d+ tests?$|^test \S+ .*\.\.\. ", "$0"),
    // go test
    (Runner, r"^=== (?:RUN|PAUSE|CONT) ", "$0"),
    (Runner, r"^( *--- (?:PASS|FAIL|SKIP): .*) \([\d.]+s\)$", "$1"),
    (Runner, r"^((?:ok  |FAIL)\t\S+\t)(?:[\d.]+s|\(cached\))", "$1…"),
    (Runner, r"^go: downloading .*", ""),
    (Runner, r"^(goroutine )\d+( \[)", "$1…$2"),
    // jest, vitest, mocha, node --test, npm and pnpm
    (Runner, r"^( *(?:[✓✔✕✖×√▶❯]|PASS|FAIL) .*?) \(?[\d.]+ ?m?s\)?$", "$1"),
    (Runner, r"^ ?(?:PASS|FAIL) +\S+\.\w+$", "$0"),
    (Runner, r"^( *(?:Time:|Start at|Duration|(?:[#ℹ] )?duration_ms:?) +)\d.*", "$1…"),
    (Runner, r"^( +\d+ passing) \(\d+m?s?\)$", "$1"),
    (Runner, r"^((?:Done|(?:added \d+ packages?|up to date).*) in )[\d.]+m?s?\b.*", "$1…"),
    (Anywhere, r"^ +(?:at )?.*\bnode:(?:internal|async_hooks)\S*:\d+:\d+\)?(?: \{)?$", ""),
    // Maven, Gradle, RSpec, Minitest and dotnet
    (Runner, r"(Time elapsed: )[\d.]+ s(?:ec)?", "$1…"),
    (Runner, r"^(\[INFO\] (?:Total time|Finished at): |BUILD (?:SUCCESSFUL|FAILED) in ).*", "$1…"),
    (Runner, r"^(Finished in )[\d.]+ ?s.*", "$1…"),
    (Runner, r"^(Randomized with seed |Run options: --seed )\d+", "$1…"),
    (Runner, r"^((?:Passed|Failed)! .* Duration: )[<\d ]+m?s", "$1…"),
    // Any program
    (Loosely, r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z| ?[+-]\d\d:?\d\d)?", "…"),
    (Loosely, r"\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) \w+ +\w+ \d\d:\d\d:\d\d [-+\w ]+ \d{4}", "…"),
    (Loosely, r"\b0x[0-9a-f]{9,16}\b", "0x…"),
    (Loosely, r"((?:127\.0\.0\.1|localhost):)[3-6]\d{4}\b", "$1…"),
    (Loosely, r"(/scratch/tmp/)(?:pytest-of-[^/]+/pytest-\d+|go-build\d+)", "$1…"),
];

static ANY: LazyLock<RegexSet> = LazyLock::new(|| {
    #[expect(clippy::expect_used, reason = "the patterns are constant, and tests use them")]
    RegexSet::new(BUILT_IN.iter().map(|(_, source, _)| ascii(source))).expect("valid masks")
});
static EACH: [OnceLock<Regex>; BUILT_IN.len()] = [const { OnceLock::new() }; BUILT_IN.len()];

static TOTAL: LazyLock<Regex> = LazyLock::new(|| pattern(r"^total [0-9][0-9KMG.]*$"));
static LONG_ENTRY: LazyLock<Regex> = LazyLock::new(|| {
    pattern(&ascii(concat!(
        r"^([-dl][-rwxs]{3})[-rwxsStT]{6}[.+@]? +\d+ +\S+ +\S+ +(\S+) +",
        r"(?:\S+ +\d+|\d+\.? +\S+|[\d-]{10}) +(?:\d\d:\d\d(?::[\d.]+ [+-]\d{4})?|\d{4}) (.*)",
    )))
});

/// A call of what lists in the order of the file system, of threads, or of the locale. After a
/// pipe, such a program keeps the order that it is given.
static LISTS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\A(?:Grep|Glob) ",
        r#"|(?:(?:command|cmd)"?: ?["'`]|; ?|&& ?|\|\| ?|\\n)(?:ls|find|fd|rg|grep)(?:[ ;"'`]|\\n)"#,
    ))
});

/// A line of a listing: a name or a path, a match in a file, or a line of `ls -l`.
static ENTRY: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(?:\S+$|[^\s:]+:|[-dl][-rwxs]{3} )"));

/// The lines of a text that mean something.
pub(crate) struct Masked {
    pub(crate) lines: Vec<String>,
    /// The same in their own order and with no loose mask, unless that makes no difference.
    pub(crate) close: Option<Vec<String>>,
}

/// Classes of ASCII alone, which compile many times faster.
fn ascii(source: &str) -> String {
    let classes = [(r"\w", "[[:word:]]"), (r"\d", "[0-9]"), (r"\b", r"(?-u:\b)")];
    classes.into_iter().fold(source.to_owned(), |source, (class, own)| source.replace(class, own))
}

/// The built-in masks, and a project's own.
#[derive(Clone, Debug, Default)]
pub struct Masks(Vec<Regex>);

impl Masks {
    pub fn new(patterns: &[Spanned<String>]) -> Result<Self, Diagnostics> {
        let compile = |source: &Spanned<String>| match Regex::new(source) {
            Ok(mask) if mask.is_match("") => Err(source
                .span
                .error("this mask matches empty text")
                .help("name what stands before the noise, as in `seed=\\d+`")),
            Ok(mask) => Ok(mask),
            Err(error) => Err(source.span.not_a_regex(error)),
        };
        let mut found = Diagnostics::default();
        let masks = patterns.iter().filter_map(|source| found.take(compile(source))).collect();
        found.or(Self(masks))
    }

    pub(crate) fn sources(&self) -> Vec<String> {
        self.0.iter().map(|mask| mask.as_str().to_owned()).collect()
    }

    /// `call` is what `text` is the output of, if anything.
    pub(crate) fn apply(&self, text: &str, kind: Kind, call: &str) -> Masked {
        let is_listing = kind == Kind::Output && LISTS.is_match(call);
        let (mut lines, mut close, mut of_runner) = (Vec::new(), Vec::new(), None);
        let mut originals = text.lines().peekable();
        while let Some(original) = originals.next() {
            let next = originals.peek().copied().unwrap_or_default();
            let is_a_total = TOTAL.is_match(original) && LONG_ENTRY.is_match(next);
            let is_of_git = is_listing && original.trim_start_matches("./").starts_with(".git/");
            let hits: Vec<_> = ANY.matches(original).into_iter().collect();
            if hits.iter().any(|&hit| BUILT_IN[hit].0 == Runner) {
                of_runner.get_or_insert(lines.len()..0).end = lines.len() + 1;
            }
            let surely = self.mask(long_entry(original), &hits, |reach| reach != Loosely);
            if is_a_total || is_of_git || (surely.is_empty() && !original.is_empty()) {
                of_runner.iter_mut().for_each(|range| range.end = range.end.min(lines.len()));
                continue;
            }
            let is_loose = |reach| reach == Loosely && kind != Kind::Opening;
            lines.push(self.mask(surely.as_str().into(), &hits, is_loose));
            close.push(surely);
        }
        of_runner.into_iter().for_each(|range| lines[range].sort_unstable());
        if is_listing {
            let runs = lines.chunk_by_mut(|a, b| ENTRY.is_match(a) && ENTRY.is_match(b));
            runs.for_each(<[_]>::sort_unstable);
        }
        Masked { close: (close != lines).then_some(close), lines }
    }

    fn mask(&self, line: Cow<'_, str>, hits: &[usize], applies: impl Fn(Reach) -> bool) -> String {
        let built_in = hits.iter().filter(|&&hit| applies(BUILT_IN[hit].0)).map(|&hit| {
            let (_, source, replacement) = BUILT_IN[hit];
            (EACH[hit].get_or_init(|| pattern(&ascii(source))), replacement)
        });
        let own = self.0.iter().filter(|_| applies(Anywhere)).map(|mask| (mask, "…"));
        built_in.chain(own).fold(line.into_owned(), |line, (mask, with)| {
            mask.replace_all(&line, with).into_owned()
        })
    }
}

/// Of a line of `ls -l`: the owner's rights, the size of a plain file, and the name.
fn long_entry(line: &str) -> Cow<'_, str> {
    LONG_ENTRY.replace(line, |found: &Captures<'_>| {
        let (rights, name) = (&found[1], &found[3]);
        // The size of a folder, of `.git` and of a compiled file depends on the machine.
        let is_plain = rights.starts_with('-') && name != ".git" && !name.ends_with(".pyc");
        format!("{rights} {} {name}", if is_plain { &found[2] } else { "…" })
    })
}
