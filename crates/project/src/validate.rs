//! `validate`: finds the mistakes in `.tackroom/` without spending anything.

use tackroom_core::{Diagnostic, Diagnostics};
use tackroom_eval::Suite;
use tackroom_flow::Flow;

use crate::evals::Bench;
use crate::{Home, Machine, Project, Result};

/// What was checked and had no mistake.
#[derive(Debug)]
pub struct Validation {
    pub flows: Vec<Flow>,
    pub cases: usize,
    pub warnings: Vec<Diagnostic>,
}

/// Checks the settings and the named flows or, with no names, every flow and every case.
pub async fn validate(machine: &Machine, names: &[String]) -> Result<Validation> {
    let repository = machine.repository().await?;
    let project = Project::load(repository.root(), machine.host.environment(), None)?;
    let mut found = Diagnostics::default();
    let (flows, mut cases) = if names.is_empty() {
        let suites = Suite::find(repository.root(), &machine.dir, &[])?;
        let flows = found.take(project.flows()).unwrap_or_default();
        (flows, found.take(Suite::cases(&suites, &project.rig.tests)).unwrap_or_default())
    } else {
        (names.iter().filter_map(|name| found.take(project.flow(name))).collect(), Vec::new())
    };
    found.or(())?;

    let mut warnings = project.stale_judges(None);
    if !cases.is_empty() {
        let home = Home::open(&machine.state)?;
        let bench = Bench::new(machine, &home, repository, &project, None, &mut cases).await?;
        bench.check(&cases)?;
        for case in &cases {
            warnings.extend(bench.idle_warning(case).await?);
        }
    } else if flows.is_empty() {
        let none =
            Diagnostic::new("there is no flow in .tackroom/flows, and no case in .tackroom/evals");
        return Err(none.help("`tackroom init` writes some flows").into());
    }
    Ok(Validation { flows, cases: cases.len(), warnings })
}
