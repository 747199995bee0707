//! One step: its folder and the flow's keys put together, and checked.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use tackroom_agent::NamedAgent;
use tackroom_check::Check;
use tackroom_core::{Diagnostics, Expr, Globs, Schema, Span, Spanned, StepId, Template, script};

use super::context::Context;
use super::folder::{self, STEPS};
use super::inputs::Inputs;
use super::routes::{Routes, Target};
use super::spec::Access;
use super::{FLOWS, Library, StepSpec, load_checks};
use crate::Limits;

const DEFAULT_ATTEMPTS: u32 = 3;
const DEFAULT_MAX_VISITS: u32 = 10;

#[derive(Debug)]
pub(crate) struct Step {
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
    /// The check that it kept within its access, which nobody has to write.
    pub(crate) guard: Check,
    pub(crate) checks: Vec<Check>,
    pub(crate) max_visits: u32,
    pub(crate) limits: Limits,
    pub(crate) ok: Option<Expr>,
    pub(crate) routes: Routes,
}

#[derive(Debug)]
pub(crate) enum StepWork {
    Agent(Box<AgentWork>),
    Command(String),
    Approval(Template),
}

#[derive(Debug)]
pub(crate) struct AgentWork {
    pub(crate) agent: NamedAgent,
    pub(crate) prompt: Template,
    pub(crate) context: Vec<Context>,
    pub(crate) lazy: bool,
    pub(crate) attempts: u32,
}

impl Step {
    /// `ids` are those of all the flow's steps, of which this is number `index`.
    pub(super) fn load(
        spec: Spanned<StepSpec>,
        index: usize,
        ids: &[Spanned<String>],
        library: Library<'_>,
    ) -> Result<Self, Diagnostics> {
        let id = &ids[index];
        let (mut spec, folder) = match &spec.uses {
            Some(uses) => {
                let folder = Path::new(STEPS).join(&uses.value);
                let held = folder::read(uses, &folder, library.root)?;
                (spec.value.over(held), folder)
            }
            None => (spec.value, FLOWS.into()),
        };
        let mut found = Diagnostics::default();
        let checks = load_checks(spec.checks.take(), library, &mut found);
        let work = found.take(StepWork::load(&spec, id, &checks, library));
        let inputs = found.take(Inputs::load(&spec, id));
        let routes = found.take(Routes::load(spec.routes.as_ref(), index, ids));
        let prepare = spec.prepare.as_ref().and_then(|text| found.take(script(text)));
        let ok = spec.ok.as_ref().and_then(|text| found.take(Expr::parse(text)));
        let output = (spec.output)
            .and_then(|json| found.take(Schema::new(json.value).map_err(|e| e.at(&json.span))));
        let unprotected = found.take(Globs::parse(&spec.unprotect.unwrap_or_default()));

        let (Some(work), Some(inputs), Some(routes), Some(unprotected)) =
            (work, inputs, routes, unprotected)
        else {
            return Err(found);
        };
        let access = spec.access.unwrap_or_default();
        found.or(Self {
            id: StepId::new(&id.value),
            span: id.span.clone(),
            description: spec.description,
            folder: library.root.join(folder),
            work,
            inputs,
            prepare,
            output,
            access,
            guard: match access {
                Access::Read => Check::read_only(),
                Access::Write => Check::protect(library.protected.clone(), unprotected.clone()),
            },
            unprotected,
            checks,
            max_visits: spec.max_visits.map_or(DEFAULT_MAX_VISITS, NonZeroU32::get),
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
                attempts: 1,
            })),
            inputs: Inputs::default(),
            prepare: None,
            output,
            access: Access::Write,
            unprotected: Globs::default(),
            guard: Check::protect(library.protected.clone(), Globs::default()),
            checks: Vec::new(),
            max_visits: 1,
            limits: Limits::default(),
            ok: None,
            routes: Routes::Onward(Target::Done),
        }
    }

    /// Leaves only what other steps can read of it, so that nothing is asked of its agent or checks.
    pub(super) fn set_aside(&mut self) {
        self.work = StepWork::Approval(Template::of_task());
        (self.prepare, self.checks) = (None, Vec::new());
    }

    pub(crate) fn agent_work(&self) -> Option<&AgentWork> {
        match &self.work {
            StepWork::Agent(work) => Some(work),
            StepWork::Command(_) | StepWork::Approval(_) => None,
        }
    }

    /// The shell commands that stand in the step itself.
    pub(crate) fn scripts(&self) -> impl Iterator<Item = &String> {
        let run = match &self.work {
            StepWork::Command(script) => Some(script),
            StepWork::Agent(_) | StepWork::Approval(_) => None,
        };
        self.prepare.iter().chain(run)
    }

    pub(crate) fn may_write(&self) -> bool {
        self.access == Access::Write && !matches!(self.work, StepWork::Approval(_))
    }

    /// How many attempts it gets before the run is blocked.
    pub(crate) fn attempts(&self) -> u32 {
        self.agent_work().map_or(1, |work| work.attempts)
    }
}

