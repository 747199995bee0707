//! Tools that other programs provide.

mod mcp;

pub use mcp::{McpServer, McpSpec, McpTool};
