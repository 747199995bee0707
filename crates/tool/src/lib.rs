//! Tools that other programs provide.

mod mcp;

pub use mcp::{McpServer, McpSpec, McpTool};

#[derive(Clone, Debug, serde::Deserialize, schemars::JsonSchema)]
pub struct ToolSpec {}
