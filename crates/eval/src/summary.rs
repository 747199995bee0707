//! Turns an eval's trials and its plan's conclusion into its report.

use std::collections::{BTreeMap, BTreeSet};

use tackroom_core::{Cost, Harness, Verdict, text};

use crate::campaign::Findings;
use crate::sample::{Measure, Sample, even_rate};
use crate::sampling::{Arm, CaseConclusion, Interval, Plan, Ticket, paired_ratio, pass_k};
use crate::{Baseline, Case, CaseReport, Change, Comparison, Outcome, Report, Tally, Trial};

/// What the results are held against.
#[derive(Debug)]
pub enum Yardstick<'a> {
    Baseline {
        baseline: &'a Baseline,
        deleted: Vec<String>,
    },
    /// The harness at a git ref, which the reference arm ran.
    Ref {
        name: String,
        harness: Harness,
        changed_files: Vec<String>,
        edited: Vec<String>,
        deleted: Vec<String>,
    },
}

/// An eval that has ended.
#[derive(Debug)]
pub struct Summary<'a> {
    pub eval: String,
    pub cases: &'a [Case],
    pub findings: Findings,
    pub harness: Harness,
    pub yardstick: Option<Yardstick<'a>>,
    /// Trials that were stopped half way count here, and nowhere else.
    pub cost: Cost,
    pub plan: Plan,
}

