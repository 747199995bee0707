//! `init --ci`: a GitHub Actions workflow that runs the evals, with today's versions pinned.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;
use tackroom_agent::Agent;
use tackroom_eval::workflow::{self, Options, Pinned};

use super::Files;
use crate::{Error, Machine, Project, Result};

/// What the workflow needs before its first run.
#[derive(Debug, Serialize)]
pub struct Workflow {
    pub secrets: BTreeSet<String>,
    /// Whether any case has the tag that pull requests run.
    pub has_smoke_case: bool,
}

pub(super) async fn write_workflow(
    machine: &Machine,
    root: &Path,
    files: &mut Files,
) -> Result<Workflow> {
    let project = Project::load(root, machine.host.environment(), None)?;
    let (flows, default) = (project.flows()?, project.library().agents.for_step(None)?);
    let (mut agents, mut key_variables) = (Vec::new(), project.models.key_variables());
    // Cases use the default agent, and their judges and scenarios the project's model.
    let for_cases = Some(&default).filter(|_| !project.only_talks(&flows));
    let in_flows = flows.iter().flat_map(|flow| flow.agents(&project.rig));
    let mut used = Vec::from_iter(in_flows.chain(for_cases).chain([&project.rig.grader]));
    used.sort_by_key(|agent| &agent.name);
    used.dedup_by_key(|agent| &agent.name);
    for agent in used {
        key_variables.extend(match &**agent {
            Agent::Claude(_) => Some("ANTHROPIC_API_KEY".to_owned()),
            Agent::Codex(_) => Some("CODEX_API_KEY".to_owned()),
            Agent::Builtin(builtin) => builtin.key_variable().map(str::to_owned),
            Agent::Command(_) | Agent::Idle => None,
        });
        let unpinned = |why| {
            Error::Unusable(format!("the workflow pins the version that you have, and {why}"))
        };
        let release = agent.npm_release(&machine.host).await.map_err(unpinned)?;
        agents.extend(
            release.map(|(package, version)| Pinned { npm_package: package.to_owned(), version }),
        );
    }
    let secrets = key_variables.iter().cloned().collect();
    let text = workflow::github(&Options {
        agents,
        key_variables,
        harness_globs: project.harness.patterns().map(str::to_owned).collect(),
        tackroom_version: env!("CARGO_PKG_VERSION").to_owned(),
    });
    files.write(root, workflow::PATH, &text)?;

    let cases = project.own_cases();
    let has_smoke_case = cases.iter().flat_map(|case| &case.tags).any(|tag| tag == workflow::TAG);
    Ok(Workflow { secrets, has_smoke_case })
}
