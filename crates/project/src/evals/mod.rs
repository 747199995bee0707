//! `eval`: runs cases on the harness, by the engine that runs everything else.

mod bench;
mod blame;
mod calibrate;
mod carry;
mod compare;
mod conduct;
mod drafting;
mod executor;
mod idle;
mod ledger;
mod making;
mod parcel;
mod patches;
mod promote;
mod results;
mod scenario;
mod seeds;
mod session;
mod shelf;
mod since;
mod single;
mod split;
mod taped;
mod unloaded;
mod version;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use tackroom_core::Cost;
use tackroom_eval::{
    Baseline, Case, CaseReport, Outcome, Report, Selection, Suite, Trial, Yardstick, baseline,
};
use tokio_util::sync::CancellationToken;

pub(crate) use bench::Bench;
pub use calibrate::CalibrateOrder;
pub use compare::CompareOrder;
use conduct::{Conductor, Replies};
pub(crate) use parcel::{Manifest, TrialTask, Unpacked};
pub(crate) use patches::assigned::assigned_secrets;
pub use promote::{PromoteOrder, Promotion};
use session::Session;
pub use single::CaseOrder;
pub use split::Split;

use crate::state_file::write_whole;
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
    pub replaying: Option<Replaying>,
    /// Write a tape of each case that runs live.
    pub record: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replaying {
    /// No model is called.
    Only,
    /// The cases whose tapes are stale then run live.
    First,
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
    /// Before the tapes are played.
    Replaying { cases: usize },
    /// Before anything is spent. `earlier` trials were made before an interruption.
    Planned { cases: usize, least: u32, most: u32, earlier: usize },
    /// Of a cluster: where the files go, or that no worker is there.
    Note(&'a str),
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
        if order.agent.is_some() {
            cases.iter_mut().for_each(Case::forget_agent);
        }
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

        let session = Session { runs: self, bench: &bench, order, audience };
        let is_everything = is_whole && cases.len() == all_ids.len();

        let (mut replays, mut settled) = (None, Vec::new());
        if let Some(replaying) = order.replaying {
            let played = session.replay(&cases).await?;
            let is_live =
                |case: &Case| replaying == Replaying::First && played.1.is_stale(&case.id);
            (cases, settled) = cases.into_iter().partition(is_live);
            replays = Some(played);
        }
        let spent = replays.as_ref().map_or(Cost::ZERO, |(_, replays)| replays.cost());
        let (mut report, is_finished) = match &replays {
            Some((eval, _)) if cases.is_empty() => (session.nothing_live(eval, yardstick), true),
            _ => session.live(&cases, baseline.as_ref(), yardstick, spent).await?,
        };
        if order.save_baseline && !cases.is_empty() {
            let kept = is_whole.then_some(all_ids.as_slice());
            save_baseline(&mut report, is_finished, baseline, kept, &root)?;
        }
        if let Some((_, replays)) = replays {
            report = replays.join(report);
            if order.save_baseline && cases.is_empty() {
                report.reason += "; no baseline was saved, since no case ran live";
            }
        }
        if let Some(tapes) = report.tapes.as_mut().filter(|_| is_everything) {
            let is_fresh = |it: &&CaseReport| it.stale.is_none() || order.record;
            let fresh: HashSet<_> = report.cases.iter().filter(is_fresh).map(|it| &it.id).collect();
            let all = cases.iter().chain(&settled);
            tapes.never_loaded = bench.never_loaded(all.map(|it| (it, fresh.contains(&it.id))));
        }
        report.seconds = began.elapsed().as_secs_f64();
        self.file_report(&mut report, is_finished).await?;
        Ok(report)
    }
}

impl Project {
    /// None if a suite has a mistake, which is for `validate` and `eval` to report.
    pub(crate) fn own_cases(&self) -> Vec<Case> {
        let suites = Suite::find(&self.root, &self.root, &[]).unwrap_or_default();
        Suite::cases(&suites, &self.rig.tests).unwrap_or_default()
    }
}

/// Saves over `earlier`, unless a case was not judged. If `ids` is given, no other case stays.
fn save_baseline(
    report: &mut Report,
    is_finished: bool,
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
    let mut saved = Baseline::new(report, earlier);
    for id in ids.map(|ids| saved.others_than(ids)).unwrap_or_default() {
        saved.cases.remove(&id);
    }
    save(&saved, &root.join(baseline::FILE))?;
    report.baseline_saved = true;
    Ok(())
}

fn save(record: &impl serde::Serialize, file: &Path) -> Result<()> {
    write_whole(file, &(serde_json::to_string_pretty(record).unwrap_or_default() + "\n"))
}
