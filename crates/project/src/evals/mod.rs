//! `eval`: runs cases on the harness, by the engine that runs everything else.

mod bench;
mod calibrate;
mod compare;
mod conduct;
mod drafting;
mod idle;
mod patches;
mod promote;
mod seeds;
mod since;
mod version;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use tackroom_core::Cost;
use tackroom_eval::sampling::{Arm, Plan};
use tackroom_eval::{
    Baseline, Case, Meter, Outcome, Report, Selection, Suite, Summary, Trial, Yardstick, baseline,
};
use tokio_util::sync::CancellationToken;

pub(crate) use bench::Bench;
pub use calibrate::CalibrateOrder;
pub use compare::CompareOrder;
use conduct::Conductor;
pub use promote::{PromoteOrder, Promotion};

use crate::{Error, Project, Result, Runs};

/// What `tackroom eval` is asked to do.
#[derive(Debug)]
pub struct EvalOrder {
    pub suites: Vec<PathBuf>,
    pub selection: Selection,
    /// A git ref whose harness the working tree's is held against.
    pub against: Option<String>,
    /// How often to try each case, or under `against` the most pairs for each.
    pub trials: Option<u32>,
    pub jobs: usize,
    pub max_cost_usd: Option<f64>,
    /// Takes the place of the project's default agent.
    pub agent: Option<String>,
    pub save_baseline: bool,
    /// Start anew, even if the same eval was left unfinished.
    pub fresh: bool,
}

