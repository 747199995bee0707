//! Trials that are recorded, or whose replies come from a tape.

use tackroom_check::Budget;
use tackroom_core::{Event, EventKind, Finding, Status, Verdict};
use tackroom_eval::sampling::Arm;
use tackroom_eval::{Case, FileEdit};
use tackroom_host::git::Seed;
use tackroom_tape::{ChangedFile, Mismatch, Recording, Replay, Source, Tape};

use super::bench::{Bench, Order};
use crate::tapes::{self, Outset};
use crate::{Error, Result};

const MOST_EDITS: usize = 8;

/// A trial that has ended.
#[derive(Debug)]
pub(super) struct Played {
    pub(super) trace: Vec<Event>,
    pub(super) recording: Option<Recording>,
    /// Why its tape does not fit, and whether that makes it stale rather than an error.
    pub(super) misfit: Option<(String, bool)>,
    /// The first few of the files that have changed since its tape was recorded.
    pub(super) edits: Vec<FileEdit>,
}

impl Bench {
    fn outset<'a>(&'a self, seed: &'a Seed) -> Outset<'a> {
        Outset { repository: seed.repository(), tree: seed.tip_tree(), harness: &self.yard.globs }
    }

    /// The case's tape as far as the case goes, or why it has none.
    pub(super) fn tape_of(&self, case: &Case) -> Result<Tape, String> {
        let tape = tapes::read(&case.suite.root, &case.tape_file());
        let tape = tape.map_err(|error| error.message)?.ok_or("it has no tape")?;
        match case.decision {
            Some(last) if tape.replies().len() < last => {
                Err(format!("its tape ends before reply {last}"))
            }
            Some(last) => Ok(tape.up_to(last)),
            None => Ok(tape),
        }
    }

    /// A trial whose replies are paid for: all of them, or the one that its case tests.
    pub(super) async fn live(&self, order: &Order<'_>, records: bool) -> Result<Played> {
        if order.case.decision.is_none() {
            let (trace, recording) =
                self.trial_through(order, records.then_some(Source::Live)).await?;
            return Ok(Played { trace, recording, misfit: None, edits: Vec::new() });
        }
        let tape = self.tape_of(order.case).map_err(|why| {
            Error::invalid(format!("a case with `decision` plays its earlier turns, but {why}"))
        })?;
        let mut played = self.follow(order, tape, Source::LastLive).await?;
        if let Some(mismatch) = played.mismatch(order.case) {
            let cause = self.cause(mismatch, &played);
            played
                .refuse(format!("the taped turns no longer lead to the decision: {cause}"), false);
        }
        Ok(played)
    }

    /// A trial in which the model would see all that it saw on `tape`, or one that says why not.
    /// Judges are paid for once at most, so one that `asks_judges` live gets no second go.
    pub(super) async fn replay(
        &self,
        order: &Order<'_>,
        tape: Tape,
        asks_judges: bool,
    ) -> Result<Played> {
        let case = order.case;
        let source = if asks_judges { Source::JudgedLive } else { Source::Tape };
        let mut played = self.follow(order, tape.clone(), source).await?;
        let mut model_seconds = tape.seconds();
        let ends_as_it_did = |it: &Mismatch| it.is_past_the_end() && tape.overran().is_some();
        // Before anything is called stale, chance gets another go, at the model's own pace.
        if let Some(mismatch) =
            played.mismatch(case).filter(|it| it.may_be_chance() && !ends_as_it_did(it))
            && !(asks_judges || order.interrupt.is_cancelled())
        {
            let is_paced = mismatch.is_timed();
            let source = |replay| Source::Tape(Replay { is_paced, ..replay });
            played = self.follow(order, tape.clone(), source).await?;
            model_seconds *= u64::from(!is_paced);
        }
        let worked = played.trace.last().map_or(0, |event| event.worked_ms) as f64 / 1e3;
        let overran = tape.overran().and_then(|seconds| overrun(case, seconds as f64));
        let misfit = match played.mismatch(case) {
            Some(mismatch) if ends_as_it_did(mismatch) && overran.is_some() => None,
            Some(mismatch) => {
                Some((self.cause(mismatch, &played), asks_judges || !mismatch.is_noise()))
            }
            None => None,
        };
        let misfit = misfit.or_else(|| {
            (!tape.has_task_of(&played.trace)).then(|| ("its prompt has changed".to_owned(), true))
        });
        let stale = misfit.clone().filter(|(_, is_stale)| *is_stale).map(|(cause, _)| cause);
        played.note(EventKind::Replayed { tape: case.tape_file().display().to_string(), stale });
        // A replay is quick, and would pass `max_seconds` whatever the model took.
        let is_late = || {
            overrun(case, worked + model_seconds as f64)
                .filter(|_| played.verdict() == Verdict::Pass)
        };
        match (misfit, overran.or_else(is_late)) {
            (Some((cause, is_stale)), _) => played.refuse(cause, is_stale),
            (None, Some(finding)) => {
                played.end(Status::Blocked, finding.log.clone());
                played.note(EventKind::Checked(finding));
            }
            (None, None) => {}
        }
        Ok(played)
    }

