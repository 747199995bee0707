//! Finds the taped reply to a request, and gives replies in the order in which they first came.

mod cause;
mod difference;

use std::sync::Arc;
use std::time::Duration;

pub use cause::Mismatch;
use cause::Symptom;
use difference::Comparer;

use crate::lens::{Lens, View, each_text};
use crate::tape::{Call, Reply};
use crate::wire::{Api, Piece};
use crate::{Caller, ChangedFile, Places, Tape};

/// How much longer than the model ever took a reply may wait for the calls that came before it.
const GRACE: Duration = Duration::from_secs(10);

/// A tape, and how the files that a run starts from differ from those that it was recorded on.
#[derive(Clone, Debug)]
pub struct Replay {
    pub tape: Tape,
    /// Of the files that the tape lists, and new ones of the harness.
    pub changed: Vec<ChangedFile>,
    /// Whether any file at all differs.
    pub has_other_files: bool,
    /// Each reply takes as long as it did, for runs in which time matters.
    pub is_paced: bool,
    /// The run is over with the tape's last reply, whatever that calls for.
    pub stops: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Progress {
    Waiting,
    Asked,
    Played,
}

#[derive(Debug)]
pub(crate) struct Player {
    replay: Arc<Replay>,
    /// Whether a request must show what the taped one did. If not, its place is enough.
    is_strict: bool,
    pub(crate) lens: Lens,
    comparer: Comparer,
    progress: Vec<Progress>,
    symptom: Option<Symptom>,
}

impl Player {
    pub(crate) fn new(replay: Replay, places: &Places, is_strict: bool) -> Self {
        Self {
            lens: Lens::new(places, replay.tape.masks.clone()),
            comparer: Comparer::default(),
            progress: vec![Progress::Waiting; replay.tape.calls.len()],
            replay: Arc::new(replay),
            is_strict,
            symptom: None,
        }
    }

    fn calls(&self) -> &[Call] {
        &self.replay.tape.calls
    }

    /// The taped call that this request repeats. After the first that repeats none, there is none.
    pub(crate) fn find(
        &mut self,
        api: Api,
        caller: &Caller,
        pieces: &[Arc<Piece>],
    ) -> Option<usize> {
        if self.symptom.is_some() {
            return None;
        }
        let view = self.lens.view(pieces, &caller.name());
        match self.nearest(api, caller, &view) {
            Ok(index) => {
                self.progress[index] = Progress::Asked;
                return Some(index);
            }
            Err(symptom) => self.symptom = Some(symptom),
        }
        None
    }

    fn nearest(&mut self, api: Api, caller: &Caller, view: &View) -> Result<usize, Symptom> {
        let replay = self.replay.clone();
        let is_open = |(index, call): &(usize, &Call)| {
            let heading = &call.heading;
            self.progress[*index] == Progress::Waiting
                && (&heading.place, heading.caller.is_judge) == (&view.place, caller.is_judge)
        };
        let mut open: Vec<_> = replay.tape.calls.iter().enumerate().filter(is_open).collect();
        // Steps that run side by side may ask the very same, and each is to get its own reply.
        open.sort_by_key(|(_, call)| call.heading.caller.name() != caller.name());
        let mut compared = Vec::new();
        for (index, call) in open {
            let differences = self.comparer.compare(&call.shown, &view.shown, &replay.changed);
            if differences.is_empty() && call.heading.api == api {
                return Ok(index);
            }
            compared.push((index, call.heading.api == api, differences));
        }
        let is_judge = caller.is_judge;
        match compared.into_iter().min_by_key(|(.., differences)| differences.len()) {
            Some((index, true, _)) if !self.is_strict => Ok(index),
            Some((.., differences)) => Err(Symptom::Differs { is_judge, differences }),
            None => Err(Symptom::GoesOn {
                is_judge,
                last: view.shown.last().cloned(),
                is_at_the_end: !self.progress.contains(&Progress::Waiting),
            }),
        }
    }

    /// Whether all has happened that had when this call's reply first ended. An agent and its
    /// subagents then hear of each other at the same turns as they did.
    pub(crate) fn is_due(&self, index: usize) -> bool {
        let has_caught_up = |(other, call): (usize, &Call)| {
            let had = match other {
                _ if other < index => Progress::Played,
                _ if other.saturating_sub(call.heading.overtaken) <= index => Progress::Asked,
                _ => Progress::Waiting,
            };
            call.heading.caller.is_judge || self.progress[other] >= had
        };
        self.symptom.is_some()
            || self.calls()[index].heading.caller.is_judge
            || self.calls().iter().enumerate().all(has_caught_up)
    }

    /// How long a reply is held back at least, and at most.
    pub(crate) fn delay(&self, index: usize) -> (Duration, Duration) {
        let took = Duration::from_secs(self.calls()[index].heading.seconds);
        let all = Duration::from_secs(self.replay.tape.seconds());
        (if self.replay.is_paced { took } else { Duration::ZERO }, all.saturating_add(GRACE))
    }

    /// The reply with today's handles, and how long it first took.
    pub(crate) fn play(&mut self, index: usize) -> (Reply, Duration) {
        self.progress[index] = Progress::Played;
        let Call { reply, heading, .. } = &self.calls()[index];
        let mut reply = reply.clone();
        each_text(&mut reply.reply, &mut |text| self.lens.handles.unbind(text).into_owned());
        // What leads up to a live call is not paid for.
        if !self.is_strict {
            reply.make_free();
        }
        (reply, Duration::from_secs(heading.seconds))
    }

    /// Whether `caller` may have been at work beside the last call's.
    pub(crate) fn is_beside_the_last(&self, caller: &Caller) -> bool {
        let last = self.calls().last();
        !caller.is_judge && last.is_some_and(|last| last.heading.caller.is_beside(caller))
    }

    pub(crate) fn has_more_for(&self, caller: &Caller) -> bool {
        let mut calls = self.calls().iter().zip(&self.progress);
        calls.any(|(call, it)| call.heading.caller == *caller && *it == Progress::Waiting)
    }

    pub(crate) fn is_last(&self, index: usize) -> bool {
        index + 1 == self.calls().len()
    }

    /// A hook that no longer blocks shows only in the replies that are left over.
    pub(crate) fn finish(self) -> Option<Mismatch> {
        let own = self.calls().iter().zip(&self.progress);
        let own: Vec<_> = own.filter(|(call, _)| !call.heading.caller.is_judge).collect();
        let played = own.iter().filter(|(_, progress)| **progress == Progress::Played).count();
        let early = (played < own.len()).then_some(Symptom::EndsEarly { played, of: own.len() });
        let is_timed = self.lens.handles.has_background_work();
        Some(Mismatch::new(self.symptom.or(early)?, self.replay, is_timed))
    }
}
