//! Answers the hook events of claude and codex.

#[derive(Clone, Debug, Default, serde::Deserialize, schemars::JsonSchema)]
pub struct HooksSpec {}