    /// A cause quotes what tools printed.
    fn cause(&self, mismatch: &Mismatch, played: &Played) -> String {
        mismatch.cause(&played.trace, &self.redactor)
    }

    /// A trial on `tape`, in the way that `source` says.
    pub(super) async fn follow(
        &self,
        order: &Order<'_>,
        tape: Tape,
        source: impl FnOnce(Replay) -> Source,
    ) -> Result<Played> {
        let replay = self.outset(&self.seed(order).await?).replay(tape).await?;
        let replay = Replay { stops: order.case.decision.is_some(), ..replay };
        let edits = self.edits(&replay);
        let (trace, recording) = self.trial_through(order, Some(source(replay))).await?;
        Ok(Played { trace, recording, misfit: None, edits })
    }

    /// Those files come first that the model was shown.
    fn edits(&self, Replay { tape, changed, .. }: &Replay) -> Vec<FileEdit> {
        let mut changed = Vec::from_iter(changed);
        changed.sort_by_cached_key(|file| !tape.quoted().any(|path| path == file.path));
        let edit = |file: &ChangedFile| {
            let is_new = !tape.files().contains_key(&file.path);
            let was = file.was.as_deref().or(is_new.then_some(""));
            let was = was.map(|was| self.redactor.text(was));
            FileEdit::new(&file.path, was.as_deref(), &self.redactor.text(&file.now))
        };
        changed.into_iter().take(MOST_EDITS).map(edit).collect()
    }

    /// The tape of a trial, or why there can be none.
    pub(super) async fn tape(
        &self,
        order: &Order<'_>,
        played: &Played,
    ) -> Result<Result<Tape, &'static str>> {
        let (Some(recording), verdict @ (Verdict::Pass | Verdict::Fail)) =
            (&played.recording, played.verdict())
        else {
            return Ok(Err("no trial of it could be judged"));
        };
        let (seed, masks) = (self.seed(order).await?, &self.arms[&Arm::Candidate].1.masks);
        self.outset(&seed).tape(recording, (&played.trace, verdict), masks, &self.redactor).await
    }
}

impl Played {
    pub(super) fn verdict(&self) -> Verdict {
        match self.trace.last().map(|event| &event.kind) {
            Some(EventKind::RunStopped { status, .. }) => status.verdict(),
            _ => Verdict::Error,
        }
    }

    /// Replies are left over too if the run broke or a budget stopped it, which is no fault of the tape.
    fn mismatch(&self, case: &Case) -> Option<&Mismatch> {
        let is_a_budget = |finding: &Finding| {
            case.checks.iter().any(|check| check.budget().is_some() && check.name() == finding.name)
        };
        let passed_a_budget = self.trace.iter().any(|event| {
            matches!(&event.kind, EventKind::Checked(it) if !it.passed() && is_a_budget(it))
        });
        let is_excused = passed_a_budget || self.verdict() == Verdict::Error;
        self.recording.as_ref()?.mismatch().filter(|it| !(it.is_early_end() && is_excused))
    }

    /// Whether the tape is stale at a question to a judge. A scenario's simulated user is accounted
    /// as a judge is, though it is on the tape, so a scenario's judge is never asked by itself.
    pub(super) fn lacks_judge(&self, case: &Case) -> bool {
        matches!(self.misfit, Some((_, true)))
            && self.mismatch(case).is_some_and(Mismatch::is_of_a_judge)
            && case.scenario().is_none()
    }

    /// Adds an event before the one that ends the run.
    fn note(&mut self, kind: EventKind) {
        if let Some(end) = self.trace.pop() {
            self.trace.extend([Event { kind, ..end.clone() }, end]);
        }
    }

    fn end(&mut self, status: Status, reason: String) {
        if let Some(end) = self.trace.last_mut() {
            end.kind = EventKind::RunStopped { status, reason };
        }
    }

    /// Whatever the checks said, the trial counts for nothing.
    fn refuse(&mut self, why: String, is_stale: bool) {
        self.end(Status::Error, why.clone());
        self.misfit = Some((why, is_stale));
    }
}

/// The failure of the case's `max_seconds`, if a run of that length passes it.
fn overrun(case: &Case, seconds: f64) -> Option<Finding> {
    case.checks.iter().find_map(|check| match check.budget()? {
        Budget::Seconds(limit) if seconds > limit => {
            let log =
                format!("with the model's time on the tape, it took {seconds:.1} s of {limit}");
            Some(Finding::new(check.name(), Verdict::Fail, log))
        }
        _ => None,
    })
}
