//! Flows and steps as users write them.

use std::num::NonZeroU32;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tackroom_agent::AgentSpec;
use tackroom_check::CheckSpec;
use tackroom_core::Spanned;
use tackroom_core::yaml::WordOr;

use super::inputs::Declarations;
use super::shipped::Shipped;
use crate::Limits;

type Text = Spanned<String>;

/// A graph of steps: `.tackroom/flows/NAME.yaml`.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FlowSpec {
    /// What the flow is for, in a line.
    pub(super) description: Option<String>,
    /// Refuse to start without a task.
    #[serde(default)]
    pub(super) needs_task: bool,
    /// What a step that runs this flow passes under `with`.
    pub(super) inputs: Option<Declarations>,
    /// What that step gets as its `output`. `${{ }}` holds a CEL expression.
    pub(super) output: Option<Spanned<Value>>,
    /// Run after every step that changed files, and on the final tree.
    pub(super) checks: Option<Vec<Spanned<CheckSpec>>>,
    /// The first step is the entry.
    pub(super) steps: Spanned<Vec<Spanned<StepSpec>>>,
}

/// One step, inline in a flow or in `.tackroom/steps/NAME/step.yaml`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StepSpec {
    /// The step's name in its flow.
    pub(super) id: Option<Text>,
    /// A folder in `.tackroom/steps/` that holds the rest of the step, or else `sync` or `deliver`.
    pub(super) uses: Option<Text>,
    #[serde(skip)]
    pub(super) shipped: Option<Shipped>,
    /// What the step is for, in a line.
    pub(super) description: Option<String>,

    /// An agent's work, as a Jinja template.
    pub(super) prompt: Option<Text>,
    /// A shell command. It gets inputs as `$INPUT_NAME` and in the JSON file `$TACKROOM_INPUTS`.
    pub(super) run: Option<Text>,
    /// A question, as a Jinja template. The run pauses until a person approves or rejects.
    pub(super) approval: Option<Text>,
    /// Read-only steps that run at the same time. The step is ok if all of them are.
    pub(super) parallel: Option<Spanned<Vec<Spanned<StepSpec>>>>,
    /// Another flow, to run from here to its end.
    pub(super) flow: Option<Text>,

    /// A list, or CEL that gives one. `flow` is run for each `item` in turn.
    pub(super) for_each: Option<Spanned<Value>>,
    /// The task of `flow`, as a Jinja template. By default the `item`, or else this flow's task.
    pub(super) task: Option<Text>,

    /// The name of an agent, or one written out. By default, the project's.
    pub(super) agent: Option<Spanned<WordOr<AgentSpec>>>,
    /// The inputs that the step takes.
    pub(super) inputs: Option<Declarations>,
    /// Values for the inputs. `${{ }}` holds a CEL expression.
    pub(super) with: Option<IndexMap<String, Spanned<Value>>>,
    /// A command run first. The JSON object it prints is `prepared`; `"agent": false` skips the agent.
    pub(super) prepare: Option<Text>,
    /// Run the checks first, and call the agent only if one fails.
    pub(super) lazy: Option<Spanned<bool>>,
    /// Files put into the prompt, from the root of the repository.
    pub(super) context: Option<Spanned<Vec<Spanned<WordOr<ContextSpec>>>>>,
    /// The JSON Schema of what must come back.
    pub(super) output: Option<Spanned<Value>>,
    pub(super) access: Option<Spanned<Access>>,
    /// Protected or harness globs that this step may change.
    pub(super) unprotect: Option<Spanned<Vec<Text>>>,
    /// Whether the step did its job. A failure goes back to the agent.
    pub(super) checks: Option<Vec<Spanned<CheckSpec>>>,
    /// How often the agent may try before the run is blocked. 3 by default.
    pub(super) attempts: Option<Spanned<NonZeroU32>>,
    /// How often the run may come to this step. 10 by default.
    pub(super) max_visits: Option<Spanned<NonZeroU32>>,
    pub(super) limits: Option<Limits>,
    /// The step's own answer, for routes, as a CEL condition.
    pub(super) ok: Option<Condition>,
    /// Where to go next. The first match wins.
    pub(super) routes: Option<Spanned<Vec<Spanned<RouteSpec>>>>,
}

/// CEL. A bare `true` or `false` is CEL too.
type Condition = Text;

impl StepSpec {
    /// No change to a step but the values of these inputs.
    pub fn passing(with: Option<IndexMap<String, Spanned<Value>>>) -> Self {
        Self { with, ..Self::default() }
    }

    pub(super) fn name(&self) -> Option<&Text> {
        self.id.as_ref().or(self.uses.as_ref())
    }

    /// Itself, and the steps of its `parallel`.
    pub(super) fn and_branches(&self) -> impl Iterator<Item = &Self> {
        let branches = self.parallel.iter().flat_map(|branches| branches.iter());
        [self].into_iter().chain(branches.map(|branch| &branch.value))
    }

    /// `step`, with these keys over its own.
    pub(super) fn in_place_of(self, mut step: Self) -> Self {
        Self { id: step.id.take(), uses: step.uses.take(), ..self }.over(step)
    }

    /// The flow's keys over those of the step's folder. Checks add up, so that none is lost.
    pub(super) fn over(self, folder: Self) -> Self {
        Self {
            id: self.id,
            uses: self.uses,
            shipped: folder.shipped,
            description: self.description.or(folder.description),
            prompt: self.prompt.or(folder.prompt),
            run: self.run.or(folder.run),
            approval: self.approval.or(folder.approval),
            parallel: self.parallel.or(folder.parallel),
            flow: self.flow.or(folder.flow),
            for_each: self.for_each.or(folder.for_each),
            task: self.task.or(folder.task),
            agent: self.agent.or(folder.agent),
            inputs: self.inputs.or(folder.inputs),
            with: Some(folder.with.into_iter().chain(self.with).flatten().collect()),
            prepare: self.prepare.or(folder.prepare),
            lazy: self.lazy.or(folder.lazy),
            context: self.context.or(folder.context),
            output: self.output.or(folder.output),
            access: self.access.or(folder.access),
            unprotect: self.unprotect.or(folder.unprotect),
            checks: Some(folder.checks.into_iter().chain(self.checks).flatten().collect()),
            attempts: self.attempts.or(folder.attempts),
            max_visits: self.max_visits.or(folder.max_visits),
            limits: self.limits.or(folder.limits),
            ok: self.ok.or(folder.ok),
            routes: self.routes.or(folder.routes),
        }
    }
}

/// Whether the step may change files.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(super) enum Access {
    #[default]
    Write,
    Read,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ContextSpec {
    #[serde(alias = "file")]
    pub(super) path: Text,
    /// Include the file only if the run has changed something that these globs match.
    pub(super) when_changed: Option<Vec<Text>>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct RouteSpec {
    /// A step, `done` or `blocked`.
    pub(super) to: Text,
    pub(super) when: Option<Condition>,
    /// Marks the route that is taken when no other is.
    #[serde(rename = "else")]
    pub(super) otherwise: Option<Spanned<bool>>,
}
