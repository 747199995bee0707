//! One step: its folder and the flow's keys put together, and checked.

use std::path::PathBuf;

use indexmap::IndexMap;
use tackroom_agent::NamedAgent;
use tackroom_check::Check;
use tackroom_core::{Diagnostics, Expr, Globs, Schema, Span, Spanned, StepId, Template, script};

use super::call::{Call, Callers};
use super::inputs::Inputs;
use super::routes::{Routes, Target};
use super::spec::Access;
use super::{AgentWork, FLOWS, Library, StepSpec, StepWork, folder, load_checks};
use crate::Limits;

const DEFAULT_MAX_VISITS: u32 = 10;

/// The ids of some steps in their order, each with its place.
pub(super) type Ids = IndexMap<String, Spanned<String>>;

#[derive(Debug)]
pub(crate) struct Step {
    /// Its path from the flow that is run.
    pub(crate) id: StepId,
    /// Where the flow names it.
    pub(crate) span: Span,
    pub(crate) description: Option<String>,
    /// What commands know as `$TACKROOM_STEP`.
    pub(crate) folder: PathBuf,
    pub(crate) work: StepWork,
    pub(crate) inputs: Inputs,
    pub(crate) prepare: Option<String>,
    pub(crate) output: Option<Schema>,
    access: Access,
    pub(crate) unprotected: Globs,
    /// The check that it kept within its access, which nobody has to write. A step that runs a flow
    /// has none, since each step of that flow has its own.
    pub(crate) guard: Option<Check>,
    pub(crate) checks: Vec<Check>,
    pub(crate) max_visits: u32,
    pub(crate) limits: Limits,
    pub(crate) ok: Option<Expr>,
    pub(crate) routes: Routes,
}

impl Step {
    /// `ids` are those of all the flow's steps, of which this is number `index`.
    pub(super) fn load(
        spec: StepSpec,
        index: usize,
        ids: &Ids,
        library: Library<'_>,
        callers: Callers<'_>,
    ) -> Result<Self, Diagnostics> {
        let (spec, folder) = folder::resolve(spec, library.root)?;
        let routes = Routes::load(spec.routes.as_ref(), index, ids);
        Self::build(spec, folder, &ids[index], routes, library, callers)
    }

    /// `spec` holds its folder's keys too.
    pub(super) fn build(
        mut spec: StepSpec,
        folder: PathBuf,
        id: &Spanned<String>,
        routes: Result<Routes, Diagnostics>,
        library: Library<'_>,
        callers: Callers<'_>,
    ) -> Result<Self, Diagnostics> {
        let mut found = Diagnostics::default();
        let checks = load_checks(spec.checks.take(), library, &mut found);
        let work = found.take(StepWork::load(&spec, id, &checks, library, callers));
        let inputs = match spec.flow {
            Some(_) => Some(Inputs::default()),
            None => found.take(Inputs::of_step(&spec, id)),
        };
        let routes = found.take(routes);
        let prepare = spec.prepare.as_ref().and_then(|text| found.take(script(text)));
        let ok = spec.ok.as_ref().and_then(|text| found.take(Expr::parse(text)));
        let output = (spec.output)
            .and_then(|json| found.take(Schema::new(json.value).map_err(|e| e.at(&json.span))));
        let unprotect = spec.unprotect.map(|globs| globs.value).unwrap_or_default();
        let unprotected = found.take(Globs::parse(&unprotect));

        let (Some(work), Some(inputs), Some(routes), Some(unprotected)) =
            (work, inputs, routes, unprotected)
        else {
            return Err(found);
        };
        let access = match work {
            StepWork::Parallel(_) | StepWork::Deliver => Access::Read,
            _ => spec.access.map(|access| access.value).unwrap_or_default(),
        };
        found.or(Self {
            id: StepId::new(&id.value),
            span: id.span.clone(),
            description: spec.description,
            folder,
            guard: match (&work, access) {
                (StepWork::Flow(_), _) => None,
                (_, Access::Read) => Some(Check::read_only()),
                (_, Access::Write) => {
                    Some(Check::protect(library.protected.clone(), unprotected.clone()))
                }
            },
            work,
            inputs,
            prepare,
            output,
            access,
            unprotected,
            checks,
            max_visits: spec.max_visits.map_or(DEFAULT_MAX_VISITS, |visits| visits.get()),
            limits: spec.limits.unwrap_or_default(),
            ok,
            routes,
        })
    }

