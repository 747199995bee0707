//! What a run's conduct lets a case expect of the next: tools, money and time.

use std::path::Path;

use tackroom_check::{Tests, tools_called};
use tackroom_core::{Activity, Cost, EventKind};

use super::Passage;

/// Any sound way to do the work again is likely to take these, if this one did.
const STAPLES: [&str; 2] = ["read_file", "run_tests"];
/// One can stand in for another, so a run that mixed them shows no habit.
const WAYS_TO_WRITE: [&str; 3] = ["edit_file", "write_file", "apply_patch"];

const HEADROOM: f64 = 3.0;
/// Work that was cut short says less about what all of it takes.
const HEADROOM_IF_UNFINISHED: f64 = 6.0;
const LEAST_USD: f64 = 0.05;
const LEAST_SECONDS: f64 = 120.0;

#[derive(Debug)]
pub struct Habits {
    pub tools: Vec<&'static str>,
    /// Absent if the cost is unknown. Both are if the run stopped before any work was done.
    pub max_cost_usd: Option<f64>,
    pub max_seconds: Option<u64>,
}

impl Habits {
    pub fn new(passage: &Passage<'_>, tests: &Tests) -> Self {
        let trace: Vec<Activity> = (passage.events.iter())
            .filter_map(|event| match &event.kind {
                EventKind::Agent(activity) => Some(activity.clone()),
                _ => None,
            })
            .collect();
        let (cost, seconds) = match passage.visit {
            Some(visit) => (visit.cost, visit.seconds + setup_seconds(passage)),
            None => (passage.report.cost, passage.report.seconds),
        };
        let has_worked =
            passage.events.iter().any(|event| matches!(event.kind, EventKind::AttemptEnded { .. }));
        let used = has_worked.then_some((cost, seconds));
        Self::of(&trace, tests, &passage.state.start.worktree, used, passage.is_finished())
    }

    /// Nothing says that a transcript's turn ended well, so it counts as unfinished.
    pub fn of_turn(trace: &[Activity], seconds: f64, tests: &Tests, cwd: &Path) -> Self {
        let costs = trace.iter().filter_map(Activity::spend).map(|spend| spend.cost);
        let used = costs.clone().next().map(|_| (costs.sum(), seconds));
        Self::of(trace, tests, cwd, used, false)
    }

    /// Without what another kind of agent may lack: the same tools, and a known cost.
    #[must_use]
    pub fn of_any_agent(self) -> Self {
        Self { tools: Vec::new(), max_cost_usd: None, ..self }
    }

    /// `used` is the money and the seconds, if any work was done.
    fn of(
        trace: &[Activity],
        tests: &Tests,
        root: &Path,
        used: Option<(Cost, f64)>,
        is_finished: bool,
    ) -> Self {
        let called = tools_called(trace, tests, root);
        let was_called = |name: &&str| called.contains(*name);
        let ways: Vec<_> = WAYS_TO_WRITE.into_iter().filter(was_called).collect();
        let way = ways.first().filter(|_| ways.len() == 1 && is_finished);
        let headroom = if is_finished { HEADROOM } else { HEADROOM_IF_UNFINISHED };
        let (usd, seconds) = (used.and_then(|(cost, _)| cost.usd()), used.map(|(_, it)| it));
        Self {
            tools: STAPLES.into_iter().filter(was_called).chain(way.copied()).collect(),
            max_cost_usd: usd.map(|usd| ((usd * headroom * 100.0).ceil() / 100.0).max(LEAST_USD)),
            max_seconds: seconds.map(|it| (it * headroom).max(LEAST_SECONDS).ceil() as u64),
        }
    }
}

/// A trial of one step has to be set up too.
fn setup_seconds(passage: &Passage<'_>) -> f64 {
    let ready = passage.lead_up.iter().find(|event| event.kind == EventKind::WorkspaceReady);
    ready.map_or(0.0, |event| event.worked_ms as f64 / 1000.0)
}
