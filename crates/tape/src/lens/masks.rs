//! What differs between two runs of the same command, and means nothing.
//!
//! Each pattern knows one program's format. A general mask for durations would also hide that
//! `timeout 5s` became `timeout 9s`. Tapes hold digests of masked text, so a change to these lists
//! needs a new tape format.

use std::borrow::Cow;
use std::sync::{LazyLock, OnceLock};

use regex::{Regex, RegexSet};
use tackroom_core::{Diagnostics, Spanned};

use crate::pattern;
use crate::wire::Kind;

/// Where a mask applies.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Anywhere,
    /// Anywhere, and it shows that a test runner wrote the text, whose lines then have no order.
    Runner,
    /// Not in instructions, where a person may have written the same on purpose.
    AfterOpening,
}
use Reach::{AfterOpening, Anywhere, Runner};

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
    // ls -l: the owner's rights, a plain file's size, and the name stay
    (Anywhere, r"^total \d+[KMG.\d]*$", ""),
    (
        Anywhere,
        r"^([-dl][-rwxs]{3})[-rwxsStT]{6}[.+@]? +\d+ +\S+ +\S+ +(\S+) +(?:\S+ +\d+|\d+\.? +\S+|[\d-]{10}) +(?:\d\d:\d\d(?::[\d.]+ [+-]\d{4})?|\d{4}) (.*)",
        "$1 $2 $3",
    ),
    // git, time and Python
    (Anywhere, r"^(Date:   )\w{3} \w{3} .*", "$1…"),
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
    // go test
    (Runner, r"^( *--- (?:PASS|FAIL|SKIP): .*) \([\d.]+s\)$", "$1"),
    (Runner, r"^((?:ok  |FAIL)\t\S+\t)(?:[\d.]+s|\(cached\))", "$1…"),
    (Runner, r"^go: downloading .*", ""),
    (Runner, r"^(goroutine )\d+( \[)", "$1…$2"),
    // jest, vitest, mocha, node --test, npm and pnpm
    (Runner, r"^( *(?:[✓✔✕✖×√▶❯]|PASS|FAIL) .*?) \(?[\d.]+ ?m?s\)?$", "$1"),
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
    (AfterOpening, r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z| ?[+-]\d\d:?\d\d)?", "…"),
    (
        AfterOpening,
        r"\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) \w+ +\w+ \d\d:\d\d:\d\d [-+\w ]+ \d{4}",
        "…",
    ),
    (AfterOpening, r"\b0x[0-9a-f]{9,16}\b", "0x…"),
    (AfterOpening, r"((?:127\.0\.0\.1|localhost):)[3-6]\d{4}\b", "$1…"),
    (AfterOpening, r"(/scratch/tmp/)(?:pytest-of-[^/]+/pytest-\d+|go-build\d+)", "$1…"),
];

static ANY: LazyLock<RegexSet> = LazyLock::new(|| {
    #[expect(clippy::expect_used, reason = "the patterns are constant, and tests use them")]
    RegexSet::new(BUILT_IN.iter().map(|(_, source, _)| ascii(source))).expect("valid masks")
});
static EACH: [OnceLock<Regex>; BUILT_IN.len()] = [const { OnceLock::new() }; BUILT_IN.len()];

/// The size of a folder, of `.git` and of a compiled file depends on the machine.
static UNSIZED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^([dl][-rwxs]{3}) \S+ |^(-[-rwxs]{3}) \S+ (\.git|.*\.pyc)$"));

/// Programs and tools that list in the order of the file system, of threads, or of the locale.
static LISTS: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(?-u:\b)(?:ls|find|fd|tree|du|rg|grep|Grep|Glob)(?-u:\b)"));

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
            Err(error) => {
                let error = error.to_string();
                let why = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
                Err(source.span.error("this is not a regular expression").help(why))
            }
        };
        let mut found = Diagnostics::default();
        let masks = patterns.iter().filter_map(|source| found.take(compile(source))).collect();
        found.or(Self(masks))
    }

    pub(crate) fn sources(&self) -> Vec<String> {
        self.0.iter().map(|mask| mask.as_str().to_owned()).collect()
    }

    /// The lines of `text` that mean something. `call` is what it is the output of, if anything.
    pub(crate) fn lines(&self, text: &str, kind: Kind, call: &str) -> Vec<String> {
        let is_listing = LISTS.is_match(call);
        let mut is_unordered = is_listing;
        let mut lines = Vec::new();
        for original in text.lines() {
            let mut line = Cow::Borrowed(original);
            for index in ANY.matches(original) {
                let (reach, source, replacement) = BUILT_IN[index];
                if reach != AfterOpening || matches!(kind, Kind::Message | Kind::Output) {
                    let mask = EACH[index].get_or_init(|| pattern(&ascii(source)));
                    line = mask.replace_all(&line, replacement).into_owned().into();
                    is_unordered |= reach == Runner;
                }
            }
            if line != original {
                line = UNSIZED.replace(&line, "$1$2 $3").into_owned().into();
            }
            let line = (self.0.iter())
                .fold(line.into_owned(), |line, mask| mask.replace_all(&line, "…").into_owned());
            let is_of_git = is_listing && line.trim_start_matches("./").starts_with(".git/");
            if !is_of_git && (original.is_empty() || !line.is_empty()) {
                lines.push(line);
            }
        }
        if is_unordered {
            lines.sort_unstable();
        }
        lines
    }
}
