//! `eval compare`: reruns one step of a run, in several variants.

use std::path::{Component, Path};

use tackroom_core::yaml::WordOr;
use tackroom_core::{Cost, Diagnostic, RunId, Source, Spanned, Status, Verdict, text};
use tackroom_eval::compare::{Column, Lineup, Take};
use tackroom_eval::ledger::{Ending, Purpose};
use tackroom_eval::sampling::{Arm, Plan};
use tackroom_eval::{Findings, Meter};
use tackroom_flow::{Report, Standing, StepSpec, VisitReport};

use super::drafting::Drafter;
use super::{Audience, Bench, Conductor};
use crate::{Error, Project, Result, Runs};

#[derive(Debug)]
pub struct CompareOrder {
    pub step: String,
    /// By default, the last.
    pub visit: Option<u32>,
    /// Each the name of an agent, a `.md` file or a YAML file.
    pub variants: Vec<String>,
    pub trials: u32,
    pub jobs: usize,
    pub max_cost_usd: Option<f64>,
}

impl Runs {
    /// `announce` is told what the recorded step cost, before anything is spent.
    pub async fn compare(
        &self,
        run: &RunId,
        order: &CompareOrder,
        audience: &Audience,
        announce: impl FnOnce(Cost),
    ) -> Result<Lineup> {
        let record = self.record(run).await?;
        let passage = record.passage(Some(&order.step), order.visit)?;
        let recorded = passage.visit.ok_or_else(|| Error::invalid("there is no such step"))?;
        let drafter = Drafter::new(self, &record).await?;
        let project = &drafter.project;
        let variants = order.variants.iter().map(|name| self.variant(name, project));
        let variants = variants.collect::<Result<Vec<_>>>()?;

        // The recorded tools, budgets and `ok` are left out: they are what a variant may better.
        let draft = drafter.draft(&format!("{run}-{}", order.step), &passage, false).await?.draft;
        let mut cases = Vec::new();
        for (name, keys) in order.variants.iter().zip(&variants) {
            cases.push(drafter.load(&draft)?.varied(name, keys.clone())?);
        }
        let checkout = drafter.checkout.clone();
        let bench =
            Bench::new(&self.machine, &self.home, checkout, project, None, &mut cases).await?;
        for file in variants.iter().flat_map(StepSpec::context_files) {
            lend(Path::new(file), &project.root, &bench.arms[&Arm::Candidate].0.root)?;
        }
        bench.check(&cases)?;
        if order.max_cost_usd.is_some() {
            bench.check_prices(&cases)?;
        }
        announce(recorded.cost);

        let meter = Meter::new(order.max_cost_usd);
        let conductor = Conductor::here(self, &bench, &cases, &meter, audience);
        let purpose = Purpose::Compare { step: order.step.clone() };
        let plan = Plan::Fixed { trials: order.trials };
        let (eval, findings) = conductor.conduct(purpose, plan, order.jobs, true).await?;
        let mut columns =
            vec![Column::new("recorded".to_owned(), vec![as_recorded(&record.report, recorded)])];
        for (number, name) in order.variants.iter().enumerate() {
            columns.push(Column::new(name.clone(), self.takes(&findings, number).await?));
        }
        let lineup = Lineup {
            run: run.clone(),
            step: recorded.id.clone(),
            visit: recorded.visit,
            columns,
            agent_runs: findings.trials.len(),
            cut_short: findings.cut_short,
            cost: meter.total(),
        };
        conductor.file_ending(&eval, &Ending::Compare(lineup.clone())).await?;
        Ok(lineup)
    }

    fn variant(&self, name: &str, project: &Project) -> Result<StepSpec> {
        let agent = Spanned::given(WordOr::Word(name.to_owned()));
        let unknown = match project.library().agents.for_step(Some(&agent)) {
            Ok(_) => return Ok(StepSpec::with_agent(agent)),
            Err(unknown) => unknown.iter().find_map(|mistake| mistake.help.clone()),
        };
        let read = || Source::read(&self.machine.dir, name);
        match Path::new(name).extension().and_then(|ending| ending.to_str()) {
            Some("md") => Ok(StepSpec::with_prompt(&read()?)),
            Some("yaml" | "yml") => Ok(StepSpec::with_keys(&read()?)?),
            _ => {
                let message = format!(
                    "the variant `{name}` is not an agent's name, a .md file with a prompt, or a .yaml file of step keys"
                );
                Err(unknown.into_iter().fold(Diagnostic::new(message), Diagnostic::help).into())
            }
        }
    }

    async fn takes(&self, findings: &Findings, case: usize) -> Result<Vec<Take>> {
        let mut takes = Vec::new();
        for (_, trial) in findings.trials.iter().filter(|(ticket, _)| ticket.case == case) {
            let visit = match &trial.run {
                Some(run) => {
                    let visits = self.record(run).await?.report.steps;
                    visits.into_iter().rfind(|visit| visit.id.parent().is_none())
                }
                None => None,
            };
            let (run, reason) = (trial.run.clone(), trial.reason.clone());
            takes.push(Take::new(run, trial.verdict, reason, visit.as_ref()));
        }
        Ok(takes)
    }
}

fn as_recorded(report: &Report, visit: &VisitReport) -> Take {
    let (verdict, reason) = match report.status {
        _ if visit.ended => (Verdict::Pass, ""),
        Standing::Stopped(Status::Blocked | Status::Paused) => (Verdict::Fail, &*report.reason),
        _ => (Verdict::Error, &*report.reason),
    };
    Take::new(Some(report.run.clone()), verdict, text::headline(reason, 200), Some(visit))
}

/// Adds a context file that only a variant names to the harness's copy. One that is missing or
/// outside the repository is reported, at its place, when the variant is checked.
fn lend(file: &Path, checkout: &Path, copy: &Path) -> Result<()> {
    let is_inside =
        file.components().all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
    let (from, to) = (checkout.join(file), copy.join(file));
    if !is_inside || !from.is_file() || to.symlink_metadata().is_ok() {
        return Ok(());
    }
    let folder = to.parent().into_iter().try_for_each(std::fs::create_dir_all);
    folder.and_then(|()| std::fs::copy(from, &to)).map(drop).map_err(Error::writing(&to))
}
