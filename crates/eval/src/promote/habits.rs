//! What a run's conduct lets a case expect of the next: tools, money and time.

use tackroom_check::{Tests, tools_called};
use tackroom_core::{Activity, EventKind};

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
        let called = tools_called(&trace, tests, &passage.state.start.worktree);
        let used = |name: &&str| called.contains(*name);
        let ways: Vec<_> = WAYS_TO_WRITE.into_iter().filter(used).collect();
        let way = ways.first().filter(|_| ways.len() == 1 && passage.is_finished());

        let (cost, seconds) = match passage.visit {
            Some(visit) => (visit.cost, visit.seconds + setup_seconds(passage)),
            None => (passage.report.cost, passage.report.seconds),
        };
        let headroom = if passage.is_finished() { HEADROOM } else { HEADROOM_IF_UNFINISHED };
        let has_worked =
            passage.events.iter().any(|event| matches!(event.kind, EventKind::AttemptEnded { .. }));
        let usd = cost.usd().filter(|_| has_worked);
        Self {
            tools: STAPLES.into_iter().filter(used).chain(way.copied()).collect(),
            max_cost_usd: usd.map(|usd| ((usd * headroom * 100.0).ceil() / 100.0).max(LEAST_USD)),
            max_seconds: has_worked.then(|| (seconds * headroom).max(LEAST_SECONDS).ceil() as u64),
        }
    }
}

/// A trial of one step has to be set up too.
fn setup_seconds(passage: &Passage<'_>) -> f64 {
    let ready = passage.lead_up.iter().find(|event| event.kind == EventKind::WorkspaceReady);
    ready.map_or(0.0, |event| event.worked_ms as f64 / 1000.0)
}
