//! Keys that are tried in place of a step's own.

use tackroom_agent::Choice;
use tackroom_core::{Diagnostic, Source, Spanned, yaml};

use super::{StepSpec, context};

impl StepSpec {
    /// No change to a step but its agent.
    pub fn with_agent(agent: Choice) -> Self {
        Self { agent: Some(agent), ..Self::default() }
    }

    /// No change to a step but its prompt, which is the whole of `file`.
    pub fn with_prompt(file: &Source) -> Self {
        Self { prompt: Some(Spanned::from(file)), ..Self::default() }
    }

    /// The keys in a YAML file. Those that a step on its own would ignore are refused.
    pub fn with_keys(file: &Source) -> Result<Self, Diagnostic> {
        let keys: Self = yaml::parse(file)?;
        let ignored = [
            ("id", keys.id.as_ref().map(|id| &id.span)),
            ("uses", keys.uses.as_ref().map(|uses| &uses.span)),
            ("routes", keys.routes.as_ref().map(|routes| &routes.span)),
        ];
        let refusal = ignored.into_iter().find_map(|(key, span)| {
            Some(span?.key(key).error(format!("a variant cannot set `{key}`")))
        });
        refusal.map_or(Ok(keys), Err)
    }

    /// These keys, and those of `others` that they leave alone.
    #[must_use]
    pub fn before(self, others: Self) -> Self {
        self.over(others)
    }

    /// The paths that its `context` names.
    pub fn context_files(&self) -> impl Iterator<Item = &str> {
        let entries = self.context.iter().flat_map(|entries| &entries.value);
        entries.map(|entry| context::path_of(entry).0)
    }
}
