//! Reads a flow's files into types that hold no mistake, or says where each mistake is.

mod binding;
mod call;
mod case;
mod chart;
mod context;
mod folder;
mod graph;
mod inputs;
mod mermaid;
mod names;
mod outline;
mod parallel;
mod reach;
mod routes;
mod shape;
mod shipped;
mod spec;
mod step;
mod variant;
mod work;

use std::cell::Cell;
use std::path::{Path, PathBuf};

use tackroom_agent::{NamedAgent, Roster};
use tackroom_check::{Check, CheckSpec, Tests};
use tackroom_core::{Diagnostic, Diagnostics, Globs, Place, Source, Spanned, StepId, yaml};

pub(crate) use binding::as_text;
pub(crate) use call::Call;
pub use chart::{Exit, Node, Shape};
pub(crate) use inputs::variable;
pub use outline::{Outline, Setting, StepOutline};
pub(crate) use routes::Target;
pub use spec::{FlowSpec, StepSpec};
pub(crate) use step::Step;
pub(crate) use work::{AgentWork, StepWork};

use self::binding::Binding;
use self::call::Callers;
use self::inputs::{Given, With};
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
    pub(crate) inputs: Given,
    /// What a step that runs it gets back.
    pub(crate) output: Option<Binding>,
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
        Self::load_with(name, &With::new(), library)
    }

    /// With values for its inputs.
    pub fn load_with(name: &str, with: &With, library: Library<'_>) -> Result<Self, Diagnostics> {
        Self::build(name, read(library.root, name)?, with, library)
    }

    fn build(
        name: &str,
        spec: FlowSpec,
        with: &With,
        library: Library<'_>,
    ) -> Result<Self, Diagnostics> {
        Self::build_for(Callers { names: &[], calls: &Cell::new(0) }, name, spec, with, library)
    }

    fn build_for(
        callers: Callers<'_>,
        name: &str,
        spec: FlowSpec,
        with: &With,
        library: Library<'_>,
    ) -> Result<Self, Diagnostics> {
        if spec.steps.is_empty() {
            return Err(spec.steps.span.error("a flow needs at least one step").into());
        }
        let callers = Callers { names: &[callers.names, &[name]].concat(), ..callers };
        let mut found = Diagnostics::default();
        let named = Spanned { value: name, span: spec.steps.span.clone() };
        let inputs = found.take(Given::load(spec.inputs.as_ref(), with, named));
        let output = spec.output.and_then(|value| found.take(Binding::parse(&value, &value.span)));
        let checks = load_checks(spec.checks, library, &mut found);
        let ids = step::ids(&spec.steps)?;
        parallel::refuse_routes_into(&spec.steps)?;
        let mut steps: Vec<_> = (spec.steps.value.into_iter().enumerate())
            .filter_map(|(index, spec)| {
                found.take(Step::load(spec.value, index, &ids, library, callers))
            })
            .collect();
        let (Some(inputs), true) = (inputs, steps.len() == ids.len()) else { return Err(found) };
        shipped::link(&mut steps)?;
        let flow = Self {
            name: name.to_owned(),
            description: spec.description,
            needs_task: spec.needs_task
                || steps.iter().filter_map(Step::call).any(Call::needs_task),
            folder: library.root.join(FLOWS),
            inputs,
            output,
            checks,
            steps,
            grading: case::Grading::default(),
        };
        graph::check(&flow, &mut found);
        names::check(&flow, &mut found);
        found.or(flow)
    }

    /// Refuses a flow that needs an input which only a step or a case can give it.
    pub fn can_start(&self) -> Result<(), Diagnostic> {
        let Some(input) = self.inputs.missing.first() else { return Ok(()) };
        Err(Diagnostic::new(format!("flow `{}` needs the input `{input}`", self.name))
            .help("give the input a `default`, or pass it under the `with` of a step or a case"))
    }

    /// The context files that any flow or step under `root` names, whether or not they exist.
    pub fn named_files(root: &Path) -> Vec<PathBuf> {
        let inline = Self::names(root).into_iter().filter_map(|name| read(root, &name).ok());
        let inline = inline.flat_map(|flow| flow.steps.value).map(|step| step.value);
        let steps: Vec<_> = inline.chain(folder::all(root)).collect();
        let steps = steps.iter().flat_map(StepSpec::and_branches);
        steps.flat_map(StepSpec::context_files).map(PathBuf::from).collect()
    }

    /// The files outside `.tackroom/` that a run must freeze along with it.
    pub fn context_files(&self) -> impl Iterator<Item = &Path> {
        self.agent_work().flat_map(|work| &work.context).map(|entry| entry.path())
    }

    /// The files and folders that it is read from, from `root`.
    pub fn sources(&self, root: &Path) -> Vec<PathBuf> {
        let files = self.all_flows().filter_map(|flow| find(root, &flow.name).ok());
        let folders = self.all_steps().map(|step| &step.folder).filter(|it| **it != self.folder);
        let folders = folders.filter_map(|folder| folder.strip_prefix(root).ok());
        files.chain(folders.chain(self.context_files()).map(Path::to_owned)).collect()
    }

    /// The flows that its own steps run, each once.
    pub fn called(&self) -> impl Iterator<Item = &str> {
        let names = self.steps.iter().filter_map(Step::call).map(|call| call.flow.name.as_str());
        indexmap::IndexSet::<_>::from_iter(names).into_iter()
    }

    /// Every agent that a run may call, the one behind `judge` checks included.
    pub fn agents<'a>(&'a self, rig: &'a Rig) -> impl Iterator<Item = &'a NamedAgent> {
        let grader = self.all_checks().any(Check::needs_grader).then_some(&rig.grader);
        self.agent_work().map(|work| &work.agent).chain(grader)
    }

    pub(crate) fn all_checks(&self) -> impl Iterator<Item = &Check> {
        (self.all_flows().flat_map(|flow| &flow.checks))
            .chain(&self.grading.checks)
            .chain(self.all_steps().flat_map(|step| &step.checks))
    }

    /// The steps that `steps.ID` can name here: its own, and those under their `parallel`.
    pub(crate) fn named_steps(&self) -> impl Iterator<Item = &Step> {
        self.steps.iter().flat_map(|step| [step].into_iter().chain(step.branches()))
    }

    /// Its steps and all those inside them, in the order in which they are written.
    pub(crate) fn all_steps(&self) -> impl Iterator<Item = &Step> {
        let mut ahead: Vec<_> = self.steps.iter().rev().collect();
        std::iter::from_fn(move || {
            ahead.pop().inspect(|step| ahead.extend(step.inner().iter().rev()))
        })
    }

    fn all_flows(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(self.all_steps().filter_map(Step::call).map(|call| &call.flow))
    }

    /// The steps that `id` is inside, from the outermost, and then that step.
    pub(crate) fn path_to(&self, id: &StepId) -> Vec<&Step> {
        let holds = |step: &&Step| step.id.holds(id);
        let outermost = self.steps.iter().find(holds);
        std::iter::successors(outermost, |step| step.inner().iter().find(holds)).collect()
    }

    pub(crate) fn step(&self, id: &StepId) -> Option<&Step> {
        self.path_to(id).pop().filter(|step| step.id == *id)
    }

    /// The flow that the step at `caller` runs, or with none this one.
    pub(crate) fn called_by(&self, caller: Option<&Place>) -> Option<&Self> {
        caller.map_or(Some(self), |caller| Some(&self.step(&caller.step)?.call()?.flow))
    }

    fn agent_work(&self) -> impl Iterator<Item = &AgentWork> {
        self.all_steps().filter_map(Step::agent_work)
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
