//! Conversations: a project's use cases, tools, model and store, made into an engine.

mod programs;
mod stand_in;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Map, Value};
use tackroom_chat::{ChatError, Contracts, Direct, Engine, Interpreter, Observer, Parts, Realm};
use tackroom_core::{Diagnostic, Diagnostics, Redactor};
use tackroom_flow::{Flow, Rig};
use tackroom_host::git::Repository;
use tackroom_model::Model;
use tackroom_tape::{Caller, Tap};
use tackroom_tool::Tools;

use self::stand_in::StandIn;
use crate::config::{ConfigSpec, FOLDER};
use crate::{Error, Home, Machine, Project, Result};

/// What a project's files say about conversations.
#[derive(Debug)]
pub(crate) struct Chat {
    pub(crate) contracts: Arc<Contracts>,
    pub(crate) tools: Tools,
    name: Option<String>,
    /// The project's model, unless an agent answers in its place.
    pub(crate) model: Option<Model>,
    /// Its commands do not see the models' keys.
    machine: Machine,
}

/// The engine of the nearest project, which need not be in a repository.
pub async fn open(machine: &Machine) -> Result<Engine> {
    open_watched(machine, None).await
}

pub async fn open_watched(machine: &Machine, observer: Option<Observer>) -> Result<Engine> {
    let project = Project::load(nearest(&machine.dir), machine.host.environment(), None)?;
    let chat = Chat::load(&project, machine)?;
    if chat.contracts.names().next().is_none() {
        let none = Diagnostic::new(format!("there is no use case in {}", tackroom_chat::FOLDER));
        return Err(none
            .help("write NAME.yaml there, with a `description` and its `fields`")
            .into());
    }
    chat.tools_ready(&project).await?;
    chat.engine(&project, observer).await
}

/// The same engine for looking at what is stored, for which no tool has to be ready.
pub async fn open_records(machine: &Machine) -> Result<Engine> {
    let project = Project::load(nearest(&machine.dir), machine.host.environment(), None)?;
    Chat::load(&project, machine)?.engine(&project, None).await
}

pub fn is_in_project(machine: &Machine) -> bool {
    nearest(&machine.dir).join(FOLDER).is_dir()
}

/// Who speaks, as a person writes it: an id, or a JSON object with an `id`.
pub fn user(text: &str) -> Result<Map<String, Value>, serde_json::Error> {
    if text.starts_with('{') {
        return serde_json::from_str(text);
    }
    Ok(Map::from_iter([("id".to_owned(), text.into())]))
}

pub(crate) fn nearest(dir: &Path) -> &Path {
    dir.ancestors().find(|folder| folder.join(FOLDER).is_dir()).unwrap_or(dir)
}

/// The project's folder, and its repository if that is the same. A project with use cases may lie
/// outside any repository, or in a folder of another's.
pub(crate) async fn locate(machine: &Machine) -> Result<(PathBuf, Option<Repository>)> {
    let agent = Some(nearest(&machine.dir)).filter(|root| has_use_cases(root));
    match (machine.repository().await, agent) {
        (Ok(repository), Some(root)) if repository.root() != root => Ok((root.to_owned(), None)),
        (Ok(repository), _) => Ok((repository.root().to_owned(), Some(repository))),
        (Err(_), Some(root)) => Ok((root.to_owned(), None)),
        (Err(error), None) => Err(error),
    }
}

pub(crate) fn has_use_cases(root: &Path) -> bool {
    root.join(tackroom_chat::FOLDER).is_dir()
}

impl Project {
    /// Whether it is a chat agent and nothing else, and so needs no coding agent.
    pub(crate) fn only_talks(&self, flows: &[Flow]) -> bool {
        flows.is_empty()
            && has_use_cases(&self.root)
            && self.own_cases().iter().all(|case| case.scenario().is_some())
    }
}

impl Chat {
    pub(crate) fn load(project: &Project, machine: &Machine) -> Result<Self, Diagnostics> {
        let (root, config) = (&project.root, ConfigSpec::read(&project.root)?);
        let host = project.host_on(machine);
        let tools = Tools::new(&config.tools, &host, root, &machine.state)?;
        let contracts = Contracts::load(root, &config.chat, &tools)?.into();
        let model = config.model.and_then(|name| project.models.get(&name).ok());
        let machine = Machine { host, ..machine.clone() };
        Ok(Self { contracts, tools, name: config.chat.name, model, machine })
    }

    /// Whether every tool has its variables and its program.
    pub(crate) async fn tools_ready(&self, project: &Project) -> Result<()> {
        self.tools.ready().map_err(Error::invalid)?;
        let missing = project.missing_programs(&self.machine).await?;
        let mut found = Diagnostics::default();
        missing.into_iter().for_each(|it| found.push(it));
        Ok(found.or(())?)
    }

    /// The project's model, called through the gateway if there is one.
    pub(crate) fn interpreter(
        &self,
        project: &Project,
        tap: Option<&Tap>,
        trial: Option<&Path>,
    ) -> Arc<dyn Interpreter> {
        let via = tap.map(|tap| tap.via(Caller { place: None, is_judge: false }));
        if let Some(model) = &self.model {
            return Arc::new(Direct::new(
                via.map_or_else(|| model.clone(), |via| via.model(model)),
            ));
        }
        let own = &project.rig.grader;
        let rig = Rig {
            grader: via.map_or_else(|| own.clone(), |via| own.through(via)),
            ..project.rig.clone()
        };
        Arc::new(StandIn::new(rig, self.machine.clone(), &project.root, trial))
    }

    /// A model that is not ready stops nothing: forms and buttons need none.
    async fn engine(self, project: &Project, observer: Option<Observer>) -> Result<Engine> {
        let store = Home::open(&self.machine.state)?.store(&self.machine).await?;
        let realm = match &self.name {
            Some(name) => Realm::new(name),
            None => Realm::unnamed(&project.root, &self.contracts, &store).await?,
        };
        let interpreter = self.interpreter(project, None, None);
        Ok(Engine::new(Parts {
            contracts: self.contracts,
            interpreter,
            redactor: Redactor::new(self.machine.host.secrets()).and(self.tools.secrets()),
            backend: Arc::new(self.tools),
            store,
            realm,
            clock: self.machine.clock,
            new_id: self.machine.new_id,
            observer,
        }))
    }
}

impl From<ChatError> for Error {
    fn from(error: ChatError) -> Self {
        match error {
            ChatError::Store(error) => error.into(),
            ChatError::Busy | ChatError::Damaged(_) => Self::Unusable(error.to_string()),
            refusal => Self::invalid(refusal),
        }
    }
}