impl StepWork {
    fn load(
        spec: &StepSpec,
        id: &Spanned<String>,
        checks: &[Check],
        library: Library<'_>,
    ) -> Result<Self, Diagnostics> {
        let mut found = Diagnostics::default();
        let (work, kind) = match (&spec.prompt, &spec.run, &spec.approval) {
            (Some(prompt), None, None) => return AgentWork::load(spec, prompt, checks, library),
            (None, Some(run), None) => (Self::Command(script(run)?), "a `run` step"),
            (None, None, Some(question)) => {
                let kind = "an `approval` step";
                let keys = [("output", place(&spec.output)), ("prepare", place(&spec.prepare))];
                let checks = checks.iter().map(|check| ("checks", check.span()));
                refuse(keys.into_iter().chain(checks), kind, &mut found);
                (Self::Approval(Template::parse(question)?), kind)
            }
            _ => {
                let message = format!(
                    "step `{}` needs exactly one of `prompt`, `run` and `approval`",
                    id.value
                );
                return Err(id.span.error(message).into());
            }
        };
        let keys = [
            ("agent", place(&spec.agent)),
            ("context", place(&spec.context)),
            ("lazy", place(&spec.lazy)),
            (
                "attempts",
                place(&spec.attempts)
                    .filter(|_| spec.attempts.as_ref().is_some_and(|n| n.get() > 1)),
            ),
        ];
        refuse(keys.into_iter().chain(checks_on_the_agent(checks)), kind, &mut found);
        found.or(work)
    }
}

impl AgentWork {
    fn load(
        spec: &StepSpec,
        prompt: &Spanned<String>,
        checks: &[Check],
        library: Library<'_>,
    ) -> Result<StepWork, Diagnostics> {
        let mut found = Diagnostics::default();
        if prompt.trim().is_empty() {
            found.push(prompt.span.error("this prompt is empty"));
        }
        let lazy = spec.lazy.as_ref().filter(|lazy| lazy.value);
        if let Some(lazy) = lazy {
            let keys = checks_on_the_agent(checks).chain([("output", place(&spec.output))]);
            refuse(keys, "a `lazy` step, whose agent may never run", &mut found);
            if checks.is_empty() {
                found
                    .push(lazy.span.error("a `lazy` step needs `checks`, or its agent never runs"));
            }
        }
        let context = (spec.context.iter().flat_map(|entries| &entries.value))
            .filter_map(|entry| found.take(Context::load(entry, library.root)))
            .collect();
        let agent = found.take(library.agents.for_step(spec.agent.as_ref()));
        let (Some(agent), Some(prompt)) = (agent, found.take(Template::parse(prompt))) else {
            return Err(found);
        };
        let attempts = spec.attempts.as_ref().map_or(DEFAULT_ATTEMPTS, |attempts| attempts.get());
        found.or(StepWork::Agent(Box::new(Self {
            agent,
            prompt,
            context,
            lazy: lazy.is_some(),
            attempts,
        })))
    }
}

/// Each step's id, once they are known to be well formed and distinct.
pub(super) fn ids(steps: &[Spanned<StepSpec>]) -> Result<Vec<Spanned<String>>, Diagnostics> {
    let mut found = Diagnostics::default();
    let mut ids: Vec<Spanned<String>> = Vec::new();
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
        } else if ids.iter().any(|other| other.value == id.value) {
            found.push(id.span.error(format!("an earlier step has the id `{}`", id.value)));
        }
        ids.push(id.clone());
    }
    found.or(ids)
}

pub(super) fn is_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_' || c == '-')
}

fn place<T>(value: &Option<Spanned<T>>) -> Option<&Span> {
    value.as_ref().map(|value| &value.span)
}

fn checks_on_the_agent(checks: &[Check]) -> impl Iterator<Item = (&str, Option<&Span>)> {
    checks.iter().filter(|check| check.needs_agent()).map(|check| (check.name(), check.span()))
}

/// A key that would be accepted and ignored is a mistake.
fn refuse<'a>(
    keys: impl Iterator<Item = (&'a str, Option<&'a Span>)>,
    kind: &str,
    found: &mut Diagnostics,
) {
    for (key, span) in keys.filter_map(|(key, span)| Some((key, span?))) {
        found.push(span.error(format!("`{key}` cannot be used on {kind}")));
    }
}
