//! Flows as eval cases run them: a bare prompt, one step or the whole, graded at the end.

use std::path::{Path, PathBuf};

use tackroom_agent::NamedAgent;
use tackroom_check::{Check, Stage};
use tackroom_core::{Diagnostic, Diagnostics, Schema, Scope, Spanned};

use super::routes::{Routes, Target};
use super::{FLOWS, Flow, FlowSpec, Library, Step, StepSpec, names, read};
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
            checks: Vec::new(),
            steps: vec![Step::of_task(agent, output, library)],
            grading: Grading { is_one_step: true, ..Grading::default() },
        }
    }

    /// One step, with `changes` made to it, as if the others had left `history` behind.
    /// With no `flow`, it is a step's folder, or else the only step of that id in any flow.
    pub fn of_step(
        flow: Option<&Spanned<String>>,
        id: &Spanned<String>,
        changes: StepSpec,
        history: Scope,
        library: Library<'_>,
    ) -> Result<Self, Diagnostics> {
        let (name, mut spec) = home_of(flow, id, library.root)?;
        let Some(index) = spec.position(id) else {
            let error = id.span.error(format!("flow `{name}` has no step `{}`", id.value));
            return Err(error
                .suggest(id, spec.steps.iter().filter_map(|step| Some(step.name()?.as_str())))
                .into());
        };
        let step = &mut spec.steps.value[index].value;
        *step = changes.in_place_of(std::mem::take(step));

        let mut flow = Self::build(&name, spec, library)?;
        flow.steps.swap(0, index);
        flow.needs_task = false;
        flow.steps.iter_mut().skip(1).for_each(Step::set_aside);
        flow.steps[0].routes = Routes::Written { conditional: Vec::new(), otherwise: Target::Done };
        flow.grading = Grading { history, is_one_step: true, ..Grading::default() };
        Ok(flow)
    }

    /// Adds a case's checks. `folder` holds any scripts of theirs.
    pub fn graded_by(mut self, checks: Vec<Check>, folder: &Path) -> Result<Self, Diagnostics> {
        self.grading = Grading { checks, folder: folder.to_owned(), ..self.grading };
        let mut found = Diagnostics::default();
        names::check_grading(&self, &mut found);
        found.or(self)
    }

    /// Whether a run of it has any use for a folder.
    pub(crate) fn needs_workspace(&self, rig: &Rig) -> bool {
        self.steps.iter().any(|step| step.scripts().next().is_some())
            || self.agents(rig).any(|agent| agent.needs_workspace())
            || self.all_checks().any(|check| check.stage() == Stage::Command)
            || rig.setup.is_some()
    }
}

impl FlowSpec {
    fn position(&self, id: &str) -> Option<usize> {
        self.steps.iter().position(|step| step.name().is_some_and(|name| name.value == id))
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
            FlowSpec { description: None, needs_task: false, checks: None, steps },
        ));
    }
    let flows =
        Flow::names(root).into_iter().filter_map(|name| Some((read(root, &name).ok()?, name)));
    let mut homes = flows.filter(|(spec, _)| spec.position(id).is_some());
    match (homes.next(), homes.next()) {
        (Some((spec, name)), None) => Ok((name, spec)),
        (Some(_), Some(_)) => Err(id
            .span
            .error(format!("several flows have a step `{}`", id.value))
            .help("name one with `flow`")),
        (None, _) => Err(id.span.error(format!("no flow or folder has a step `{}`", id.value))),
    }
}
