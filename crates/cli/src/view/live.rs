//! A run's progress as it happens: plain lines, and on a terminal a status line under them.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use tackroom_core::{Activity, Cost, Event, EventKind, RunId};

use super::narrator::{Narrator, tool};
use super::paint::Paint;
use crate::terminal::Terminal;

#[derive(Debug)]
pub(crate) struct Live {
    terminal: Terminal,
    /// Draws nothing unless stderr is a terminal.
    status: ProgressBar,
    seen: Mutex<Seen>,
}

#[derive(Debug, Default)]
struct Seen {
    run: Option<RunId>,
    narrator: Narrator,
    step: String,
    attempt: Option<u32>,
    doing: String,
    cost: Cost,
}

impl Live {
    pub(crate) fn new(terminal: Terminal) -> Self {
        let style = ProgressStyle::with_template("{spinner} {elapsed} · {wide_msg}");
        let status = ProgressBar::new_spinner()
            .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()));
        Self { terminal, status, seen: Mutex::default() }
    }

    pub(crate) fn show(&self, run: &RunId, event: &Event) {
        let mut seen = self.seen();
        if seen.run.replace(run.clone()).is_none() && !self.status.is_hidden() {
            self.status.enable_steady_tick(Duration::from_millis(120));
        }
        seen.follow(event);
        if let Some(line) = seen.narrator.tell(run, event) {
            self.status.suspend(|| self.terminal.say(&line));
        }
        self.status.set_message(seen.status());
    }

    /// Clears the status line. Returns the run that was shown, if it got that far.
    pub(crate) fn finish(&self) -> Option<RunId> {
        self.status.finish_and_clear();
        self.seen().run.take()
    }

    fn seen(&self) -> MutexGuard<'_, Seen> {
        self.seen.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Seen {
    fn follow(&mut self, event: &Event) {
        self.step = event.place.as_ref().map(|place| place.step.to_string()).unwrap_or_default();
        self.cost += event.kind.spend().map_or(Cost::ZERO, |spend| spend.cost);
        self.doing = match &event.kind {
            EventKind::SettingUp { .. } => "setting up".to_owned(),
            EventKind::VisitStarted { .. } | EventKind::VisitEnded { .. } => {
                self.attempt = None;
                String::new()
            }
            EventKind::AttemptStarted { attempt, agent } => {
                self.attempt = agent.is_some().then_some(*attempt);
                "working".to_owned()
            }
            EventKind::Agent(Activity::ToolCall(call)) => tool(call),
            EventKind::Agent(Activity::ToolResult(_)) => "working".to_owned(),
            EventKind::Checking { name } => format!("checking {name}"),
            EventKind::Waiting { .. } => "waiting for the provider".to_owned(),
            _ => return,
        };
    }

    fn status(&self) -> String {
        let attempt = self.attempt.map(|attempt| format!("attempt {attempt}")).unwrap_or_default();
        let parts = [self.cost.to_string(), self.step.clone(), attempt, self.doing.clone()];
        parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ").plain()
    }
}
