//! The part of a run that becomes a case: all of it, or one visit to a step with any inside it.

use tackroom_core::{Diagnostic, Event, EventKind, Place, StepId, TreeId, text};
use tackroom_flow::{Report, State, VisitReport, in_effect};

#[derive(Debug)]
pub struct Passage<'a> {
    pub state: &'a State,
    pub report: &'a Report,
    /// Absent for the whole run.
    pub visit: Option<&'a VisitReport>,
    /// The trace up to its first event, and with it.
    pub lead_up: &'a [Event],
    /// The files that it began with.
    pub before: &'a TreeId,
    /// Those that no rewind has undone.
    pub events: Vec<&'a Event>,
}

/// What one visit did to the files.
#[derive(Debug)]
pub(super) struct Stay<'a> {
    pub(super) step: &'a StepId,
    pub(super) before: &'a TreeId,
    /// Absent unless it ended.
    pub(super) after: Option<&'a TreeId>,
    pub(super) agent_ran: bool,
}

impl<'a> Passage<'a> {
    pub fn whole(trace: &'a [Event], state: &'a State, report: &'a Report) -> Self {
        let events = in_effect(trace).into_iter().map(|(_, event)| event).collect();
        let before = &state.start.base_tree;
        Self { state, report, visit: None, lead_up: &trace[..1], before, events }
    }

    /// Visit `number` to `step`, or else the last.
    pub fn of_step(
        trace: &'a [Event],
        state: &'a State,
        report: &'a Report,
        step: &str,
        number: Option<u32>,
    ) -> Result<Self, Diagnostic> {
        let visits: Vec<_> =
            report.steps.iter().filter(|visit| visit.id.as_str() == step).collect();
        let missing = || match visits.len() {
            0 => Diagnostic::new(format!("the run never came to step `{step}`"))
                .suggest(step, report.steps.iter().map(|visit| visit.id.as_str())),
            made => Diagnostic::new(format!(
                "the run made only {} to step `{step}`",
                text::count(made, "visit")
            )),
        };
        let wanted = visits.iter().rfind(|visit| number.is_none_or(|n| visit.visit == n));
        let visit = *wanted.ok_or_else(missing)?;

        let place = Some(Place { step: visit.id.clone(), visit: visit.visit });
        let live = in_effect(trace);
        let start = live.iter().rev().find_map(|&(at, event)| match &event.kind {
            EventKind::VisitStarted { before, .. } if event.place == place => Some((at, before)),
            _ => None,
        });
        let (start, before) = start.ok_or_else(missing)?;
        let events = (live.into_iter().filter(|(at, _)| *at >= start).map(|(_, event)| event))
            .filter(|event| event.place.as_ref().is_some_and(|it| visit.id.holds(&it.step)))
            .take_while(|event| event.place == place || !is_at(event, &visit.id));
        let (visit, lead_up) = (Some(visit), &trace[..=start]);
        Ok(Self { state, report, visit, lead_up, before, events: events.collect() })
    }

    /// Whether it passed its checks in the end.
    pub fn is_finished(&self) -> bool {
        self.visit.map_or(self.state.is_done(), |visit| visit.ended)
    }

    pub fn asked_a_person(&self) -> bool {
        self.events.iter().any(|event| matches!(event.kind, EventKind::Asked { .. }))
    }

    /// Every visit in it.
    pub fn places(&self) -> Vec<Place> {
        let starts =
            self.events.iter().filter(|it| matches!(it.kind, EventKind::VisitStarted { .. }));
        starts.filter_map(|event| event.place.clone()).collect()
    }

    /// Those of its outermost steps. What the steps inside one did counts as that one's doing.
    pub(super) fn stays(&self) -> Vec<Stay<'a>> {
        let mut stays = Vec::<Stay<'a>>::new();
        for event in &self.events {
            let Some(Place { step, .. }) = &event.place else { continue };
            match (&event.kind, stays.last_mut()) {
                (_, Some(stay)) if stay.step != step && stay.step.holds(step) => {}
                (EventKind::VisitStarted { before, .. }, _) => {
                    stays.push(Stay { step, before, after: None, agent_ran: false });
                }
                (EventKind::AttemptStarted { agent: Some(_), .. }, Some(stay)) => {
                    stay.agent_ran = true;
                }
                (EventKind::VisitEnded { tree, .. }, Some(stay)) => stay.after = Some(tree),
                _ => {}
            }
        }
        stays
    }
}

fn is_at(event: &Event, step: &StepId) -> bool {
    event.place.as_ref().is_some_and(|place| place.step == *step)
}
