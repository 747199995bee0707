//! The bench for a command that looks into one case.

use std::path::PathBuf;

use tackroom_eval::{Case, Selection, Suite};

use super::Bench;
use crate::{Project, Result, Runs};

/// Which case, and how much may be spent on it.
#[derive(Debug)]
pub struct CaseOrder {
    pub id: String,
    /// Where it is, if not in the project's own suites.
    pub suites: Vec<PathBuf>,
    /// A git ref whose harness the case did well on.
    pub against: Option<String>,
    pub most_trials: u32,
    pub jobs: usize,
    pub max_cost_usd: Option<f64>,
}

impl Runs {
    /// The case, and a bench for it with the reference arm if the order names one.
    pub(super) async fn bench_for(&self, order: &CaseOrder) -> Result<(Vec<Case>, Bench)> {
        let repository = self.repository_here().await?;
        let root = repository.root().to_owned();
        let project = Project::load(&root, self.machine.host.environment(), None)?;
        let suites = Suite::find(&root, &self.machine.dir, &order.suites)?;
        let selection = Selection { ids: vec![order.id.clone()], ..Selection::default() };
        let mut cases = selection.apply(Suite::cases(&suites, &project.rig.tests)?)?;
        let mut bench =
            Bench::new(&self.machine, &self.home, repository, &project, None, &mut cases).await?;
        bench.check(&cases)?;
        if let Some(revision) = &order.against {
            bench.add_reference(revision).await?;
        }
        if order.max_cost_usd.is_some() {
            bench.check_prices(&cases)?;
        }
        Ok((cases, bench))
    }
}
