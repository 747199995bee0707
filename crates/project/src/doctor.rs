//! `doctor`: whether this machine can do what the project will ask of it. It spends nothing.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Serialize;
use tackroom_agent::Agent;
use tackroom_host::git::Repository;
use tackroom_host::{Sandbox, Shell, Site};

use crate::chat::{Chat, has_use_cases, locate};
use crate::config::FOLDER;
use crate::{Home, Machine, Project, Runs};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Health {
    Ok,
    /// Worth knowing, but no flow of this project needs it.
    Note,
    /// A run would fail on it.
    Problem,
}

#[derive(Debug, Serialize)]
pub struct Item {
    pub name: String,
    pub health: Health,
    pub detail: String,
}

impl Item {
    /// What it means if this is not in order is `otherwise`.
    pub(crate) fn new(name: &str, found: Result<String, impl ToString>, otherwise: Health) -> Self {
        let (health, detail) =
            found.map_or_else(|why| (otherwise, why.to_string()), |detail| (Health::Ok, detail));
        Self { name: name.to_owned(), health, detail }
    }
}

pub async fn doctor(machine: &Machine) -> Vec<Item> {
    let mut items = vec![
        Item::new("git", version(machine, "git").await, Health::Problem),
        Item::new("state", state(machine), Health::Problem),
        Item::new("store", store(machine).await, Health::Problem),
    ];
    let project = match locate(machine).await {
        Ok((root, repository)) => project(machine, &root, repository.as_ref(), &mut items).await,
        Err(why) => {
            items.push(Item::new("repository", Err(why), Health::Note));
            None
        }
    };
    if project.is_none() {
        for agent in ["claude", "codex"] {
            items.push(Item::new(
                &format!("agent {agent}"),
                version(machine, agent).await,
                Health::Note,
            ));
        }
    }
    items.push(match project.map(|project| project.rig.sandbox) {
        Some(Sandbox::Off) => {
            Item::new("sandbox", Err("off: commands can write wherever you can"), Health::Note)
        }
        _ => Item::new("sandbox", Sandbox::probe(), Health::Problem),
    });
    items
}

async fn version(machine: &Machine, program: &str) -> Result<String, String> {
    let path = machine.host.environment().find(program).ok_or("not on PATH")?;
    let ask =
        machine.host.command(path).arg("--version").timeout(std::time::Duration::from_secs(20));
    let output = ask.output().await.map_err(|error| error.to_string())?;
    if output.exit.success() { Ok(output.stdout.trim().to_owned()) } else { Err(output.log) }
}

fn state(machine: &Machine) -> crate::Result<String> {
    Ok(Home::open(&machine.state)?.path().display().to_string())
}

async fn store(machine: &Machine) -> crate::Result<String> {
    let runs = Runs::open(machine.clone()).await?;
    let found = match machine.database()?.zip(runs.store.server().await?) {
        Some((address, (version, true))) => format!("Postgres {version} at {address}, with TLS"),
        Some((address, (version, false))) => {
            format!("Postgres {version} at {address}, without TLS")
        }
        None => format!("SQLite at {}", runs.home.store_file().display()),
    };
    runs.close().await;
    Ok(found)
}

async fn project(
    machine: &Machine,
    root: &Path,
    repository: Option<&Repository>,
    items: &mut Vec<Item>,
) -> Option<Project> {
    let loaded = Project::load(root, machine.host.environment(), None)
        .and_then(|project| Ok((project.flows()?, project)));
    let only_talks = loaded.as_ref().is_ok_and(|(flows, project)| project.only_talks(flows));
    let head = match repository {
        Some(repository) => repository.head().await.map_err(|error| error.to_string()),
        None => Err(format!(
            "{} is not the root of a git repository, which only `run` and `eval` need",
            root.display()
        )),
    };
    let head = head.map(|head| format!("{} at {}", root.display(), head.short()));
    items.push(Item::new(
        "repository",
        head,
        if only_talks { Health::Note } else { Health::Problem },
    ));

    if !only_talks {
        let names = loaded.as_ref().map(|(flows, _)| match &flows[..] {
            [] => "none".to_owned(),
            flows => Vec::from_iter(flows.iter().map(|flow| flow.name.as_str())).join(", "),
        });
        let otherwise = if root.join(FOLDER).exists() { Health::Problem } else { Health::Note };
        items.push(Item::new("flows", names, otherwise));
    }
    let (flows, project) = loaded.ok()?;
    if has_use_cases(root) {
        conversations(machine, &project, items).await;
    }
    if only_talks {
        return Some(project);
    }

    // `setup` may well install the program that `test` starts.
    let otherwise = if project.rig.setup.is_some() || project.rig.tests.command.is_none() {
        Health::Note
    } else {
        Health::Problem
    };
    items.push(Item::new("test", test_command(machine, &project).await, otherwise));
    // Cases use the default agent, whether or not a flow does.
    let default = project.library().agents.for_step(None).ok().filter(|_| flows.is_empty());
    let agents: BTreeMap<_, _> = flows
        .iter()
        .flat_map(|flow| flow.agents(&project.rig))
        .chain(&default)
        .map(|agent| (&agent.name, agent))
        .collect();
    for (name, agent) in agents {
        let found = usable(machine, agent, root).await;
        let recordable = found.is_ok().then(|| agent.recordable(machine.host.environment(), root));
        items.push(Item::new(&format!("agent {name}"), found, Health::Problem));
        items.extend(recordable.map(|recordable| {
            let how = recordable.map(|how| format!("can be recorded {how}"));
            Item::new(&format!("tapes {name}"), how, Health::Note)
        }));
    }
    if let Some(repository) = repository {
        items.extend(project.backlog_health(&machine.host, repository).await);
    }
    Some(project)
}

async fn usable(machine: &Machine, agent: &Agent, root: &Path) -> Result<String, String> {
    let found = agent.probe(&machine.host).await?;
    agent.has_login(&machine.host, root).await.map(|()| found)
}

/// What `chat` and `serve` need.
async fn conversations(machine: &Machine, project: &Project, items: &mut Vec<Item>) {
    let chat = Chat::load(project, machine);
    let names = chat.as_ref().map(|chat| Vec::from_iter(chat.contracts.names()).join(", "));
    items.push(Item::new("use cases", names, Health::Problem));
    let Ok(chat) = chat else { return };
    let tools = chat
        .tools_ready(project)
        .await
        .map(|()| "their variables and programs are there".to_owned());
    items.push(Item::new("tools", tools, Health::Problem));
    let model = match &chat.model {
        Some(model) => model.ready(),
        None => usable(machine, &project.rig.grader, &project.root).await,
    };
    items.push(Item::new("model", model, Health::Problem));
}

async fn test_command(machine: &Machine, project: &Project) -> Result<String, String> {
    let home = Home::open(&machine.state).map_err(|error| error.to_string())?;
    let (root, scratch) = (&project.root, &home.path().join("doctor"));
    let site = Site {
        workspace: root,
        checkout: root,
        state: home.path(),
        scratch,
        sandbox: &Sandbox::Off,
    };
    let shell = Shell::new(&machine.host, site).map_err(|error| error.to_string())?;
    tackroom_check::tests_can_start(&project.rig.tests, &shell).await?;
    Ok(project.rig.tests.command.clone().unwrap_or_default())
}
