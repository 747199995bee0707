//! Cases: read from suites, checked, and turned into the flow that a trial runs.

mod scenario;
mod selection;
mod spec;
mod stage;
mod suite;

use std::path::PathBuf;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value;
use tackroom_agent::Choice;
use tackroom_chat::scenario::Scenario;
use tackroom_check::{Budget, Check, CheckSpec, Tests};
use tackroom_core::{Diagnostics, Schema, Scope, Span, Spanned};
use tackroom_flow::{Flow, Library, StepSpec};

pub use selection::{Selection, Shard};
pub use spec::{CaseSpec, SuiteSpec};
pub use stage::{Fixture, Stage};
pub use suite::{FOLDER, Suite};

#[derive(Debug)]
pub struct Case {
    pub id: String,
    pub span: Span,
    pub suite: Arc<Suite>,
    pub tags: Vec<String>,
    /// Of what it says, however that is laid out.
    pub text_digest: String,
    /// Of that and of its fixtures, once they have been read.
    pub digest: String,
    pub task: String,
    pub stage: Stage,
    pub checks: Vec<Check>,
    /// The number of the one reply that it tests, if it tests no more.
    pub decision: Option<usize>,
    subject: Subject,
    agent: Option<Box<Choice>>,
}

/// What is put to the test.
#[derive(Debug)]
enum Subject {
    Prompt { output: Option<Schema> },
    Flow { name: Spanned<String>, with: IndexMap<String, Spanned<Value>> },
    Step(Box<OneStep>),
    Scenario(Box<Scenario>),
}

#[derive(Debug)]
struct OneStep {
    flow: Option<Spanned<String>>,
    id: Spanned<String>,
    changes: StepSpec,
    history: Scope,
}

impl Case {
    fn new(
        mut spec: CaseSpec,
        digest: String,
        suite: &Arc<Suite>,
        tests: &Tests,
    ) -> Result<Self, Diagnostics> {
        let mut found = Diagnostics::default();
        if spec.id.trim().is_empty() {
            found.push(spec.id.span.error("a case's id may not be empty"));
        }
        let checks: Vec<_> = (spec.take_checks().iter())
            .filter_map(|check| found.take(Check::new(check, tests)))
            .collect();
        for span in checks.iter().filter(|check| check.asks()).filter_map(Check::span) {
            found.push(span.error("nobody is there to ask in a trial: leave `on_fail` out"));
        }
        let (Some(stage), Some(subject)) =
            (found.take(Stage::new(&spec, suite)), found.take(Subject::new(&mut spec, &checks)))
        else {
            return Err(found);
        };
        let (id, span, task) =
            (spec.id.value, spec.id.span, spec.prompt.map(|text| text.value).unwrap_or_default());
        found.or(Self {
            id,
            span,
            suite: suite.clone(),
            tags: spec.tags,
            text_digest: digest.clone(),
            digest,
            task,
            stage,
            checks,
            decision: spec.decision.map(usize::from),
            subject,
            agent: spec.agent,
        })
    }

    /// The same case of one step, with the keys of the variant `name` in place of the step's own.
    pub fn varied(mut self, name: &str, keys: StepSpec) -> Result<Self, Diagnostics> {
        let Subject::Step(step) = &mut self.subject else {
            return Err(tackroom_core::Diagnostic::new("a bare prompt has no step to vary").into());
        };
        step.changes = keys.before(std::mem::take(&mut step.changes));
        self.id = format!("{} with {name}", self.id);
        Ok(self)
    }

    /// Leaves the choice of agent to the project, or to the command line.
    pub fn forget_agent(&mut self) {
        self.agent = None;
    }

    /// Where its tape is or would be, from the root of the repository if that holds it.
    pub fn tape_file(&self) -> PathBuf {
        self.suite.tape_file(&self.id)
    }

    pub fn scenario(&self) -> Option<&Scenario> {
        match &self.subject {
            Subject::Scenario(scenario) => Some(scenario),
            _ => None,
        }
    }

    pub fn is_a_prompt(&self) -> bool {
        matches!(self.subject, Subject::Prompt { .. })
    }

    /// What one trial may cost, if the case says.
    pub fn max_cost_usd(&self) -> Option<f64> {
        self.checks.iter().find_map(|check| match check.budget()? {
            Budget::CostUsd(usd) => Some(usd),
            Budget::Seconds(_) | Budget::Turns(_) => None,
        })
    }