    /// One attempt by `agent`, whose whole prompt is the task.
    pub(super) fn of_task(agent: NamedAgent, output: Option<Schema>, library: Library<'_>) -> Self {
        let prompt = Template::of_task();
        Self {
            id: StepId::new("prompt"),
            span: prompt.span().clone(),
            description: None,
            folder: library.root.join(FLOWS),
            work: StepWork::Agent(Box::new(AgentWork {
                agent,
                prompt,
                context: Vec::new(),
                lazy: false,
                merges: false,
                attempts: 1,
            })),
            inputs: Inputs::default(),
            prepare: None,
            output,
            access: Access::Write,
            unprotected: Globs::default(),
            guard: Some(Check::protect(library.protected.clone(), Globs::default())),
            checks: Vec::new(),
            max_visits: 1,
            limits: Limits::default(),
            ok: None,
            routes: Routes::Onward(Target::Done),
        }
    }

    /// Leaves only what other steps can read of it, so that nothing is asked of its agent or checks.
    pub(super) fn set_aside(&mut self) {
        match &mut self.work {
            StepWork::Parallel(branches) => branches.iter_mut().for_each(Self::set_aside),
            work @ (StepWork::Agent(_) | StepWork::Approval(_)) => {
                *work = StepWork::Approval(Template::of_task());
            }
            // These have an output even with no schema.
            work => *work = StepWork::Command(String::new()),
        }
        (self.prepare, self.checks) = (None, Vec::new());
    }

    /// Makes it, and all that it holds or leads to, a step inside `outer`.
    pub(super) fn nest(&mut self, outer: &StepId) {
        self.id = outer.join(&self.id);
        for target in self.routes.targets_mut() {
            if let Target::Step(id) = target {
                *id = outer.join(id);
            }
        }
        let inner = match &mut self.work {
            StepWork::Parallel(branches) => branches,
            StepWork::Flow(call) => &mut call.flow.steps,
            _ => return,
        };
        inner.iter_mut().for_each(|step| step.nest(outer));
    }

    pub(crate) fn agent_work(&self) -> Option<&AgentWork> {
        match &self.work {
            StepWork::Agent(work) => Some(work),
            _ => None,
        }
    }

    pub(crate) fn call(&self) -> Option<&Call> {
        match &self.work {
            StepWork::Flow(call) => Some(call),
            _ => None,
        }
    }

    pub(crate) fn branches(&self) -> &[Self] {
        match &self.work {
            StepWork::Parallel(branches) => branches,
            _ => &[],
        }
    }

    /// The steps that are directly inside it.
    pub(super) fn inner(&self) -> &[Self] {
        self.call().map_or(self.branches(), |call| &call.flow.steps)
    }

    /// Whether it can pass its checks and still not be `ok`.
    pub(super) fn has_an_answer(&self) -> bool {
        self.ok.is_some()
            || matches!(self.work, StepWork::Command(_) | StepWork::Approval(_))
            || self.branches().iter().any(Self::has_an_answer)
    }

    /// The shell commands that stand in the step itself.
    pub(crate) fn scripts(&self) -> impl Iterator<Item = &String> {
        let run = match &self.work {
            StepWork::Command(script) => Some(script),
            _ => None,
        };
        self.prepare.iter().chain(run)
    }

    pub(crate) fn may_write(&self) -> bool {
        self.access == Access::Write && !matches!(self.work, StepWork::Approval(_))
    }

    /// How many attempts it gets before the run is blocked.
    pub(crate) fn attempts(&self) -> u32 {
        match &self.work {
            StepWork::Agent(work) => work.attempts,
            StepWork::Command(_) | StepWork::Approval(_) => 1,
            StepWork::Parallel(_) | StepWork::Flow(_) | StepWork::Deliver => 0,
        }
    }
}

/// Each step's id, once they are known to be well formed and distinct.
pub(super) fn ids(steps: &[Spanned<StepSpec>]) -> Result<Ids, Diagnostics> {
    let mut found = Diagnostics::default();
    let mut ids = Ids::new();
    for step in steps {
        let Some(id) = step.name() else {
            found.push(step.span.error("this step has no `id`"));
            continue;
        };
        if !is_name(id) {
            found.push(id.span.error("an id is made of letters, digits, `_` and `-`"));
        } else if !matches!(Target::named(id), Target::Step(_)) {
            found.push(
                id.span.error(format!("`{}` ends a run, so no step can have that id", id.value)),
            );
        } else if ids.contains_key(&id.value) {
            found.push(id.span.error(format!("an earlier step has the id `{}`", id.value)));
        }
        ids.insert(id.value.clone(), id.clone());
    }
    found.or(ids)
}

pub(super) fn is_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}

pub(super) fn place<T>(value: &Option<Spanned<T>>) -> Option<&Span> {
    value.as_ref().map(|value| &value.span)
}

/// A key that would be accepted and ignored is a mistake.
pub(super) fn refuse<'a>(
    keys: impl IntoIterator<Item = (&'a str, Option<&'a Span>)>,
    kind: &str,
    found: &mut Diagnostics,
) {
    for (key, span) in keys.into_iter().filter_map(|(key, span)| Some((key, span?))) {
        found.push(span.error(format!("`{key}` cannot be used on {kind}")));
    }
}
