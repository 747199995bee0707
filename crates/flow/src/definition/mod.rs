//! Reads a flow's files into types that hold no mistake, or says where each mistake is.

mod binding;
mod case;
mod context;
mod folder;
mod graph;
mod inputs;
mod names;
mod outline;
mod routes;
mod shape;
mod spec;
mod step;
mod variant;

use std::path::{Path, PathBuf};

use tackroom_agent::{NamedAgent, Roster};
use tackroom_check::{Check, CheckSpec, Tests};
use tackroom_core::{Diagnostic, Diagnostics, Globs, Source, Spanned, StepId, yaml};

pub(crate) use binding::as_text;
pub(crate) use inputs::variable;
pub use outline::{Outline, StepOutline};
pub(crate) use routes::Target;
pub use spec::{FlowSpec, StepSpec};
pub(crate) use step::{AgentWork, Step, StepWork};

use crate::Rig;

const FLOWS: &str = ".tackroom/flows";

/// What a flow draws on from its project.
#[derive(Clone, Copy, Debug)]
pub struct Library<'a> {
    /// The folder that holds `.tackroom/`: the checkout, or a run's frozen copy of it.
    pub root: &'a Path,
    pub agents: &'a Roster,
    pub tests: &'a Tests,
    /// What no step may change unless it says `unprotect`.
    pub protected: &'a Globs,
}

#[derive(Debug)]
pub struct Flow {
    pub name: String,
    pub description: Option<String>,
    pub needs_task: bool,
    /// Where the flow's file is, for the scripts of its own checks.
    pub(crate) folder: PathBuf,
    pub(crate) checks: Vec<Check>,
    /// Never empty, and every route leads to one of them or ends the run.
    pub(crate) steps: Vec<Step>,
    pub(crate) grading: case::Grading,
}

impl Flow {
    /// The names of the flows under `root`, sorted.
    pub fn names(root: &Path) -> Vec<String> {
        let stem = |path: PathBuf| Some(path.file_stem()?.to_str()?.to_owned());
        let mut names: Vec<_> = flow_files(root).filter_map(stem).collect();
        names.sort();
        names.dedup();
        names
    }

    pub fn load(name: &str, library: Library<'_>) -> Result<Self, Diagnostics> {
        Self::build(name, read(library.root, name)?, library)
    }

    fn build(name: &str, spec: FlowSpec, library: Library<'_>) -> Result<Self, Diagnostics> {
        if spec.steps.is_empty() {
            return Err(spec.steps.span.error("a flow needs at least one step").into());
        }
        let mut found = Diagnostics::default();
        let checks = load_checks(spec.checks, library, &mut found);
        let ids = step::ids(&spec.steps)?;
        let steps = (spec.steps.value.into_iter().enumerate())
            .filter_map(|(index, spec)| found.take(Step::load(spec, index, &ids, library)))
            .collect();
        let flow = Self {
            name: name.to_owned(),
            description: spec.description,
            needs_task: spec.needs_task,
            folder: library.root.join(FLOWS),
            checks,
            steps,
            grading: case::Grading::default(),
        };
        if flow.steps.len() == ids.len() {
            graph::check(&flow, &mut found);
            names::check(&flow, &mut found);
        }
        found.or(flow)
    }

    /// The context files that any flow or step under `root` names, whether or not they exist.
    pub fn named_files(root: &Path) -> Vec<PathBuf> {
        let inline = Self::names(root).into_iter().filter_map(|name| read(root, &name).ok());
        let inline = inline.flat_map(|flow| flow.steps.value).map(|step| step.value);
        let steps = inline.chain(folder::all(root));
        let entries = steps.filter_map(|step| step.context).flat_map(|entries| entries.value);
        entries.map(|entry| context::path_of(&entry).0.into()).collect()
    }

    /// The files outside `.tackroom/` that a run must freeze along with it.
    pub fn context_files(&self) -> impl Iterator<Item = &Path> {
        self.agent_work().flat_map(|work| &work.context).map(|entry| entry.path())
    }

    /// The files and folders that it is read from, from `root`.
    pub fn sources(&self, root: &Path) -> Vec<PathBuf> {
        let folders = self.steps.iter().map(|step| &step.folder).filter(|it| **it != self.folder);
        let folders = folders.filter_map(|folder| folder.strip_prefix(root).ok());
        let named = folders.chain(self.context_files()).map(Path::to_owned);
        find(root, &self.name).into_iter().chain(named).collect()
    }

    /// Every agent that a run may call, the one behind `judge` checks included.
    pub fn agents<'a>(&'a self, rig: &'a Rig) -> impl Iterator<Item = &'a NamedAgent> {
        let grader = self.all_checks().any(Check::needs_grader).then_some(&rig.grader);
        self.agent_work().map(|work| &work.agent).chain(grader)
    }

    pub(crate) fn all_checks(&self) -> impl Iterator<Item = &Check> {
        self.checks
            .iter()
            .chain(&self.grading.checks)
            .chain(self.steps.iter().flat_map(|step| &step.checks))
    }

    pub(crate) fn step(&self, id: &StepId) -> Option<&Step> {
        self.steps.iter().find(|step| step.id == *id)
    }

    fn agent_work(&self) -> impl Iterator<Item = &AgentWork> {
        self.steps.iter().filter_map(Step::agent_work)
    }
}

fn flow_files(root: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = std::fs::read_dir(root.join(FLOWS)).into_iter().flatten().flatten();
    let names = entries.map(|entry| entry.file_name());
    // Editors and macOS leave hidden files beside the real ones.
    let names = names.filter(|name| !name.as_encoded_bytes().starts_with(b"."));
    let is_yaml =
        |path: &PathBuf| path.extension().is_some_and(|end| end == "yaml" || end == "yml");
    names.map(|name| Path::new(FLOWS).join(name)).filter(is_yaml)
}

fn read(root: &Path, name: &str) -> Result<FlowSpec, Diagnostic> {
    yaml::parse(&Source::read(root, find(root, name)?)?)
}

fn find(root: &Path, name: &str) -> Result<PathBuf, Diagnostic> {
    let mut files =
        flow_files(root).filter(|path| path.file_stem().is_some_and(|stem| stem == name));
    match (files.next(), files.next()) {
        (Some(file), None) => Ok(file),
        (Some(_), Some(_)) => {
            Err(Diagnostic::new(format!("{FLOWS} has both {name}.yaml and {name}.yml"))
                .help("remove one"))
        }
        (None, _) => Err(Diagnostic::new(format!("there is no flow `{name}` in {FLOWS}"))
            .help("`tackroom init` writes some to start from")
            .suggest(name, Flow::names(root))),
    }
}

fn load_checks(
    specs: Option<Vec<Spanned<CheckSpec>>>,
    library: Library<'_>,
    found: &mut Diagnostics,
) -> Vec<Check> {
    specs.iter().flatten().filter_map(|spec| found.take(Check::new(spec, library.tests))).collect()
}
