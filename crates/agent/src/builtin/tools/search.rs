//! `search_files`: a parallel search of the files as they are now, with results in a fixed order.

use std::collections::BinaryHeap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use grep_regex::{RegexMatcher, RegexMatcherBuilder};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, sinks};
use ignore::gitignore::{Gitignore, GitignoreBuilder};
use ignore::{WalkBuilder, WalkState};
use tackroom_core::text;
use tokio_util::sync::CancellationToken;

use super::Files;
use super::files::MAX_FILE_BYTES;

const MAX_LINES: usize = 200;
const MAX_LINE_BYTES: usize = 240;

pub(super) async fn search(
    files: &Files,
    pattern: &str,
    glob: Option<&str>,
    room: usize,
) -> Result<String, String> {
    let mut matcher = RegexMatcherBuilder::new();
    // `$` matches before CRLF too, and lines are still split as the searcher splits them.
    matcher.multi_line(true).crlf(true).line_terminator(Some(b'\n'));
    let matcher = matcher.build(pattern).map_err(|error| {
        let error = text::clip(&error.to_string(), room).into_owned();
        format!("{error}\nMend the pattern. Put \\ before a character like ( to find it as it is.")
    })?;
    let filter =
        glob.filter(|glob| !glob.is_empty() && *glob != ".").map(Filter::new).transpose()?;
    let abandoned = CancellationToken::new();
    let _on_drop = abandoned.clone().drop_guard();
    let search = Search { root: files.root().to_owned(), matcher, filter, abandoned };
    let walker = files.walker();
    let found = tokio::task::spawn_blocking(move || search.run(&walker)).await;
    Ok(found.map_err(|error| format!("The search failed: {error}. Use run_command."))?.report(room))
}

/// A glob as in an ignore file: one without a slash applies in every folder. `!` inverts it.
struct Filter {
    glob: Gitignore,
    wanted: bool,
}

impl Filter {
    fn new(glob: &str) -> Result<Self, String> {
        let pattern = glob.trim_start_matches('!');
        let pattern = pattern.strip_prefix("./").unwrap_or(pattern);
        let built = GitignoreBuilder::new(".").add_line(None, pattern).and_then(|all| all.build());
        let built = built.map_err(|error| format!("{error}. Write a glob like *.py or src/**."))?;
        Ok(Self { glob: built, wanted: !glob.starts_with('!') })
    }

    fn admits(&self, relative: &Path) -> bool {
        self.glob.matched_path_or_any_parents(relative, false).is_ignore() == self.wanted
    }
}

struct Search {
    root: PathBuf,
    matcher: RegexMatcher,
    filter: Option<Filter>,
    abandoned: CancellationToken,
}

impl Search {
    fn run(&self, walker: &WalkBuilder) -> Found {
        let found = Mutex::new(Found::default());
        walker.build_parallel().run(|| {
            // Each thread has its own, so that none waits for another's scratch space.
            let (matcher, found) = (self.matcher.clone(), &found);
            let mut searcher = SearcherBuilder::new()
                .binary_detection(BinaryDetection::quit(0))
                .heap_limit(Some(MAX_FILE_BYTES))
                .build();
            Box::new(move |entry| {
                if let Ok(entry) = entry
                    && entry.file_type().is_some_and(|kind| kind.is_file())
                {
                    self.file(entry.path(), &mut searcher, &matcher, found);
                }
                if self.abandoned.is_cancelled() { WalkState::Quit } else { WalkState::Continue }
            })
        });
        found.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    fn file(
        &self,
        path: &Path,
        searcher: &mut Searcher,
        matcher: &RegexMatcher,
        found: &Mutex<Found>,
    ) {
        let relative = || path.strip_prefix(&self.root).unwrap_or(path);
        if self.filter.as_ref().is_some_and(|filter| !filter.admits(relative())) {
            return;
        }
        let (mut lines, mut count) = (Vec::new(), 0);
        let collect = sinks::Bytes(|number, line| {
            count += 1;
            if count <= MAX_LINES {
                lines.push((number, excerpt(line)));
            }
            Ok(true)
        });
        let unread = searcher.search_path(matcher, path, collect).is_err();
        if count > 0 || unread {
            let mut found = found.lock().unwrap_or_else(PoisonError::into_inner);
            found.unread += usize::from(unread);
            found.add(relative(), lines, count);
        }
    }
}

fn excerpt(line: &[u8]) -> String {
    let line = line.trim_ascii_end();
    let start = String::from_utf8_lossy(&line[..line.len().min(MAX_LINE_BYTES)]);
    if line.len() > MAX_LINE_BYTES { format!("{start}…") } else { start.into_owned() }
}

/// The first matches by path and line, whichever order the threads found them in.
#[derive(Default)]
struct Found {
    first: BinaryHeap<(PathBuf, u64, String)>,
    lines: usize,
    files: usize,
    unread: usize,
}

impl Found {
    fn add(&mut self, path: &Path, lines: Vec<(u64, String)>, count: usize) {
        self.lines += count;
        self.files += usize::from(count > 0);
        if self.first.len() == MAX_LINES && self.first.peek().is_some_and(|last| *last.0 < *path) {
            return;
        }
        self.first.extend(lines.into_iter().map(|(number, line)| (path.to_owned(), number, line)));
        while self.first.len() > MAX_LINES {
            self.first.pop();
        }
    }

    fn report(self, room: usize) -> String {
        let mut used = 0;
        let lines = self.first.into_sorted_vec().into_iter();
        let lines = lines.map(|(path, number, line)| format!("{}:{number}:{line}", path.display()));
        let mut report = Vec::from_iter(lines.take_while(|line| {
            used += line.len() + 1;
            used <= room
        }));
        if self.lines == 0 {
            report.push("No matches. Try a wider pattern or glob.".to_owned());
        } else if report.len() < self.lines {
            let (left_out, files) = (self.lines - report.len(), text::count(self.files, "file"));
            report.push(format!(
                "[{left_out} more left out, of {} in {files}. Narrow the pattern or the glob.]",
                self.lines
            ));
        }
        if self.unread > 0 {
            report.push(format!(
                "[{} could not be read to the end.]",
                text::count(self.unread, "file")
            ));
        }
        report.join("\n")
    }
}