/// Whoever waits for an eval: is told how it goes, and may interrupt it.
#[derive(Clone)]
pub struct Audience {
    pub observer: Arc<dyn Fn(Happening<'_>) + Send + Sync>,
    pub interrupt: CancellationToken,
}

impl std::fmt::Debug for Audience {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Audience").finish_non_exhaustive()
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Happening<'a> {
    /// What a trial cost on average when the baseline was saved, or else what the cases allow it.
    Priced { usd_a_trial: f64, is_a_limit: bool },
    /// Before anything is spent. `earlier` trials were made before an interruption.
    Planned { cases: usize, least: u32, most: u32, earlier: usize },
    /// A trial has ended and is stored.
    Ended { trial: &'a Trial, spent: Cost },
}

impl Runs {
    pub async fn eval(&self, order: &EvalOrder, audience: &Audience) -> Result<Report> {
        let began = Instant::now();
        if order.against.is_some() && order.trials == Some(1) {
            return Err(Error::invalid(
                "the gate needs at least two pairs for each case: raise `--trials`",
            ));
        }
        let repository = self.repository_here().await?;
        let root = repository.root().to_owned();
        let project =
            Project::load(&root, self.machine.host.environment(), order.agent.as_deref())?;
        let suites = Suite::find(&root, &self.machine.dir, &order.suites)?;
        let all = Suite::cases(&suites, &project.rig.tests)?;
        let all_ids: Vec<_> = all.iter().map(|case| case.id.clone()).collect();
        let mut cases = order.selection.apply(all)?;
        let baseline = Baseline::read(&root)?;

        let mut bench = Bench::new(
            &self.machine,
            &self.home,
            repository,
            &project,
            order.agent.as_deref(),
            &mut cases,
        )
        .await?;
        bench.check(&cases)?;
        let is_whole = order.suites.is_empty();
        let yardstick = match (&order.against, &baseline) {
            (Some(revision), _) => {
                bench.add_reference(revision).await?;
                let paths: Vec<_> = suites.iter().map(|suite| suite.path.as_path()).collect();
                Some(
                    bench
                        .yardstick(revision, &cases, &all_ids, (!is_whole).then_some(&paths))
                        .await?,
                )
            }
            (None, Some(baseline)) => Some(Yardstick::Baseline {
                baseline,
                deleted: if is_whole { baseline.others_than(&all_ids) } else { Vec::new() },
            }),
            (None, None) => None,
        };
        if order.max_cost_usd.is_some() {
            bench.check_prices(&cases)?;
        }
        price(&cases, baseline.as_ref()).into_iter().for_each(&*audience.observer);

        let (plan, meter) = (order.plan(&cases, baseline.as_ref()), Meter::new(order.max_cost_usd));
        let is_fixed = matches!(plan, Plan::Fixed { .. });
        let conductor =
            Conductor { runs: self, bench: &bench, cases: &cases, meter: &meter, audience };
        let (eval, findings) = conductor.conduct(plan, order.jobs, order.fresh).await?;
        let is_finished = findings.cut_short.is_none();
        let harness = bench.arms[&Arm::Candidate].0.harness.clone();
        let (cost, seconds) = (meter.total(), began.elapsed().as_secs_f64());
        let mut report =
            Summary { eval, cases: &cases, findings, harness, yardstick, cost, seconds, is_fixed }
                .report();

        if order.save_baseline {
            let kept = is_whole.then_some(all_ids.as_slice());
            save_baseline(&mut report, is_finished, &cases, baseline, kept, &root)?;
        }
        if is_finished {
            // What each case came to is in its trials already.
            let cases = std::mem::take(&mut report.cases);
            let verdict = serde_json::to_string(&report).unwrap_or_default();
            self.store.finish_eval(&report.eval, verdict).await?;
            report.cases = cases;
        }
        Ok(report)
    }
}

impl EvalOrder {
    fn plan(&self, cases: &[Case], baseline: Option<&Baseline>) -> Plan {
        match (&self.against, self.trials, baseline) {
            (Some(_), pairs, _) => Plan::Gate {
                max_runs: pairs.map(|pairs| pairs.saturating_mul(2 * cases.len() as u32)),
            },
            (None, None, Some(baseline)) => Plan::Baseline {
                before: cases.iter().map(|case| Some(baseline.entry(case)?.tally())).collect(),
            },
            (None, trials, _) => Plan::Fixed { trials: trials.unwrap_or(1) },
        }
    }
}

/// Saves over `earlier`, unless a case was not judged. If `ids` is given, no other case stays.
fn save_baseline(
    report: &mut Report,
    is_finished: bool,
    cases: &[Case],
    earlier: Option<Baseline>,
    ids: Option<&[String]>,
    root: &Path,
) -> Result<()> {
    if !is_finished || report.cases.iter().any(|case| case.tally.trials == 0) {
        report.reason += "; no baseline was saved, since not every case was judged";
        if report.verdict == Outcome::Pass {
            report.verdict = Outcome::Error;
        }
        return Ok(());
    }
    let mut saved = Baseline::new(report, cases, earlier);
    for id in ids.map(|ids| saved.others_than(ids)).unwrap_or_default() {
        saved.cases.remove(&id);
    }
    save(&saved, &root.join(baseline::FILE))?;
    report.baseline_saved = true;
    Ok(())
}

fn price(cases: &[Case], baseline: Option<&Baseline>) -> Option<Happening<'static>> {
    let usual: Option<f64> = cases.iter().map(|case| baseline?.entry(case)?.cost_usd).sum();
    let allowed = || {
        cases.iter().map(Case::max_cost_usd).try_fold(0.0, |most: f64, usd| Some(most.max(usd?)))
    };
    match usual {
        Some(usd) => {
            Some(Happening::Priced { usd_a_trial: usd / cases.len() as f64, is_a_limit: false })
        }
        None => Some(Happening::Priced { usd_a_trial: allowed()?, is_a_limit: true }),
    }
}

/// Whole or not at all.
fn save(record: &impl serde::Serialize, file: &Path) -> Result<()> {
    let draft = file.with_extension("json.new");
    let write = || {
        file.parent().into_iter().try_for_each(std::fs::create_dir_all)?;
        std::fs::write(&draft, serde_json::to_string_pretty(record)? + "\n")?;
        std::fs::rename(&draft, file)
    };
    write().map_err(Error::writing(file))
}
