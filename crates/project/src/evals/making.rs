//! One trial, from its ticket to what is stored of it, on whichever machine has the bench.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tackroom_core::{Activity, Cost, Event, EventKind, RunId, Verdict};
use tackroom_eval::sampling::Ticket;
use tackroom_eval::{Case, Meter, Trial};
use tackroom_flow::{Observer, Report, State};
use tackroom_store::TrialRow;
use tackroom_tape::Tape;
use tokio_util::sync::CancellationToken;

use super::bench::{Bench, Blend, Effort, Order};

/// Where a trial gets the model's replies, and whether it keeps them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Playing {
    Live,
    Recorded,
    Replayed,
    /// Replayed, but for its judges.
    Rejudged,
}

#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub(super) case: &'a Case,
    pub(super) ticket: Ticket,
    pub(super) blend: Option<&'a Blend>,
    pub(super) playing: Playing,
    pub(super) meter: &'a Meter,
}

pub(super) struct Made {
    pub(super) trial: Trial,
    /// Absent if it could not even begin.
    pub(super) row: Option<TrialRow>,
    /// If one was wanted: its tape, or why there can be none.
    pub(super) tape: Option<Result<Tape, String>>,
}

impl Bench {
    /// `pay` is to add a cost to the request's meter. Nothing if the eval stopped it half way.
    pub(super) async fn make(
        &self,
        Request { case, ticket, blend, playing, meter }: Request<'_>,
        pay: impl Fn(Cost) + Send + Sync + 'static,
        wants_tape: impl Fn(Verdict) -> bool,
        interrupt: &CancellationToken,
    ) -> Option<Made> {
        let (rejudged, stop) = (playing == Playing::Rejudged, interrupt.child_token());
        let replayed = rejudged || playing == Playing::Replayed;
        let order = Order {
            case,
            arm: ticket.arm,
            blend,
            checks: case.checks.clone(),
            effort: Effort::Real,
            observer: match replayed {
                true => Arc::new(move |_, event| match &event.kind {
                    EventKind::Graded(spend) if rejudged => pay(spend.cost),
                    _ => {}
                }),
                false => metering(meter, pay, &stop),
            },
            interrupt: &stop,
        };
        let unbegun = |why: &str, stale| {
            let trial = Trial { replayed, stale, ..Trial::never_begun(&case.id, ticket, why) };
            Some(Made { trial, row: None, tape: None })
        };
        let played = match playing {
            Playing::Live => self.live(&order, false).await,
            Playing::Recorded => self.live(&order, true).await,
            Playing::Replayed | Playing::Rejudged => match self.tape_of(case) {
                Ok(tape) => self.replay(&order, tape, rejudged).await,
                Err(why) => return unbegun(&why, true),
            },
        };
        let begun = played.and_then(|it| Ok((State::of(&RunId::new(&case.id), &it.trace)?, it)));
        let (state, played) = match begun {
            Ok(begun) => begun,
            Err(why) => return unbegun(&why.to_string(), false),
        };
        let report = Report::new(&state, || false);
        let mut trial = Trial { replayed, ..Trial::new(&case.id, ticket, report, &played.trace) };
        if trial.verdict == Verdict::Error && stop.is_cancelled() {
            return None;
        }
        let mut tape = None;
        if wants_tape(trial.verdict) {
            let made = self.tape(&order, &played).await.map_err(|error| error.to_string());
            tape = Some(made.and_then(|made| made.map_err(str::to_owned)));
        }
        trial.lacks_judge = played.lacks_judge(case);
        if rejudged {
            trial.set_judges_apart(&played.trace);
        }
        if let Some(recording) = played.recording.filter(|_| !replayed) {
            trial.model_calls = trial.model_calls.saturating_sub(recording.played());
        }
        // Only one of its calls is ever paid for.
        if replayed && case.decision.is_some() {
            trial.model_calls = trial.model_calls.min(1);
        }
        if let Some(misfit) = played.misfit {
            (trial.reason, trial.stale) = misfit;
            trial.edits = played.edits;
        }
        Some(Made { row: row(&trial, &state, played.trace), trial, tape })
    }
}

pub(super) fn row(trial: &Trial, state: &State, trace: Vec<Event>) -> Option<TrialRow> {
    Some(TrialRow {
        run: state.start.run.clone(),
        progress: state.progress(),
        result: serde_json::to_string(trial).ok()?,
        trace,
    })
}

/// Past the cap, a trial may still be judged on what is paid for, but may ask for no more.
fn metering(
    meter: &Meter,
    pay: impl Fn(Cost) + Send + Sync + 'static,
    stop: &CancellationToken,
) -> Observer {
    let (meter, stop) = (meter.clone(), stop.clone());
    Arc::new(move |_, event| match &event.kind {
        EventKind::AttemptStarted { agent: Some(_), .. }
        | EventKind::Agent(Activity::ToolCall(_))
            if meter.left() <= 0.0 =>
        {
            stop.cancel()
        }
        kind => kind.spend().into_iter().for_each(|spend| pay(spend.cost)),
    })
}
