//! A project's settings, checked and turned into the parts that a run needs.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

use tackroom_agent::{NamedAgent, Roster};
use tackroom_check::Tests;
use tackroom_core::{Diagnostic, Diagnostics, Globs, Spanned, script};
use tackroom_flow::{Flow, Library, Rig, Shipping};
use tackroom_hook::Hooks;
use tackroom_host::{Environment, Host};
use tackroom_model::Models;
use tackroom_tape::Masks;
use tackroom_tracker::Kind;

use crate::backlog::Notify;
use crate::config::{ConfigSpec, FOLDER};
use crate::{Machine, harness};

#[derive(Debug)]
pub struct Project {
    /// The folder that holds `.tackroom/`: the checkout, or a run's frozen copy of it.
    pub(crate) root: PathBuf,
    pub(crate) rig: Rig,
    pub(crate) models: Models,
    pub(crate) harness: Globs,
    pub(crate) copy: Globs,
    pub(crate) hooks: Hooks,
    pub(crate) masks: Masks,
    pub(crate) tracker: Option<Kind>,
    pub(crate) notify: Option<Notify>,
    agents: Roster,
}

impl Project {
    /// `agent` takes the place of the default agent.
    pub fn load(
        root: &Path,
        environment: &Environment,
        agent: Option<&str>,
    ) -> Result<Self, Diagnostics> {
        Self::new(ConfigSpec::read(root)?, root, environment, agent)
    }

    pub(crate) fn new(
        config: ConfigSpec,
        root: &Path,
        environment: &Environment,
        agent: Option<&str>,
    ) -> Result<Self, Diagnostics> {
        let mut found = Diagnostics::default();
        let mut globs =
            |patterns: &[Spanned<String>]| found.take(Globs::parse(patterns)).unwrap_or_default();
        let (files, copy) = (globs(&config.test_files), globs(&config.copy));
        let harness = Globs::new(harness::ALWAYS)?.union(&globs(&config.harness))?;
        let protected = harness.union(&globs(&config.protect))?;
        let mut command = |text: &Option<Spanned<String>>| found.take(script(text.as_ref()?));
        let (test, setup) = (command(&config.test), command(&config.setup));
        let sandbox = found.take(config.sandbox.resolve(environment)).unwrap_or_default();

        let masks = found.take(Masks::new(&config.masks)).unwrap_or_default();

        let tracker = config.tracker.as_ref().and_then(|spec| found.take(spec.check()));
        let notify = config.notify.as_ref().and_then(|spec| found.take(spec.check()));
        let spared = Globs::new([FOLDER])?;
        let shipping = found.take(Shipping::new(config.deliver.as_ref(), spared, tracker.clone()));

        let tests = Tests { command: test, files };
        // What `hooks` builds on must be sound first, or its mistakes would be reported twice.
        let hooks = found.is_empty().then(|| config.hooks.check(&config.protect, &tests));
        let hooks = hooks.and_then(|hooks| found.take(hooks));

        let (Some((models, agents, grader)), Some(hooks), Some(shipping)) =
            (found.take(cast(&config, root, environment, agent)), hooks, shipping)
        else {
            return Err(found);
        };
        let rig = Rig {
            tests,
            protected,
            setup,
            limits: config.limits,
            sandbox,
            shipping,
            grader,
            tap: None,
            is_isolated: false,
        };
        let project = Self {
            root: root.to_owned(),
            rig,
            models,
            harness,
            copy,
            hooks,
            masks,
            tracker,
            notify,
            agents,
        };
        found.or(project.guarding_issues(root)?)
    }

    /// With the folder of issues protected, or an agent could file one, mark it ready and have it
    /// merged. A frozen copy has none of the checkout's links, so it must be told where that is.
    pub(crate) fn guarding_issues(mut self, checkout: &Path) -> Result<Self, Diagnostic> {
        let issues = issue_files(self.tracker.as_ref(), checkout)?;
        self.rig.protected = self.rig.protected.union(&issues)?;
        self.rig.shipping.spared = self.rig.shipping.spared.union(&issues)?;
        Ok(self)
    }

    /// The machine's, which keeps the keys of this project's models from commands too.
    pub(crate) fn host_on(&self, machine: &Machine) -> Host {
        machine.host.clone().withholding(self.models.key_variables())
    }

    pub fn flow(&self, name: &str) -> Result<Flow, Diagnostics> {
        Flow::load(name, self.library())
    }

    pub(crate) fn library(&self) -> Library<'_> {
        let Rig { tests, protected, .. } = &self.rig;
        Library { root: &self.root, agents: &self.agents, tests, protected }
    }

    /// Every flow, or the mistakes in all of them.
    pub fn flows(&self) -> Result<Vec<Flow>, Diagnostics> {
        let mut found = Diagnostics::default();
        let flows =
            Flow::names(&self.root).iter().filter_map(|name| found.take(self.flow(name))).collect();
        found.or(flows)
    }
}

/// The folder of issues and what its links lead to, as far as they lie in the repository.
fn issue_files(tracker: Option<&Kind>, root: &Path) -> Result<Globs, Diagnostic> {
    let Some(Kind::Folder(path)) = tracker else { return Ok(Globs::default()) };
    let (folder, real_root) = (root.join(path), root.canonicalize().unwrap_or(root.to_owned()));
    let entries = std::fs::read_dir(&folder).into_iter().flatten().flatten();
    let links = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink()));
    let real =
        links.map(|link| link.path()).chain([folder]).filter_map(|it| it.canonicalize().ok());
    let real = real.filter_map(|it| Some(it.strip_prefix(&real_root).ok()?.to_owned()));
    let is_inside = |path: &PathBuf| {
        path.file_name().is_some()
            && path.components().all(|part| matches!(part, Component::Normal(_)))
    };
    let paths = real.chain([path.strip_prefix(root).unwrap_or(path).to_owned()]).filter(is_inside);
    Globs::new(BTreeSet::from_iter(paths.map(|path| globset::escape(&path.to_string_lossy()))))
}

/// The models, the agents, and the one of them that answers `judge` checks.
fn cast(
    config: &ConfigSpec,
    root: &Path,
    environment: &Environment,
    preferred: Option<&str>,
) -> Result<(Models, Roster, NamedAgent), Diagnostics> {
    let models =
        Models::new(&config.models, root, &|name| environment.get(name).map(str::to_owned))?;
    let mut agents = Roster::new(config.agents.clone(), config.agent.as_ref(), models.clone())?;
    preferred.into_iter().try_for_each(|name| agents.prefer(name))?;
    for login in config.models.values().filter_map(|model| model.agent()) {
        agents.one_call_through(Some(login))?;
    }
    let login = config.model.as_ref().and_then(|name| config.models.get(name.as_str())?.agent());
    let grader = match (&config.model, login) {
        (Some(model), None) => agents.one_call_to(model)?,
        (_, login) => agents.one_call_through(login)?,
    };
    Ok((models, agents, grader))
}
