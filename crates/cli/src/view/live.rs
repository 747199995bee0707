//! A run's progress as it happens: plain lines, and on a terminal a status line under them.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use tackroom_core::{Activity, Cost, Event, EventKind, RunId, StepId};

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
    cost: Cost,
    /// What each step that is under way is doing, or with no step the run.
    busy: BTreeMap<Option<StepId>, Doing>,
}

#[derive(Debug, Default)]
struct Doing {
    attempt: Option<u32>,
    what: String,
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
        self.cost += event.kind.spend().map_or(Cost::ZERO, |spend| spend.cost);
        let step = event.place.as_ref().map(|place| place.step.clone());
        let what = match &event.kind {
            EventKind::SettingUp { .. } => "setting up".to_owned(),
            EventKind::AttemptStarted { .. } | EventKind::Agent(Activity::ToolResult(_)) => {
                "working".to_owned()
            }
            EventKind::Agent(Activity::ToolCall(call)) => tool(call),
            EventKind::Checking { name } => format!("checking {name}"),
            EventKind::Waiting { .. } => "waiting for the provider".to_owned(),
            EventKind::AttemptEnded { .. } | EventKind::Judged { .. } => String::new(),
            EventKind::VisitEnded { .. } | EventKind::WorkspaceReady => {
                self.busy.remove(&step);
                return;
            }
            _ => return,
        };
        let doing = self.busy.entry(step).or_default();
        doing.what = what;
        if let EventKind::AttemptStarted { attempt, agent: Some(_) } = event.kind {
            doing.attempt = Some(attempt);
        }
    }

    fn status(&self) -> String {
        let busy = self.busy.iter().filter(|(_, doing)| !doing.what.is_empty());
        let busy = busy.map(|(step, Doing { attempt, what })| {
            let step = step.as_ref().map(StepId::to_string);
            let attempt = attempt.map(|attempt| format!("attempt {attempt}"));
            Vec::from_iter([step, attempt, Some(what.clone())].into_iter().flatten()).join(" · ")
        });
        let busy = Some(Vec::from_iter(busy).join(" | ")).filter(|busy| !busy.is_empty());
        Vec::from_iter([self.cost.to_string()].into_iter().chain(busy)).join(" · ").plain()
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_status_line_names_every_step_that_is_at_work() {
        let mut seen = Seen::default();
        let mut after = |step: &str, mut event: serde_json::Value| {
            let stamp =
                json!({"at": "2027-01-01T00:00:00Z", "worked_ms": 0, "step": step, "visit": 1});
            event.as_object_mut().unwrap().extend(stamp.as_object().unwrap().clone());
            seen.follow(&serde_json::from_value(event).unwrap());
            seen.status().split_once(" · ").unwrap().1.to_owned()
        };
        after("all/a", json!({"type": "attempt_started", "attempt": 2, "agent": "claude"}));
        assert_eq!(
            after("all/b", json!({"type": "attempt_started", "attempt": 1, "agent": null})),
            "all/a · attempt 2 · working | all/b · working"
        );
        let ended = json!({"type": "attempt_ended", "tree": "t", "reply": {"text": ""}});
        assert_eq!(after("all/a", ended), "all/b · working");
    }
}
