//! `init --ci`: a GitHub Actions workflow that runs the evals, with today's versions pinned.

use std::path::PathBuf;

use tackroom_agent::Agent;
use tackroom_eval::workflow::{self, Options, Pinned};

use super::write_new;
use crate::{Error, Machine, Project, Result};

const PULL_REQUEST_USD: f64 = 10.0;
const NIGHTLY_USD: f64 = 50.0;

/// The workflow's path, and whether it was written, which it is not if there is one.
pub(super) async fn write_workflow(
    machine: &Machine,
    root: &std::path::Path,
) -> Result<(PathBuf, bool)> {
    let project = Project::load(root, machine.host.environment(), None)?;
    let (flows, default) = (project.flows()?, project.library().agents.for_step(None)?);
    let (mut agents, mut key_variables) = (Vec::new(), project.models.key_variables());
    let mut used: Vec<_> =
        flows.iter().flat_map(|flow| flow.agents(&project.rig)).chain([&default]).collect();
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
    let text = workflow::github(&Options {
        agents,
        key_variables,
        harness_globs: project.harness.patterns().map(str::to_owned).collect(),
        tackroom_version: env!("CARGO_PKG_VERSION").to_owned(),
        pull_request_usd: PULL_REQUEST_USD,
        nightly_usd: NIGHTLY_USD,
    });
    Ok((workflow::PATH.into(), write_new(&root.join(workflow::PATH), &text)?))
}
