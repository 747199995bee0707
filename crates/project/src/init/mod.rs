//! `init`: looks at a repository and writes a `.tackroom/` to start from.

mod chat;
mod ci;
mod merge;
mod node;
mod python;
pub(crate) mod schemas;
mod skill;
mod starter;
mod survey;
mod toolchain;

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde::Serialize;
use tackroom_core::Spanned;
use tackroom_host::Environment;

pub use chat::{ChatStarter, init_chat};
pub use ci::Workflow;
pub(crate) use starter::{Starter, is_as_shipped};
use survey::Survey;
pub(crate) use toolchain::Toolchain;

use crate::config::{self, ConfigSpec};
use crate::{Error, Machine, Result};

/// Where projects keep the rules that a review applies, the most telling name first.
const STANDARDS: [&str; 8] = [
    "standards.md",
    "coding_standards.md",
    "coding-standards.md",
    "conventions.md",
    "style.md",
    "styleguide.md",
    "style_guide.md",
    "style-guide.md",
];

/// What `init` is asked for. `test` and `standards` are the user's word, over anything found.
#[derive(Debug)]
pub struct InitOrder {
    pub test: Option<String>,
    pub standards: Option<String>,
    pub ci: bool,
    pub agent_rules: bool,
}

/// What `init` found and did.
#[derive(Debug, Serialize)]
pub struct Scaffold {
    pub test: Option<String>,
    pub test_files: Vec<String>,
    pub setup: Option<String>,
    /// The agents that can run here. The first is the default.
    pub agents: Vec<String>,
    pub standards: Option<String>,
    /// Whether the skill for building agents and its review were asked for.
    pub agent_rules: bool,
    /// False if the starter flows were left out, for want of a test command.
    pub has_flows: bool,
    /// Present if a workflow was asked for.
    pub ci: Option<Workflow>,
    #[serde(flatten)]
    pub files: Files,
}

impl Scaffold {
    /// Whether the settings that were written name no test command, so that no starter can pass.
    pub fn lacks_tests(&self) -> bool {
        let is_new = self.files.written.iter().any(|path| path == Path::new(config::FILE));
        self.has_flows && self.test.is_none() && is_new
    }
}

/// From the root of the project.
#[derive(Debug, Default, Serialize)]
pub struct Files {
    pub written: Vec<PathBuf>,
    /// Files that were there, and have gained lines and lost none.
    pub extended: Vec<PathBuf>,
    /// Files that were there already, and are left as they are.
    pub kept: Vec<PathBuf>,
}

impl Files {
    fn note(&mut self, path: &str, is_new: bool) {
        if is_new { &mut self.written } else { &mut self.kept }.push(path.into());
    }

    fn write(&mut self, root: &Path, path: &str, text: &str) -> Result<()> {
        self.note(path, write_new(&root.join(path), text)?);
        Ok(())
    }

    fn refresh_schemas(&mut self, root: &Path) -> Result<()> {
        self.written.extend(schemas::refresh(root)?.then(|| schemas::FOLDER.into()));
        Ok(())
    }
}

pub async fn init(machine: &Machine, order: InitOrder) -> Result<Scaffold> {
    let InitOrder { test, standards, ci, agent_rules } = order;
    let repository = machine.repository().await?;
    let survey = Survey::new(repository.root(), repository.checkout_files().await?);
    if let Some(missing) = standards.as_ref().filter(|path| !survey.has(path)) {
        return Err(Error::invalid(format!(
            "{missing} is not a file of this repository, named from its root"
        )));
    }
    let mut toolchain = Toolchain::detect(&survey);
    toolchain.runs_known_tests &= test.is_none();
    toolchain.test = test.or(toolchain.test);
    let agents = installed_agents(machine.host.environment());
    let starter = Starter {
        agent: agents.first().map_or("claude", |(_, yaml)| yaml).to_owned(),
        standards: standards.or_else(|| find_standards(&survey)),
        toolchain,
    };

    // Flows are mistakes without a test command. They are written all the same only for someone
    // who came for them, and not for one who came for a workflow or has a project that works.
    let root = repository.root();
    let settings = root.join(config::FILE).exists().then(|| ConfigSpec::read(root));
    let has_flows = match &settings {
        Some(settings) => !settings.as_ref().is_ok_and(|it| it.test.is_none()),
        None => starter.toolchain.test.is_some() || !ci,
    };
    let mut files = Files::default();
    let wanted = starter.files().into_iter().filter(|(path, _)| has_flows || *path == config::FILE);
    let rules =
        skill::files().filter(|(path, _)| agent_rules && (has_flows || *path != skill::FLOW));
    for (path, text) in wanted.chain(rules) {
        files.write(root, path, &text)?;
    }
    if agent_rules {
        files.note(skill::LINK, skill::link(root)?);
    }
    let ci = if ci { Some(ci::write_workflow(machine, root, &mut files).await?) } else { None };
    files.refresh_schemas(root)?;
    let Starter { toolchain, standards, .. } = starter;
    // Settings that were there are the ones that hold, whatever was found or given.
    let (test, test_files, setup) = match settings {
        Some(Ok(ConfigSpec { test, test_files, setup, .. })) => {
            let text = |it: Spanned<String>| it.value;
            (test.map(text), test_files.into_iter().map(text).collect(), setup.map(text))
        }
        _ => (toolchain.test, toolchain.test_files, toolchain.setup),
    };
    let agents = agents.into_iter().map(|(name, _)| name.to_owned()).collect();
    Ok(Scaffold { test, test_files, setup, agents, standards, agent_rules, has_flows, ci, files })
}

/// Each as it is called, and as the settings name it.
fn installed_agents(environment: &Environment) -> Vec<(&'static str, &'static str)> {
    let (installed, set) =
        (|program| environment.find(program).is_some(), |name| environment.get(name).is_some());
    let agents = [
        (installed("claude"), "claude", "claude"),
        (installed("codex"), "codex", "codex"),
        (
            set("ANTHROPIC_API_KEY"),
            "builtin on Anthropic",
            "{ kind: builtin, model: anthropic/claude-opus-5-5 }",
        ),
        (set("OPENAI_API_KEY"), "builtin on OpenAI", "{ kind: builtin, model: openai/gpt-5.5 }"),
    ];
    agents.into_iter().filter(|(usable, ..)| *usable).map(|(_, name, yaml)| (name, yaml)).collect()
}

fn find_standards(survey: &Survey) -> Option<String> {
    let places = STANDARDS
        .iter()
        .flat_map(|name| ["", "docs/", "doc/", ".github/"].map(|folder| format!("{folder}{name}")));
    places
        .into_iter()
        .find_map(|place| survey.paths().find(|path| path.eq_ignore_ascii_case(&place)))
        .map(str::to_owned)
}

/// Says whether it wrote the file, which it does not if there is one.
pub(crate) fn write_new(path: &Path, text: &str) -> Result<bool> {
    path.parent()
        .into_iter()
        .try_for_each(std::fs::create_dir_all)
        .map_err(Error::writing(path))?;
    match std::fs::File::create_new(path).and_then(|mut file| file.write_all(text.as_bytes())) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        written => written.map(|()| true).map_err(Error::writing(path)),
    }
}
