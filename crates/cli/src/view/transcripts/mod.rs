//! What `transcripts` prints, and the small forms that its views share.

mod conversations;
mod labels;
mod score;
mod stats;
mod trend;

use std::path::Path;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use jiff::Timestamp;

use super::paint::moment;

pub(crate) use conversations::{list, outline, trace, turns};
pub(crate) use labels::{card, drift, labelled, question};
pub(crate) use score::score;
pub(crate) use stats::stats;
pub(crate) use trend::trend;

/// Names files as seen from the working directory, where they lie below it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Places<'a>(pub(crate) &'a Path);

impl Places<'_> {
    fn file(self, file: &Path) -> String {
        file.strip_prefix(self.0).unwrap_or(file).display().to_string()
    }

    fn line(self, file: &Path, line: u64) -> String {
        format!("{}:{line}", self.file(file))
    }
}

/// Draws nothing unless stderr is a terminal.
#[derive(Debug)]
pub(crate) struct Bar(ProgressBar);

impl Bar {
    pub(crate) fn new(things: &'static str) -> Self {
        let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {msg} · {elapsed}");
        let bar =
            ProgressBar::no_length().with_message(things).with_finish(ProgressFinish::AndClear);
        Self(bar.with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar())))
    }

    pub(crate) fn show(&self, done: usize, all: usize) {
        self.0.set_length(all as u64);
        self.0.set_position(done as u64);
    }
}

fn when(at: Option<Timestamp>) -> String {
    at.map_or("undated".to_owned(), moment)
}

/// `812`, `14.3k`, `757M`.
fn amount(number: u64) -> String {
    let units = [(1e12, "T"), (1e9, "B"), (1e6, "M"), (1e3, "k")];
    match units
        .into_iter()
        .map(|(size, unit)| (number as f64 / size, unit))
        .find(|it| it.0 >= 0.9995)
    {
        Some((scaled, unit)) => format!("{scaled:.*}{unit}", usize::from(scaled < 99.95)),
        None => number.to_string(),
    }
}
