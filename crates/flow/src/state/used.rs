//! The money, turns and time that a run or a visit has used.

use tackroom_core::{Activity, Cost, Event, EventKind, Usage};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Used {
    pub(crate) cost: Cost,
    pub(crate) usage: Usage,
    pub(crate) turns: u32,
    pub(crate) worked_ms: u64,
}

impl Used {
    pub(crate) fn seconds(&self) -> f64 {
        self.worked_ms as f64 / 1000.0
    }

    pub(super) fn add(&mut self, event: &Event, elapsed_ms: u64) {
        self.worked_ms += elapsed_ms;
        if let Some(spend) = event.kind.spend() {
            self.cost += spend.cost;
            self.usage += spend.usage;
        }
        if let EventKind::Agent(Activity::Spent(spend)) = &event.kind {
            self.turns += spend.calls;
        }
    }
}
