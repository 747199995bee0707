//! An eval's progress: what it may spend, and then a bar on a terminal or a line now and then in a pipe.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use tackroom_core::{Cost, Verdict, text};
use tackroom_project::Happening;

use crate::terminal::Terminal;

const BETWEEN_LINES: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub(crate) struct Tracker {
    terminal: Terminal,
    /// Draws nothing unless stderr is a terminal.
    bar: ProgressBar,
    seen: Mutex<Seen>,
}

#[derive(Debug)]
struct Seen {
    price: Option<(f64, bool)>,
    failed: usize,
    errors: usize,
    last_line: Instant,
}

impl Tracker {
    pub(crate) fn new(terminal: Terminal) -> Self {
        let style =
            ProgressStyle::with_template("{bar:30} {pos}/{len} trials · {elapsed} · {wide_msg}");
        let bar = ProgressBar::no_length()
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
        Self {
            terminal,
            bar,
            seen: Mutex::new(Seen { price: None, failed: 0, errors: 0, last_line: Instant::now() }),
        }
    }

    pub(crate) fn show(&self, happening: Happening<'_>) {
        let mut seen = self.seen.lock().unwrap_or_else(PoisonError::into_inner);
        match happening {
            Happening::Priced { usd_a_trial, is_a_limit } => {
                seen.price = Some((usd_a_trial, is_a_limit))
            }
            Happening::Planned { cases, least, most, earlier } => {
                self.bar.suspend(|| self.terminal.say(&plan(cases, least, most, seen.price)));
                if earlier > 0 {
                    let trials = text::count(earlier, "trial");
                    self.terminal.say(&format!("Going on with an unfinished eval, which has {trials}; `--fresh` starts anew."));
                }
                (seen.failed, seen.errors) = (0, 0);
                self.begin(earlier, least as usize);
            }
            Happening::Replaying { cases } => {
                self.terminal.say(&format!("Replaying {}", text::count(cases, "case")));
                self.begin(0, cases);
            }
            Happening::Note(text) => self.bar.suspend(|| self.terminal.say(&text::printable(text))),
            Happening::Ended { trial, spent } => {
                seen.failed += usize::from(trial.verdict == Verdict::Fail);
                seen.errors += usize::from(trial.verdict == Verdict::Error && !trial.stale);
                self.bar.inc(1);
                let done = self.bar.position();
                self.bar.set_length(self.bar.length().unwrap_or_default().max(done));
                let status = || {
                    format!(
                        "{} failed, {}, {spent}",
                        seen.failed,
                        text::count(seen.errors, "error")
                    )
                };
                if !self.bar.is_hidden() {
                    self.bar.set_message(status());
                } else if seen.last_line.elapsed() >= BETWEEN_LINES {
                    self.terminal.say(&format!(
                        "{} so far: {}",
                        text::count(done as usize, "trial"),
                        status()
                    ));
                    seen.last_line = Instant::now();
                }
            }
        }
    }

    fn begin(&self, done: usize, of: usize) {
        self.bar.set_length(of as u64);
        self.bar.set_position(done as u64);
        if !self.bar.is_hidden() {
            self.bar.enable_steady_tick(Duration::from_millis(250));
        }
    }

    pub(crate) fn finish(&self) {
        self.bar.finish_and_clear();
    }
}

fn plan(cases: usize, least: u32, most: u32, price: Option<(f64, bool)>) -> String {
    let runs = text::count(most as usize, "agent run");
    let runs = if least == most { runs } else { format!("at least {least} and at most {runs}") };
    let money =
        match price.map(|(usd, is_a_limit)| (Cost::Known(usd * f64::from(most)), is_a_limit)) {
            Some((most, true)) => format!(", for at most {most} by the cases' budgets"),
            Some((most, false)) => format!(", for up to {most} at the baseline's costs"),
            None => String::new(),
        };
    format!("{}: {runs}{money}", text::count(cases, "case"))
}
