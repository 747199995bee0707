//! Conversations that follow typed contracts.

#[derive(Clone, Debug, Default, serde::Deserialize, schemars::JsonSchema)]
pub struct ChatSpec {}
