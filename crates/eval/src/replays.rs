//! What the replays of an eval came to, and how that joins the report of its live trials.

use std::collections::HashSet;

use tackroom_core::text::count;
use tackroom_core::{Cost, Verdict};

use crate::{Case, CaseReport, Change, Outcome, Report, Tally, Trial};

/// One replay of each case, in the order of the cases.
#[derive(Debug)]
pub struct Replays {
    cases: Vec<CaseReport>,
    stale: HashSet<String>,
    /// The calls and the cost of each case's tape.
    worth: Vec<(u32, Cost)>,
    /// The same of all the judges that were asked live.
    paid: (u32, Cost),
    /// The tapes that were written again with those judges' answers.
    pub recorded: Vec<String>,
}

impl Replays {
    /// A case without a trial is one that the eval was stopped before.
    pub fn new<'a>(trials: impl Iterator<Item = (&'a Case, Option<&'a Trial>)>) -> Self {
        let trials = Vec::from_iter(trials);
        let judged = trials.iter().filter_map(|(_, trial)| (*trial)?.judged);
        let paid = (judged.clone().map(|it| it.0).sum(), judged.map(|it| it.1).sum());
        let worth = |trial: &Trial| (trial.model_calls, trial.cost);
        let both = trials
            .into_iter()
            .map(|(case, it)| (case_report(case, it), it.map(worth).unwrap_or_default()));
        let (cases, worth): (Vec<CaseReport>, _) = both.unzip();
        let stale = cases.iter().filter(|case| case.stale.is_some()).map(|case| case.id.clone());
        Self { stale: stale.collect(), cases, worth, paid, recorded: Vec::new() }
    }

    /// What the judges cost that were asked live.
    pub fn cost(&self) -> Cost {
        self.paid.1
    }

    pub fn is_stale(&self, id: &str) -> bool {
        self.stale.contains(id)
    }

    /// Takes each tape that could not be judged for stale.
    pub fn give_up_on_errors(&mut self) {
        for index in 0..self.cases.len() {
            if self.cases[index].verdict == Outcome::Error {
                self.make_stale(index, self.cases[index].reason.clone());
            }
        }
    }

    /// Takes in how the tape of case `index` did under the harness at `revision`.
    pub fn hold_against(&mut self, index: usize, revision: &str, then: Option<&Trial>) {
        let case = &mut self.cases[index];
        match then {
            Some(then) if then.verdict != Verdict::Error => {
                let did_fail = then.verdict == Verdict::Fail;
                case.change = match (did_fail, case.verdict == Outcome::Fail) {
                    (true, true) => Some(Change::StillFailing),
                    (false, true) => Some(Change::Regressed),
                    (true, false) => Some(Change::Improved),
                    (false, false) => None,
                };
            }
            _ => {
                let why = then.map_or("it was not replayed", |then| &then.reason);
                self.make_stale(index, format!("its tape does not fit {revision}, where {why}"));
            }
        }
    }

    pub fn make_stale(&mut self, index: usize, cause: String) {
        let case = &mut self.cases[index];
        (case.verdict, case.replayed, case.stale) = (Outcome::Stale, false, Some(cause.clone()));
        case.reason = cause;
        self.stale.insert(case.id.clone());
    }

    /// `live` is the report of the stale cases, if they were run, and otherwise one of no case.
    pub fn join(self, mut live: Report) -> Report {
        let with = |wanted| self.cases.iter().filter(|case| case.verdict == wanted).count();
        let (passed, stale, unjudged) =
            (with(Outcome::Pass), with(Outcome::Stale), with(Outcome::Error));
        let failed = with(Outcome::Fail);
        let tolerated =
            self.cases.iter().filter(|it| it.change == Some(Change::StillFailing)).count();
        let ran_live = !live.cases.is_empty();

        let findings = [
            (failed - tolerated, Outcome::Fail, "failed on replay"),
            (unjudged, Outcome::Error, "could not be judged on replay"),
            (if ran_live { 0 } else { stale }, Outcome::Stale, "must be run live"),
            (tolerated, Outcome::Pass, "failed on replay as before"),
            (passed, Outcome::Pass, "passed on replay"),
        ];
        let findings = findings.into_iter().filter(|(cases, ..)| *cases > 0);
        let mut findings: Vec<_> = findings
            .map(|(cases, outcome, what)| (outcome, format!("{} {what}", count(cases, "case"))))
            .collect();
        findings.extend(ran_live.then(|| (live.verdict, format!("live: {}", live.reason))));
        let gravity = [Outcome::Fail, Outcome::Error, Outcome::Inconclusive, Outcome::Stale];
        let occurs = |outcome: &Outcome| findings.iter().any(|(found, _)| found == outcome);
        live.verdict = gravity.into_iter().find(occurs).unwrap_or(Outcome::Pass);
        live.reason = Vec::from_iter(findings.into_iter().map(|(_, words)| words)).join("; ");

        live.live_model_calls += self.paid.0;
        live.cost += self.paid.1;
        let tapes = live.tapes.get_or_insert_default();
        tapes.recorded.extend(self.recorded);
        (tapes.replayed, tapes.stale) = (passed + failed, stale);
        let is_judged = |case: &CaseReport| matches!(case.verdict, Outcome::Pass | Outcome::Fail);
        let saved = self.cases.iter().zip(&self.worth).filter(|(case, _)| is_judged(case));
        tapes.model_calls_saved = saved.clone().map(|(_, (calls, _))| calls).sum();
        tapes.usd_saved = saved.map(|(_, (_, cost))| *cost).sum::<Cost>().usd();
        let mut rerun = std::mem::take(&mut live.cases).into_iter();
        let latest = |replay: CaseReport| match replay.stale.as_ref().and_then(|_| rerun.next()) {
            Some(live) => CaseReport { stale: replay.stale, ..live },
            None => replay,
        };
        live.cases = self.cases.into_iter().map(latest).collect();
        let regressed = live.cases.iter().filter(|case| case.change == Some(Change::Regressed));
        live.regressed = regressed.map(|case| case.id.clone()).collect();
        live
    }
}

fn case_report(case: &Case, trial: Option<&Trial>) -> CaseReport {
    let stale = trial.filter(|trial| trial.stale).map(|trial| trial.reason.clone());
    let judged = trial.filter(|trial| !trial.stale);
    let verdict = match trial {
        Some(trial) if trial.stale => Outcome::Stale,
        Some(trial) => trial.verdict.into(),
        None => Outcome::Error,
    };
    CaseReport {
        reason: trial.map_or("the eval was stopped before it", |it| &it.reason).to_owned(),
        replayed: judged.is_some(),
        stale,
        tally: Tally::default(),
        rate: None,
        run: trial.and_then(|trial| trial.run.clone()),
        checks: judged.map(|trial| trial.checks.clone()).unwrap_or_default(),
        cost: trial.and_then(|trial| trial.judged).unwrap_or_default().1,
        ..CaseReport::of_case(case, verdict, trial.as_slice())
    }
}
