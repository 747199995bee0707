//! Taking a run back to an earlier moment, files and state together.

use tackroom_core::{Activity, Diagnostic, Event, EventKind, Status};

use super::{Run, RunError};
use crate::state::in_effect;

/// A moment in a run.
#[derive(Clone, Debug)]
pub struct Point {
    pub step: String,
    /// Which visit to the step; by default, the last.
    pub visit: Option<u32>,
    /// Keep this many of the built-in agent's turns. By default, go back to before the visit began.
    pub turn: Option<u32>,
}

impl Run {
    /// The files as they are now are kept as a snapshot first, so nothing is lost.
    pub async fn rewind(mut self, to: &Point) -> Result<(), RunError> {
        let keep = match self.can_rewind(to).await {
            Ok(keep) => keep,
            Err(refusal) => return self.refuse(refusal).await,
        };
        self.resume(None).await?;
        let before = self.state().tree.clone();
        self.journal.rewind(keep).await?;
        self.restore(self.state().tree.clone()).await?;
        let moment = to.turn.map_or("the start".to_owned(), |turn| format!("turn {turn}"));
        let reason = format!(
            "rewound to {moment} of step `{}`; the files it had are kept in the tree {before}",
            to.step
        );
        self.stop(Status::Paused, reason).await
    }

    /// How many events to keep, if the moment exists and the branch is still ours to move.
    async fn can_rewind(&mut self, to: &Point) -> Result<usize, RunError> {
        let refused = |why: &dyn ToString| RunError::Refused(why.to_string());
        let keep = to.find(&self.journal.trace().await?).map_err(|why| refused(&why))?;
        self.desk.open().await?.advance(&self.state().tip).await.map_err(|why| refused(&why))?;
        Ok(keep)
    }
}

impl Point {
    /// How many events lead up to this moment.
    fn find(&self, trace: &[Event]) -> Result<usize, Diagnostic> {
        let live = in_effect(trace);
        let starts = || {
            let started = live
                .iter()
                .filter(|(_, event)| matches!(event.kind, EventKind::VisitStarted { .. }));
            started.filter_map(|(index, event)| Some((*index, event.place.as_ref()?)))
        };
        let wanted = starts().rfind(|(_, place)| {
            place.step.as_str() == self.step && self.visit.is_none_or(|n| n == place.visit)
        });
        let Some((start, place)) = wanted else {
            let visit = self.visit.map_or("visit".to_owned(), |visit| format!("visit {visit}"));
            let steps = starts()
                .filter(|(_, place)| place.visit == 1)
                .map(|(_, place)| place.step.as_str());
            let others = steps.filter(|step| *step != self.step);
            return Err(Diagnostic::new(format!("the run has no {visit} to step `{}`", self.step))
                .suggest(&self.step, others));
        };
        let Some(turn) = self.turn else { return Ok(start) };
        let visit: Vec<_> =
            live.iter().filter(|(_, event)| event.place.as_ref() == Some(place)).collect();
        end_of_turn(&visit, turn)
    }
}

/// A turn is one model call with the results of its tool calls, and the snapshots after them.
fn end_of_turn(visit: &[&(usize, &Event)], turn: u32) -> Result<usize, Diagnostic> {
    let did = |wanted: fn(&Activity) -> bool| move |(_, event): &&&(usize, &Event)| matches!(&event.kind, EventKind::Agent(activity) if wanted(activity));
    let is_builtin =
        did(|activity| matches!(activity, Activity::Session { agent, .. } if agent == "builtin"));
    if !visit.iter().any(|entry| is_builtin(&entry)) {
        return Err(Diagnostic::new("only the built-in agent's conversation can be cut at a turn")
            .help("leave out `--turn`"));
    }
    let turns: Vec<_> =
        visit.iter().filter(did(|activity| matches!(activity, Activity::Spent(_)))).collect();
    let Some((spent, _)) = turn.checked_sub(1).and_then(|turn| turns.get(turn as usize)) else {
        return Err(Diagnostic::new(format!("that visit has turns 1 to {}", turns.len())));
    };
    let belongs = |kind: &EventKind| {
        matches!(
            kind,
            EventKind::Agent(Activity::ToolResult(_) | Activity::Instructions { .. })
                | EventKind::Snapshot { .. }
                | EventKind::Tick
        )
    };
    let rest = visit
        .iter()
        .filter(|(index, _)| index > spent)
        .take_while(|(_, event)| belongs(&event.kind));
    Ok(rest.last().map_or(*spent, |(index, _)| *index) + 1)
}