    /// The flow that a trial runs under the harness of `library`, graded by `checks`. A
    /// scenario's only has its checks checked: the trial is a conversation.
    pub fn flow(&self, library: Library<'_>, checks: Vec<Check>) -> Result<Flow, Diagnostics> {
        let flow = match &self.subject {
            Subject::Prompt { output } => Flow::of_prompt(
                library.agents.for_step(self.agent.as_deref())?,
                output.clone(),
                library,
            ),
            Subject::Scenario(_) => {
                let state = Schema::new(serde_json::json!({ "type": "object" }))?;
                let mut flow =
                    Flow::of_prompt(library.agents.for_step(None)?, Some(state), library);
                (flow.name, flow.needs_task) = ("chat".to_owned(), false);
                flow
            }
            Subject::Flow { name, with } => self.with_agent(library, |library| {
                Flow::load_with(name, with, library).map_err(|errors| errors.at(&name.span))
            })?,
            Subject::Step(step) => self.with_agent(library, |library| {
                Flow::of_step(
                    step.flow.as_ref(),
                    &step.id,
                    step.changes.clone(),
                    step.history.clone(),
                    library,
                )
            })?,
        };
        if flow.needs_task && self.task.trim().is_empty() {
            return Err(self
                .span
                .error(format!("flow `{}` needs a task: give the case a `prompt`", flow.name))
                .into());
        }
        flow.graded_by(checks, &self.suite.folder)
    }

    fn with_agent(
        &self,
        library: Library<'_>,
        load: impl FnOnce(Library<'_>) -> Result<Flow, Diagnostics>,
    ) -> Result<Flow, Diagnostics> {
        load(Library { agents: &library.agents.preferring(self.agent.as_deref())?, ..library })
    }
}

impl Subject {
    fn new(spec: &mut CaseSpec, checks: &[Check]) -> Result<Self, Diagnostics> {
        if let Some(scenario) = spec.take_scenario(checks)? {
            return Ok(Self::Scenario(scenario.into()));
        }
        let mut found = Diagnostics::default();
        let mut refuse = |key: &str, span: Option<&Span>, why: &str| {
            span.into_iter()
                .for_each(|span| found.push(span.key(key).error(format!("`{key}` {why}"))));
        };
        if spec.step.is_none() {
            refuse(
                "with",
                spec.with.as_ref().map(|with| &with.span).filter(|_| spec.flow.is_none()),
                "is for a case that names a `step` or a `flow`",
            );
            refuse(
                "steps",
                spec.steps.as_ref().map(|steps| &steps.span),
                "is for a case that names a `step`",
            );
        }
        if spec.step.is_some() || spec.flow.is_some() {
            refuse(
                "output",
                spec.output.as_ref().map(|output| &output.span),
                "is for a bare prompt: a step has its own",
            );
        }
        let subject = match (spec.step.take(), spec.flow.take()) {
            (Some(id), flow) => {
                let changes = StepSpec::passing(spec.with.take().map(|with| with.value));
                let history = spec.steps.take().map(|steps| steps.value).unwrap_or_default();
                Self::Step(Box::new(OneStep { flow, id, changes, history }))
            }
            (None, Some(name)) => Self::Flow {
                name,
                with: spec.with.take().map(|with| with.value).unwrap_or_default(),
            },
            (None, None) if spec.prompt.as_ref().is_none_or(|prompt| prompt.trim().is_empty()) => {
                return Err(spec
                    .id
                    .span
                    .error("this case needs a `prompt`, a `step`, a `flow` or `turns`")
                    .into());
            }
            (None, None) => {
                let schema = |json: Spanned<_>| {
                    Schema::new(json.value).map_err(|error| error.at(&json.span))
                };
                Self::Prompt { output: spec.output.take().map(schema).transpose()? }
            }
        };
        found.or(subject)
    }
}

impl CaseSpec {
    /// Its `checks`, after those that it gives in shorthand. An empty list asks for nothing.
    fn take_checks(&mut self) -> Vec<Spanned<CheckSpec>> {
        let lists = [
            (self.must_include.take(), CheckSpec::includes as fn(_) -> _),
            (self.must_not_include.take(), CheckSpec::excludes),
            (self.expected_tools.take(), CheckSpec::tools_used),
        ];
        let lists = lists
            .into_iter()
            .filter_map(|(list, check)| list.filter(|list| !list.is_empty()).map(check));
        let budgets = [
            self.max_cost_usd.take().map(CheckSpec::max_cost_usd),
            self.max_seconds.take().map(CheckSpec::max_seconds),
            self.max_turns.take().map(CheckSpec::max_turns),
        ];
        let rubric = self.rubric.take().map(CheckSpec::judge);
        lists
            .chain(budgets.into_iter().flatten())
            .chain(rubric)
            .chain(std::mem::take(&mut self.checks))
            .collect()
    }
}