impl Summary<'_> {
    /// Its `seconds` are left to whoever holds the clock.
    pub fn report(self) -> Report {
        let Findings { conclusion, trials, cut_short } = &self.findings;
        let cases: Vec<_> = conclusion
            .cases
            .iter()
            .enumerate()
            .map(|(index, concluded)| self.case(index, concluded))
            .collect();
        let regressed = cases.iter().filter(|case| case.change == Some(Change::Regressed));
        let reason = match cut_short {
            Some(why) if conclusion.outcome == Outcome::Fail => {
                format!("{}; the eval stopped early because {why}", conclusion.reason)
            }
            Some(why) => {
                format!(
                    "the eval stopped early because {why}; with that mended, the same command goes on where it stopped"
                )
            }
            None => conclusion.reason.clone(),
        };
        // A gate in which nothing ever passes could not have seen a regression.
        let is_blind = conclusion.outcome == Outcome::Pass
            && trials.values().all(|trial| trial.verdict != Verdict::Pass);
        let blind = (
            Outcome::Error,
            "no trial passed in either arm, so no regression could show".to_owned(),
        );
        let (verdict, reason) = if is_blind { blind } else { (conclusion.outcome, reason) };
        let first_trials =
            (0..self.cases.len()).flat_map(|index| self.first_trials(index, Arm::Candidate));
        Report {
            verdict,
            reason,
            agent_runs: trials.len() as u32,
            live_model_calls: trials.values().map(|trial| trial.model_calls).sum(),
            cost: self.cost,
            seconds: 0.0,
            sample: Sample::of(self.cases, &Vec::from_iter(first_trials)),
            regressed: regressed.map(|case| case.id.clone()).collect(),
            compared: self.yardstick.as_ref().map(|yardstick| self.compare(yardstick, &cases)),
            baseline_saved: false,
            tapes: None,
            cases,
            harness: self.harness,
            eval: self.eval,
        }
    }

    fn case(&self, index: usize, concluded: &CaseConclusion) -> CaseReport {
        let (case, tally) = (&self.cases[index], concluded.tally);
        let own = of_case(&self.findings.trials, index, Arm::Candidate);
        let reference = of_case(&self.findings.trials, index, Arm::Reference);
        let telling = own
            .iter()
            .chain(reference.iter().filter(|trial| trial.verdict == Verdict::Error))
            .find(|trial| trial.verdict == concluded.verdict)
            .or(own.first());
        let reason = match telling {
            _ if concluded.verdict == Verdict::Pass => String::new(),
            Some(trial) if trial.arm == Arm::Reference => {
                format!("with the earlier harness, {}", trial.reason)
            }
            Some(trial) if trial.verdict == concluded.verdict => trial.reason.clone(),
            _ => "the eval ended with too few of its trials to judge it".to_owned(),
        };
        let (before, change) = match &self.yardstick {
            Some(Yardstick::Baseline { baseline, .. }) if self.is_fixed() => {
                let before = baseline.entry(case).map(|entry| entry.tally());
                (before, change_since(before, tally))
            }
            _ => (concluded.before, concluded.change),
        };
        CaseReport {
            reason,
            pass_k: if self.is_fixed() { pass_k(tally) } else { Vec::new() },
            run: telling.and_then(|trial| trial.run.clone()),
            checks: telling.map(|trial| trial.checks.clone()).unwrap_or_default(),
            before,
            change,
            ..CaseReport::of_case(case, concluded.verdict.into(), &own)
        }
    }

    /// Whether every case got the same number of trials, which pass^k needs.
    fn is_fixed(&self) -> bool {
        matches!(self.plan, Plan::Fixed { .. })
    }

    /// Those of a case that no result called for.
    fn first_trials(&self, case: usize, arm: Arm) -> impl Iterator<Item = &Trial> {
        let trials = of_case(&self.findings.trials, case, arm).into_iter();
        trials.take_while(|trial| trial.index < self.plan.unconditional_trials())
    }

    /// Then and now, over the cases that were judged both times.
    fn rates(&self, yardstick: &Yardstick<'_>) -> Option<[Interval; 2]> {
        let tally = |case, arm| self.first_trials(case, arm).map(|trial| trial.verdict).collect();
        let both = |case| {
            let then = match yardstick {
                Yardstick::Ref { .. } => tally(case, Arm::Reference),
                Yardstick::Baseline { baseline, .. } => baseline.entry(&self.cases[case])?.tally(),
            };
            let now: Tally = tally(case, Arm::Candidate);
            (then.trials > 0 && now.trials > 0).then_some((then, now))
        };
        let (then, now): (Vec<_>, Vec<_>) = (0..self.cases.len()).filter_map(both).unzip();
        Some([even_rate(&then)?, even_rate(&now)?])
    }

    fn compare(&self, yardstick: &Yardstick<'_>, reports: &[CaseReport]) -> Comparison {
        let trials = &self.findings.trials;
        let judged = (0..self.cases.len()).filter(|&index| reports[index].tally.trials > 0);
        let pair = |index: usize| {
            let then = match yardstick {
                Yardstick::Ref { .. } => Some(of_case(trials, index, Arm::Reference))
                    .filter(|own| !own.is_empty())
                    .map(|own| Measure::of(&own))?,
                Yardstick::Baseline { baseline, .. } => {
                    let entry = baseline.entry(&self.cases[index])?;
                    Measure {
                        cost: entry.cost_usd.map_or(Cost::Unknown, Cost::Known),
                        seconds: entry.seconds,
                        model: entry.model.as_ref(),
                        agent_version: entry.agent_version.as_ref(),
                    }
                }
            };
            Some((then, Measure::of(&of_case(trials, index, Arm::Candidate))))
        };
        let pairs: Vec<_> = judged.filter_map(pair).collect();
        let (with, harness, files, edited, deleted) = match yardstick {
            Yardstick::Ref { name, harness, changed_files, edited, deleted } => {
                (name.as_str(), harness, changed_files.as_slice(), edited.clone(), deleted)
            }
            Yardstick::Baseline { baseline, deleted } => {
                let edited = self.cases.iter().filter(|case| {
                    baseline.cases.contains_key(&case.id) && baseline.entry(case).is_none()
                });
                (
                    "baseline",
                    &baseline.harness,
                    [].as_slice(),
                    edited.map(|case| case.id.clone()).collect(),
                    deleted,
                )
            }
        };
        let harness_differs = (harness.hash != self.harness.hash).then(|| match files {
            [] => format!("The harness differs from the one at commit {}.", harness.commit.short()),
            files => format!("The harness differs in {}.", text::headline(&files.join(", "), 300)),
        });
        let models = switches("model", pairs.iter().map(|(then, now)| (then.model, now.model)));
        let versions = switches(
            "agent's version",
            pairs.iter().map(|(then, now)| (then.agent_version, now.agent_version)),
        );
        Comparison {
            with: with.to_owned(),
            gated: matches!(yardstick, Yardstick::Ref { .. }),
            harness: harness.clone(),
            differences: harness_differs.into_iter().chain(models).chain(versions).collect(),
            edited,
            deleted: deleted.clone(),
            could_have_missed: self.findings.conclusion.could_have_missed.clone(),
            rates: self.rates(yardstick),
            cost_ratio: paired_ratio(
                &pairs
                    .iter()
                    .filter_map(|(then, now)| then.cost.usd().zip(now.cost.usd()))
                    .collect::<Vec<_>>(),
            ),
            time_ratio: paired_ratio(
                &pairs.iter().map(|(then, now)| (then.seconds, now.seconds)).collect::<Vec<_>>(),
            ),
        }
    }
}

fn of_case(trials: &BTreeMap<Ticket, Trial>, case: usize, arm: Arm) -> Vec<&Trial> {
    let ticket = |index| Ticket { case, arm, index };
    trials.range(ticket(0)..=ticket(u32::MAX)).map(|(_, trial)| trial).collect()
}

/// A sentence for each way in which `what` is not as it was.
fn switches<'a>(
    what: &str,
    pairs: impl Iterator<Item = (Option<&'a String>, Option<&'a String>)>,
) -> Vec<String> {
    let name = |name: Option<&'a String>| name.map_or("unknown", String::as_str);
    let differing: BTreeSet<_> = pairs.filter(|(then, now)| then != now).collect();
    differing
        .into_iter()
        .map(|(then, now)| format!("The {what} was {}, and is {}.", name(then), name(now)))
        .collect()
}

/// For a fixed number of trials, where a case passes only if every trial does.
fn change_since(before: Option<Tally>, now: Tally) -> Option<Change> {
    let passed = |tally: Tally| tally.passes == tally.trials;
    match before.map(passed) {
        _ if now.trials == 0 => None,
        None => Some(Change::New),
        Some(true) => (!passed(now)).then_some(Change::Regressed),
        Some(false) => Some(if passed(now) { Change::Improved } else { Change::StillFailing }),
    }
}
