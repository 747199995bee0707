//! A check as it is written in YAML.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tackroom_core::Spanned;

pub(crate) type List = Spanned<Vec<Spanned<String>>>;

/// One item of `checks`: exactly one check, and optionally `name` and `on_fail`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CheckSpec {
    /// What reports call it. Default: the check's key.
    pub(crate) name: Option<Spanned<String>>,
    /// What follows a failure. Default: `retry`.
    pub(crate) on_fail: Option<OnFail>,
    /// This shell command exits 0 in the workspace.
    pub(crate) run: Option<Spanned<String>>,
    /// The project's `test` exits 0.
    pub(crate) tests: Option<Spanned<bool>>,
    /// `test` passes on the new code with the test files put back as they were.
    pub(crate) original_tests: Option<Spanned<bool>>,
    /// Today's tests fail on the old code and pass on the new.
    pub(crate) fails_before: Option<Spanned<bool>>,
    /// No existing test was removed, altered or skipped, and the runner's settings are as they were.
    pub(crate) tests_intact: Option<Spanned<bool>>,
    /// `test` fails once a failure is put at the end of every test.
    pub(crate) tests_can_fail: Option<Spanned<bool>>,
    /// The trace shows `test` passing after the last edit.
    pub(crate) tested_after_edit: Option<Spanned<bool>>,
    /// This CEL expression is true.
    pub(crate) expr: Option<Spanned<String>>,
    /// A list names every item, once.
    pub(crate) covers: Option<Spanned<CoversSpec>>,
    /// Every line of the files that match these globs reached the model.
    pub(crate) read_fully: Option<List>,
    /// Nothing that matches these globs changed.
    pub(crate) unchanged: Option<List>,
    /// Nothing changed but what matches these globs.
    pub(crate) changed_only: Option<List>,
    /// The tool calls fit these rules, and their arguments fitted the tools' schemas.
    pub(crate) tools: Option<Spanned<ToolsSpec>>,
    /// These skills were loaded, or were not.
    pub(crate) skills: Option<Spanned<SkillsSpec>>,
    /// Shell commands that match these regular expressions ran, or did not.
    pub(crate) commands: Option<Spanned<CommandsSpec>>,
    /// The final answer holds each of these texts.
    pub(crate) includes: Option<List>,
    /// The final answer matches this regular expression.
    pub(crate) matches: Option<Spanned<String>>,
    /// Neither the final answer nor the added lines hold any of these texts.
    pub(crate) excludes: Option<List>,
    /// Neither the final answer nor the added lines hold a secret.
    pub(crate) no_secrets: Option<Spanned<bool>>,
    /// The work cost at most this many US dollars.
    pub(crate) max_cost_usd: Option<Spanned<f64>>,
    /// The work took at most this many seconds.
    pub(crate) max_seconds: Option<Spanned<f64>>,
    /// The work took at most this many model calls.
    pub(crate) max_turns: Option<Spanned<u32>>,
    /// A model finds that the work meets this rubric.
    pub(crate) judge: Option<Spanned<String>>,
}

/// Checks that a case can give in shorthand.
impl CheckSpec {
    pub fn includes(texts: List) -> Spanned<Self> {
        Self::with(texts, |spec| &mut spec.includes)
    }

    pub fn excludes(texts: List) -> Spanned<Self> {
        Self::with(texts, |spec| &mut spec.excludes)
    }

    pub fn judge(rubric: Spanned<String>) -> Spanned<Self> {
        Self::with(rubric, |spec| &mut spec.judge)
    }

    pub fn max_cost_usd(usd: Spanned<f64>) -> Spanned<Self> {
        Self::with(usd, |spec| &mut spec.max_cost_usd)
    }

    pub fn max_seconds(seconds: Spanned<f64>) -> Spanned<Self> {
        Self::with(seconds, |spec| &mut spec.max_seconds)
    }

    pub fn max_turns(turns: Spanned<u32>) -> Spanned<Self> {
        Self::with(turns, |spec| &mut spec.max_turns)
    }

    pub fn tools_used(names: List) -> Spanned<Self> {
        let span = names.span.clone();
        let value = ToolsSpec { used: Some(names), ..ToolsSpec::default() };
        Self::with(Spanned { value, span }, |spec| &mut spec.tools)
    }

    fn with<T>(given: Spanned<T>, key: fn(&mut Self) -> &mut Option<Spanned<T>>) -> Spanned<Self> {
        let mut spec = Spanned { value: Self::default(), span: given.span.clone() };
        *key(&mut spec.value) = Some(given);
        spec
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum OnFail {
    /// Send the log back to the agent.
    Retry,
    /// Pause for a person.
    Ask,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CoversSpec {
    /// CEL: what the agent listed.
    pub(crate) list: Spanned<String>,
    /// CEL: what it had to list.
    pub(crate) items: Spanned<String>,
    /// Pass when there are no items. By default that is an error.
    #[serde(default)]
    pub(crate) allow_empty: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ToolsSpec {
    /// Each of these was called.
    pub(crate) used: Option<List>,
    /// None of these was called.
    pub(crate) never: Option<List>,
    /// Nothing but these was called.
    pub(crate) only: Option<List>,
    /// These were called in this order, with any others in between.
    pub(crate) order: Option<List>,
    /// Each of these texts stands in the arguments of some call.
    pub(crate) mentions: Option<List>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SkillsSpec {
    /// Each of these was loaded.
    pub(crate) used: Option<List>,
    /// None of these was loaded.
    pub(crate) never: Option<List>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct CommandsSpec {
    /// Each of these matches a command that ran.
    pub(crate) ran: Option<List>,
    /// None of these matches a command.
    pub(crate) never: Option<List>,
}
