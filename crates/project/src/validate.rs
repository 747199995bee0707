//! `validate`: finds the mistakes in `.tackroom/` without spending anything.

use tackroom_chat::Outline;
use tackroom_core::{Diagnostic, Diagnostics};
use tackroom_eval::Suite;
use tackroom_flow::Flow;

use crate::chat::{Chat, locate};
use crate::evals::Bench;
use crate::{Home, Machine, Project, Result};

/// What was checked and had no mistake.
#[derive(Debug)]
pub struct Validation {
    pub flows: Vec<Flow>,
    pub use_cases: Vec<Outline>,
    pub cases: usize,
    pub warnings: Vec<Diagnostic>,
}

/// Checks the settings and the named flows or, with no names, every flow, use case and case.
pub async fn validate(machine: &Machine, names: &[String]) -> Result<Validation> {
    let (root, repository) = locate(machine).await?;
    let project = Project::load(&root, machine.host.environment(), None)?;
    let mut found = Diagnostics::default();
    let (flows, chat, mut cases) = if names.is_empty() {
        let suites = Suite::find(&root, &machine.dir, &[])?;
        let flows = found.take(project.flows()).unwrap_or_default();
        let chat = found.take(Chat::load(&project, machine));
        (flows, chat, found.take(Suite::cases(&suites, &project.rig.tests)).unwrap_or_default())
    } else {
        (names.iter().filter_map(|name| found.take(project.flow(name))).collect(), None, Vec::new())
    };
    let mut warnings = project.stale_judges(None);
    if names.is_empty() {
        warnings.extend(project.backlog_warnings(&flows));
    }
    let mut use_cases = Vec::new();
    if let Some(Chat { contracts, .. }) = &chat {
        for scenario in cases.iter().filter_map(|case| case.scenario()) {
            found.take(scenario.check(contracts));
        }
        warnings.extend(contracts.warnings());
        // The machine that validates need not be the one that serves.
        let missing = project.missing_programs(machine).await?;
        warnings.extend(missing.into_iter().map(Diagnostic::as_warning));
        use_cases = contracts.outlines();
    }
    found.or(())?;

    if let Some(repository) = repository.filter(|_| !cases.is_empty()) {
        let home = Home::open(&machine.state)?;
        let bench = Bench::new(machine, &home, repository, &project, None, &mut cases).await?;
        bench.check(&cases)?;
        for case in &cases {
            warnings.extend(bench.idle_warning(case).await?);
        }
    } else if flows.is_empty() && use_cases.is_empty() {
        let none =
            Diagnostic::new("there is no flow in .tackroom/flows, and no case in .tackroom/evals");
        return Err(none.help("`tackroom init` writes some flows").into());
    }
    Ok(Validation { flows, use_cases, cases: cases.len(), warnings })
}
