//! The runs that would make the best cases.

use serde::Serialize;
use tackroom_core::{Cost, Event, EventKind, RunId, Status, text};
use tackroom_flow::{Report, Standing, State};

/// A run stands out from this many times the median of the others of its flow.
const OUTLIER: f64 = 2.0;
const FEWEST_OTHERS: usize = 2;
/// A smaller lead than this is noise, whatever the ratio.
const LEAST_LEAD_USD: f64 = 0.01;
const LEAST_LEAD_SECONDS: f64 = 2.0;

#[derive(Debug, Serialize)]
pub struct Candidate {
    pub run: RunId,
    pub flow: String,
    pub title: String,
    pub reasons: Vec<Reason>,
}

#[derive(Debug, Serialize)]
pub struct Reason {
    /// `failure`, `near_miss`, `expensive` or `slow`.
    pub kind: &'static str,
    pub detail: String,
}

/// What is kept of a run while the others are read.
#[derive(Debug)]
pub struct Sighting {
    candidate: Candidate,
    is_done: bool,
    usd: Option<f64>,
    seconds: f64,
}

impl Sighting {
    /// Nothing for a run that is not over, or that could not be judged.
    pub fn new(report: Report, trace: &[Event]) -> Option<Self> {
        let near_miss = |detail| Reason { kind: "near_miss", detail };
        let reasons = match report.status {
            Standing::Stopped(Status::Blocked) => {
                vec![Reason { kind: "failure", detail: text::headline(&report.reason, 100) }]
            }
            Standing::Stopped(Status::Done) => {
                let retried = report.steps.iter().find(|visit| visit.attempts > 1);
                let retried = retried
                    .map(|visit| format!("step `{}` took {} attempts", visit.id, visit.attempts));
                let mended =
                    was_mended(&report.run, trace).then(|| "it was mended by hand".to_owned());
                retried.into_iter().chain(mended).map(near_miss).collect()
            }
            _ => return None,
        };
        Some(Self {
            is_done: report.status == Standing::Stopped(Status::Done),
            usd: report.cost.usd(),
            seconds: report.seconds,
            candidate: Candidate {
                run: report.run,
                flow: report.flow,
                title: report.title,
                reasons,
            },
        })
    }
}

/// Those with a reason, in the order given.
pub fn candidates(sightings: Vec<Sighting>) -> Vec<Candidate> {
    let outliers: Vec<_> = sightings.iter().map(|one| stands_out(one, &sightings)).collect();
    let all = sightings.into_iter().zip(outliers).map(|(Sighting { mut candidate, .. }, more)| {
        candidate.reasons.extend(more);
        candidate
    });
    all.filter(|candidate| !candidate.reasons.is_empty()).collect()
}

/// Only finished runs set the measure, since one that fails early is cheap and quick.
fn stands_out(one: &Sighting, all: &[Sighting]) -> Vec<Reason> {
    let Candidate { run, flow, .. } = &one.candidate;
    let beyond = |measure: fn(&Sighting) -> Option<f64>, least_lead: f64| {
        let peers = all.iter().filter(|it| it.candidate.flow == *flow && it.candidate.run != *run);
        let mut others: Vec<_> = peers.filter(|it| it.is_done).filter_map(measure).collect();
        others.sort_by(f64::total_cmp);
        let last = others.len().checked_sub(1).filter(|_| others.len() >= FEWEST_OTHERS)?;
        let (own, usual) = (measure(one)?, others[last / 2].midpoint(others[last.div_ceil(2)]));
        (own >= usual * OUTLIER && own >= usual + least_lead).then_some((own, usual))
    };
    let expensive = beyond(|it| it.usd, LEAST_LEAD_USD).map(|(own, usual)| Reason {
        kind: "expensive",
        detail: format!("it cost {}, where {} is usual", Cost::Known(own), Cost::Known(usual)),
    });
    let slow = beyond(|it| Some(it.seconds), LEAST_LEAD_SECONDS).map(|(own, usual)| Reason {
        kind: "slow",
        detail: format!("it took {own:.1} s, where {usual:.1} s is usual"),
    });
    expensive.into_iter().chain(slow).collect()
}

/// Whether the files changed while the run was at rest.
fn was_mended(run: &RunId, trace: &[Event]) -> bool {
    trace.iter().enumerate().any(|(at, event)| match &event.kind {
        EventKind::RunResumed { tree, rebuilt: false, .. } => State::of(run, &trace[..at])
            .is_ok_and(|then| then.stopped.is_some() && then.tree != *tree),
        _ => false,
    })
}
