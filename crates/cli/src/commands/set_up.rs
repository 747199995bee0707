//! The commands that start no run: `validate`, `doctor`, `graph` and `completions`.

use clap::CommandFactory;
use clap_complete::Shell;
use serde_json::json;
use tackroom_project::{Health, Machine, Project};

use crate::args::Cli;
use crate::exit::Exit;
use crate::terminal::Terminal;
use crate::view;

pub(super) async fn validate(
    machine: &Machine,
    names: &[String],
    terminal: Terminal,
) -> anyhow::Result<Exit> {
    let checked = tackroom_project::validate(machine, names).await?;
    terminal.warn(&checked.warnings);
    let names: Vec<_> = checked.flows.iter().map(|flow| &flow.name).collect();
    let use_cases: Vec<_> = checked.use_cases.iter().map(|use_case| &use_case.name).collect();
    let json = json!({ "status": "ok", "flows": names, "use_cases": use_cases, "cases": checked.cases, "errors": [], "warnings": checked.warnings });
    terminal.result(&json, |_| view::validation(&checked))?;
    Ok(Exit::Done)
}

pub(super) async fn doctor(machine: &Machine, terminal: Terminal) -> anyhow::Result<Exit> {
    let items = tackroom_project::doctor(machine).await;
    let ok = items.iter().all(|item| item.health != Health::Problem);
    terminal.result(&json!({ "ok": ok, "items": items }), |_| view::health(&items))?;
    Ok(if ok { Exit::Done } else { Exit::Blocked })
}

pub(super) async fn graph(
    machine: &Machine,
    name: &str,
    terminal: Terminal,
) -> anyhow::Result<Exit> {
    let project =
        Project::load(machine.repository().await?.root(), machine.host.environment(), None)?;
    let mermaid = project.flow(name)?.mermaid();
    terminal.result(&json!({ "flow": name, "mermaid": mermaid }), |_| mermaid.clone())?;
    Ok(Exit::Done)
}

pub(super) fn completions(shell: Shell, terminal: Terminal) -> anyhow::Result<Exit> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "tackroom", &mut script);
    let script = String::from_utf8(script)?;
    terminal.result(&json!({ "script": script }), |_| script.clone())?;
    Ok(Exit::Done)
}
