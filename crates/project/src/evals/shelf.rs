//! The tapes of an eval's cases, and which trial's is kept.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};

use tackroom_core::{Source, Verdict};
use tackroom_eval::sampling::Arm;
use tackroom_eval::{Case, Outcome, Report};
use tackroom_tape::Tape;

use super::bench::Bench;
use crate::Result;
use crate::state_file::write_whole;

/// The tapes that an eval records.
#[derive(Debug, Default)]
pub(super) struct Shelf {
    /// By case: that of its first passing and of its first failing trial, in their order.
    made: RefCell<HashMap<String, Vec<Tape>>>,
    refused: RefCell<HashMap<String, String>>,
    /// Tapes of either arm are only held, and none is written.
    only_holds: bool,
}

impl Shelf {
    pub(super) fn unwritten() -> Self {
        Self { only_holds: true, ..Self::default() }
    }

    pub(super) fn has(&self, case: &Case) -> bool {
        self.made.borrow().contains_key(&case.id)
    }

    /// The tape of a trial of that case that passed, or why there is none.
    pub(super) fn passing(&self, id: &str) -> Result<Tape, String> {
        let made = self.made.borrow();
        let tape = made.get(id).into_iter().flatten().find(|tape| tape.verdict() == Verdict::Pass);
        let why = || self.refused.borrow().get(id).cloned().unwrap_or_default();
        tape.cloned().ok_or_else(|| format!("the passing run cannot be recorded: {}", why()))
    }

    /// Whether it has use for the tape of a trial that ended so.
    pub(super) fn wants(&self, case: &Case, arm: Arm, verdict: Verdict) -> bool {
        let has = |tapes: &Vec<Tape>| tapes.iter().any(|tape| tape.verdict() == verdict);
        (arm == Arm::Candidate || self.only_holds)
            && !self.made.borrow().get(&case.id).is_some_and(has)
    }

    /// A case's first tape is written at once, so that an interruption loses none.
    pub(super) fn keep(&self, bench: &Bench, case: &Case, made: Result<Tape, String>) {
        let kept = made.and_then(|tape| {
            let mut all = self.made.borrow_mut();
            if !self.only_holds && !all.contains_key(&case.id) {
                bench.write_tape(case, &tape).map_err(|error| error.to_string())?;
            }
            all.entry(case.id.clone()).or_default().push(tape);
            Ok(())
        });
        self.refused.borrow_mut().extend(kept.err().map(|why| (case.id.clone(), why)));
    }

    /// Gives each case the tape of a trial that ended as the case did, and tells `report`.
    pub(super) fn close(self, bench: &Bench, cases: &[Case], report: &mut Report) -> Result<()> {
        let (made, mut refused) = (self.made.into_inner(), self.refused.into_inner());
        let (mut recorded, mut unrecorded) = (Vec::new(), BTreeMap::new());
        for (case, result) in cases.iter().zip(&report.cases) {
            let Some(tapes) = made.get(&case.id) else {
                unrecorded.extend(refused.remove_entry(&case.id));
                continue;
            };
            let telling = tapes.iter().position(|it| Outcome::from(it.verdict()) == result.verdict);
            if let Some(later) = telling.filter(|index| *index > 0) {
                bench.write_tape(case, &tapes[later])?;
            }
            recorded.push(case.tape_file().display().to_string());
        }
        if !unrecorded.is_empty() && report.verdict == Outcome::Pass {
            report.verdict = Outcome::Error;
            report.reason += ", but not every case could be recorded";
        }
        let tapes = report.tapes.get_or_insert_default();
        (tapes.recorded, tapes.unrecorded) = (recorded, unrecorded);
        Ok(())
    }
}

impl Bench {
    pub(super) fn write_tape(&self, case: &Case, tape: &Tape) -> Result<()> {
        write_whole(&self.yard.checkout.root().join(case.tape_file()), &tape.to_string())
    }

    /// The case's tape as the reference arm's commit has it.
    pub(super) async fn tapes_at_reference(&self, cases: &[&Case]) -> Result<Vec<Option<Tape>>> {
        let (repository, (version, _)) =
            (self.yard.nursery.repository(), &self.arms[&Arm::Reference]);
        let entries = repository.entries(&repository.tree(&version.harness.commit).await?).await?;
        let mut tapes = Vec::new();
        for file in cases.iter().map(|case| case.tape_file()) {
            let entry = Vec::from_iter(entries.iter().find(|entry| entry.path == file));
            let text = repository.blobs(&entry).await?.pop();
            let source = text.map(|text| Source::new("", &String::from_utf8_lossy(&text)));
            tapes.push(source.and_then(|source| Tape::parse(&source).ok()));
        }
        Ok(tapes)
    }
}
