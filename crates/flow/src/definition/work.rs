//! Who or what does a step's work, and which keys go with that.

use tackroom_agent::NamedAgent;
use tackroom_check::Check;
use tackroom_core::{Diagnostics, Span, Spanned, Template, script};

use super::call::{Call, Callers};
use super::context::Context;
use super::shipped::Shipped;
use super::step::{place, refuse};
use super::{Library, Step, StepSpec, parallel};

const DEFAULT_ATTEMPTS: u32 = 3;

#[derive(Debug)]
pub(crate) enum StepWork {
    Agent(Box<AgentWork>),
    Command(String),
    Approval(Template),
    /// Steps that only read, and have no routes.
    Parallel(Vec<Step>),
    Flow(Box<Call>),
    Deliver,
}

#[derive(Debug)]
pub(crate) struct AgentWork {
    pub(crate) agent: NamedAgent,
    pub(crate) prompt: Template,
    pub(crate) context: Vec<Context>,
    pub(crate) lazy: bool,
    /// It is `sync`: the base branch is merged in first, and the agent mends what that breaks.
    pub(crate) merges: bool,
    pub(crate) attempts: u32,
}

impl StepWork {
    pub(super) fn load(
        spec: &StepSpec,
        id: &Spanned<String>,
        checks: &[Check],
        library: Library<'_>,
        callers: Callers<'_>,
    ) -> Result<Self, Diagnostics> {
        let mut found = Diagnostics::default();
        if spec.flow.is_none() {
            let keys = [("for_each", place(&spec.for_each)), ("task", place(&spec.task))];
            refuse(keys, "a step that runs no `flow`", &mut found);
        }
        let StepSpec { prompt, run, approval, parallel, flow, .. } = spec;
        let (work, kind) = match (prompt, run, approval, parallel, flow) {
            _ if spec.shipped == Some(Shipped::Deliver) => (Some(Self::Deliver), "`deliver`"),
            (Some(prompt), None, None, None, None) => {
                let work = found.take(AgentWork::load(spec, prompt, checks, library));
                return complete(work, found);
            }
            (None, Some(run), None, None, None) => {
                (Some(Self::Command(script(run)?)), "a `run` step")
            }
            (None, None, Some(question), None, None) => {
                let kind = "an `approval` step";
                let keys = [("output", place(&spec.output)), ("prepare", place(&spec.prepare))];
                let checks = checks.iter().map(|check| ("checks", check.span()));
                refuse(keys.into_iter().chain(checks), kind, &mut found);
                (Some(Self::Approval(Template::parse(question)?)), kind)
            }
            (None, None, None, Some(branches), None) => {
                let kind = "a `parallel` step";
                let passed =
                    spec.with.iter().flatten().map(|(_, value)| ("with", Some(&value.span)));
                refuse(keys_of_a_doer(spec, id).chain(passed), kind, &mut found);
                let branches = found.take(parallel::load(branches, id, library, callers));
                (branches.map(Self::Parallel), kind)
            }
            (None, None, None, None, Some(flow)) => {
                let kind = "a `flow` step";
                refuse(keys_of_a_doer(spec, id), kind, &mut found);
                let call = found.take(Call::load(spec, flow, id, library, callers));
                (call.map(|call| Self::Flow(Box::new(call))), kind)
            }
            _ => {
                let message = format!(
                    "step `{}` needs exactly one of `prompt`, `run`, `approval`, `parallel` and `flow`",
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
        complete(work, found)
    }
}

/// `work` is missing only if its mistakes are in `found`.
fn complete(work: Option<StepWork>, found: Diagnostics) -> Result<StepWork, Diagnostics> {
    match work {
        Some(work) => found.or(work),
        None => Err(found),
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
            merges: spec.shipped == Some(Shipped::Sync),
            attempts,
        })))
    }
}

/// The keys that mean nothing on a step whose work is done by other steps.
fn keys_of_a_doer<'a>(
    spec: &'a StepSpec,
    id: &'a Spanned<String>,
) -> impl Iterator<Item = (&'a str, Option<&'a Span>)> {
    [
        ("inputs", spec.inputs.as_ref().map(|_| &id.span)),
        ("prepare", place(&spec.prepare)),
        ("access", place(&spec.access)),
        ("unprotect", place(&spec.unprotect)),
    ]
    .into_iter()
}

fn checks_on_the_agent(checks: &[Check]) -> impl Iterator<Item = (&str, Option<&Span>)> {
    checks.iter().filter(|check| check.needs_agent()).map(|check| (check.name(), check.span()))
}
