//! Flows as eval cases run them: a bare prompt, one step or the whole, graded at the end.

use std::path::{Path, PathBuf};

use tackroom_agent::NamedAgent;
use tackroom_check::{Check, Stage};
use tackroom_core::{Diagnostic, Diagnostics, Schema, Scope, Spanned, StepId};

use super::inputs::{Given, With};
use super::routes::{Routes, Target};
use super::{FLOWS, Flow, FlowSpec, Library, Step, StepSpec, StepWork, names, read};
use crate::Rig;

/// What a case adds to the flow that it runs.
#[derive(Debug, Default)]
pub(crate) struct Grading {
    /// Run once on the final tree. Their logs never reach an agent.
    pub(crate) checks: Vec<Check>,
    /// What their commands know as `$TACKROOM_STEP`.
    pub(crate) folder: PathBuf,
    /// What `steps` holds for the steps that a case of one step does not run.
    pub(crate) history: Scope,
    pub(crate) is_one_step: bool,
}

impl Flow {
    /// One attempt at the task, which is the whole prompt.
    pub fn of_prompt(agent: NamedAgent, output: Option<Schema>, library: Library<'_>) -> Self {
        Self {
            name: "prompt".to_owned(),
            description: None,
            needs_task: true,
            folder: library.root.join(FLOWS),
            inputs: Given::default(),
            output: None,
            checks: Vec::new(),
            steps: vec![Step::of_task(agent, output, library)],
            grading: Grading { is_one_step: true, ..Grading::default() },
        }
    }

    /// One step, with `changes` made to it, as if the others had left `history` behind.
    /// With no `flow`, it is a step's folder, or else the only step of that id in any flow.
    /// What `changes` passes under the name of one of the flow's inputs is the flow's.
    pub fn of_step(
        flow: Option<&Spanned<String>>,
        id: &Spanned<String>,
        mut changes: StepSpec,
        history: Scope,
        library: Library<'_>,
    ) -> Result<Self, Diagnostics> {
        let (name, mut spec) = home_of(flow, id, library.root)?;
        let is_the_flows = |input: &str| spec.inputs.as_ref().is_some_and(|all| all.has(input));
        let (with, own): (With, With) =
            changes.with.take().into_iter().flatten().partition(|(input, _)| is_the_flows(input));
        changes.with = Some(own);
        let Some(step) = spec.step_mut(id) else {
            let error = id.span.error(format!("flow `{name}` has no step `{}`", id.value));
            let error = match id.contains('/') {
                true => error.help(
                    "name the step by its own id, and with `flow` the flow that it is written in",
                ),
                false => error.suggest(id, spec.ids()),
            };
            return Err(error.into());
        };
        *step = changes.in_place_of(std::mem::take(step));

        let mut flow = Self::build(&name, spec, &with, library)?;
        flow.put_first(id);
        flow.needs_task = false;
        flow.steps.iter_mut().skip(1).for_each(Step::set_aside);
        flow.steps[0].routes = Routes::Written { conditional: Vec::new(), otherwise: Target::Done };
        flow.grading = Grading { history, is_one_step: true, ..Grading::default() };
        Ok(flow)
    }

    /// Makes the step `name` the entry. One under `parallel` leaves the others there.
    fn put_first(&mut self, name: &str) {
        let branch = self.steps.iter_mut().find_map(|step| match &mut step.work {
            StepWork::Parallel(all) => all.extract_if(.., |it| it.id.name() == name).next(),
            _ => None,
        });
        if let Some(mut branch) = branch {
            branch.id = StepId::new(name);
            self.steps.push(branch);
        }
        self.steps.sort_by_key(|step| step.id.as_str() != name);
    }

    /// Adds a case's checks. `folder` holds any scripts of theirs.
    pub fn graded_by(mut self, checks: Vec<Check>, folder: &Path) -> Result<Self, Diagnostics> {
        self.grading = Grading { checks, folder: folder.to_owned(), ..self.grading };
        let mut found = Diagnostics::default();
        found.take(self.can_start());
        names::check_grading(&self, &mut found);
        found.or(self)
    }

    /// Whether a run of it has any use for a folder.
    pub(crate) fn needs_workspace(&self, rig: &Rig) -> bool {
        self.all_steps().any(|step| step.scripts().next().is_some())
            || self.agents(rig).any(|agent| agent.needs_workspace())
            || self.all_checks().any(|check| check.stage() == Stage::Command)
            || rig.setup.is_some()
    }
}

impl FlowSpec {
    fn ids(&self) -> impl Iterator<Item = &str> {
        let steps = self.steps.iter().flat_map(|step| step.and_branches());
        steps.filter_map(|step| Some(step.name()?.as_str()))
    }

    fn step_mut(&mut self, id: &str) -> Option<&mut StepSpec> {
        let is_it = |step: &StepSpec| step.name().is_some_and(|name| name.value == id);
        let mut steps = self.steps.value.iter_mut().map(|step| &mut step.value);
        let holder = steps.find(|step| step.and_branches().any(is_it))?;
        if is_it(holder) {
            return Some(holder);
        }
        let branches = holder.parallel.iter_mut().flat_map(|branches| &mut branches.value);
        branches.map(|branch| &mut branch.value).find(|branch| is_it(branch))
    }
}

fn home_of(
    flow: Option<&Spanned<String>>,
    id: &Spanned<String>,
    root: &Path,
) -> Result<(String, FlowSpec), Diagnostic> {
    if let Some(flow) = flow {
        return Ok((flow.value.clone(), read(root, flow).map_err(|error| error.at(&flow.span))?));
    }
    if root.join(super::folder::STEPS).join(&id.value).is_dir() {
        let step = Spanned {
            value: StepSpec { uses: Some(id.clone()), ..StepSpec::default() },
            span: id.span.clone(),
        };
        let steps = Spanned { value: vec![step], span: id.span.clone() };
        return Ok((
            id.value.clone(),
            FlowSpec {
                description: None,
                needs_task: false,
                inputs: None,
                output: None,
                checks: None,
                steps,
            },
        ));
    }
    let flows =
        Flow::names(root).into_iter().filter_map(|name| Some((read(root, &name).ok()?, name)));
    let mut homes = flows.filter(|(spec, _)| spec.ids().any(|known| known == id.value));
    match (homes.next(), homes.next()) {
        (Some((spec, name)), None) => Ok((name, spec)),
        (Some(_), Some(_)) => Err(id
            .span
            .error(format!("several flows have a step `{}`", id.value))
            .help("name one with `flow`")),
        (None, _) => Err(id.span.error(format!("no flow or folder has a step `{}`", id.value))),
    }
}
