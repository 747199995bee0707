//! The Model Context Protocol.

mod server;
mod shared;

pub use server::{McpServer, McpSpec, McpTool};
pub(crate) use shared::{Mcp, Servers};
