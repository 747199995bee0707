//! Tools that other programs provide: over HTTP, from an MCP server, or as a command.

mod address;
mod brief;
mod call;
mod command;
mod connection;
mod http;
mod mcp;
mod outcome;
mod spec;
mod tool;
mod tools;

pub use call::{Call, Purpose};
pub use mcp::{McpServer, McpSpec, McpTool};
pub use outcome::{Effect, Envelope, Outcome, Status};
pub use spec::ToolSpec;
pub use tool::Tool;
pub use tools::Tools;
