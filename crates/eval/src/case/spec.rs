//! A case as users write it.

use std::num::NonZeroUsize;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tackroom_agent::Choice;
use tackroom_chat::scenario::{ExpectSpec, SimulateSpec, StateSpec};
use tackroom_check::CheckSpec;
use tackroom_core::yaml::WordOr;
use tackroom_core::{Scope, Spanned};

type Text = Spanned<String>;
type List = Spanned<Vec<Text>>;

/// An input with checks: one line of `.tackroom/evals/*.jsonl`, or an entry of a YAML file there.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CaseSpec {
    pub(super) id: Text,
    /// What the case is for.
    #[expect(dead_code, reason = "it is for the file's readers")]
    description: Option<String>,
    /// Where it came from, such as the run that was promoted.
    #[expect(dead_code, reason = "it is for the file's readers")]
    source: Option<Value>,
    #[serde(default)]
    pub(super) tags: Vec<String>,

    /// What the agent is told, word for word. With `flow` or `step` it is the task.
    #[serde(alias = "task")]
    pub(super) prompt: Option<Text>,
    /// Run this whole flow, or with `step` one step of it.
    pub(super) flow: Option<Text>,
    /// Run only this step: a folder in `.tackroom/steps/`, or a step of a flow.
    pub(super) step: Option<Text>,
    /// Values for the inputs of the step or the flow.
    #[serde(alias = "inputs")]
    pub(super) with: Option<Spanned<IndexMap<String, Spanned<Value>>>>,
    /// What `steps.ID` holds for the steps that came before that step.
    pub(super) steps: Option<Spanned<Scope>>,
    /// Takes the place of the project's default agent.
    pub(super) agent: Option<Box<Choice>>,
    /// The JSON Schema of the answer to `prompt`.
    pub(super) output: Option<Spanned<Value>>,

    /// Makes it a scenario: what the user says, turn by turn. Each is text, or a message such as
    /// `{fields: {…}}` or `{confirm: true}`.
    pub(super) turns: Option<Spanned<Vec<Spanned<Value>>>>,
    /// Makes it a scenario in which the project's model plays a user with this goal.
    pub(super) simulate: Option<Box<Spanned<WordOr<SimulateSpec>>>>,
    /// Who the scenario's user is: `{id, …}`.
    pub(super) user: Option<Spanned<Scope>>,
    /// Where the scenario's conversation stands at the start.
    pub(super) state: Option<Box<Spanned<StateSpec>>>,
    /// What each tool answers in the scenario, or `{answers: […]}` for one call after another.
    pub(super) fixtures: Option<Spanned<IndexMap<String, Spanned<Value>>>>,
    /// What the scenario must come to.
    pub(super) expect: Option<Box<Spanned<ExpectSpec>>>,
    /// Short for the check `judge`.
    pub(super) rubric: Option<Text>,

    /// Test only the model's reply with this number, from 1. Those before it are played from the
    /// case's tape, and the run stops after it. `tackroom eval split` writes such cases.
    pub(super) decision: Option<NonZeroUsize>,

    /// What the repository holds at the start: `HEAD`, another commit, or a commit and patches.
    /// By default, only `files` and the harness.
    pub(super) workspace: Option<Box<Spanned<WordOr<WorkspaceSpec>>>>,
    /// Files or folders to put in, from the suite's folder or else the repository.
    #[serde(default)]
    pub(super) files: Vec<Text>,

    /// They grade once, at the end. No agent sees their logs.
    #[serde(default)]
    pub(super) checks: Vec<Spanned<CheckSpec>>,
    /// Short for the check `includes`.
    pub(super) must_include: Option<List>,
    /// Short for the check `excludes`.
    pub(super) must_not_include: Option<List>,
    /// Short for the check `tools: { used }`.
    pub(super) expected_tools: Option<List>,
    pub(super) max_cost_usd: Option<Spanned<f64>>,
    pub(super) max_seconds: Option<Spanned<f64>>,
    pub(super) max_turns: Option<Spanned<u32>>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct WorkspaceSpec {
    /// A revision of the repository. By default, an empty one.
    pub(super) commit: Option<Text>,
    /// A patch file, beside the suite, that turns the commit into the starting point.
    pub(super) patch: Option<Text>,
    /// A patch file with what earlier steps did. It is a second commit, after `ctx.base`.
    pub(super) earlier_work: Option<Text>,
}

/// A YAML file of cases, as an editor should check it.
#[derive(Debug, JsonSchema)]
#[schemars(untagged, deny_unknown_fields)]
pub enum SuiteSpec {
    List(Vec<CaseSpec>),
    Wrapped { cases: Vec<CaseSpec> },
    One(Box<CaseSpec>),
}
