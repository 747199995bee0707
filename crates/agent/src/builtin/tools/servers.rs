//! The tools of an agent's MCP servers, under names that cannot collide.

use serde_json::Value;
use tackroom_core::{Digest, Schema};
use tackroom_host::Shell;
use tackroom_model::{Call, Tool};
use tackroom_tool::McpServer;

use super::Selection;

pub(super) const PREFIX: &str = "mcp__";

/// The longest name of a tool that every API takes.
const MAX_NAME: usize = 64;
const MAX_SERVER_NAME: usize = 24;
const DIGEST_LENGTH: usize = 8;

pub(super) fn prefix(server: &str) -> String {
    format!("{PREFIX}{server}__")
}

/// No server's prefix can then be the start of another's.
pub(super) fn is_legal(server: &str) -> bool {
    let word = |word: &str| !word.is_empty() && word.chars().all(is_name_char);
    server.len() <= MAX_SERVER_NAME && server.split('_').all(word)
}

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '-' || c == '_'
}

/// A name that APIs would refuse is made to fit, and kept apart from others by a digest.
fn full_name(server: &str, tool: &str) -> String {
    let name = prefix(server) + tool;
    if name.len() <= MAX_NAME && name.chars().all(is_name_char) {
        return name;
    }
    let legal = name.chars().map(|c| if is_name_char(c) { c } else { '_' });
    let start: String = legal.take(MAX_NAME - DIGEST_LENGTH - 1).collect();
    format!("{start}_{}", &Digest::of(tool)[..DIGEST_LENGTH])
}

#[derive(Debug, Default)]
pub(super) struct Servers(Vec<(String, McpServer)>);

impl Servers {
    pub(super) async fn start(selection: &Selection, shell: &Shell) -> Result<Self, String> {
        let mut servers = Self::default();
        for (name, spec) in &selection.servers {
            servers.0.push((name.clone(), McpServer::start(name, spec, shell).await?));
        }
        let served: Vec<_> = servers.tools().map(|tool| tool.name).collect();
        match selection.names().find(|name| name.starts_with(PREFIX) && !served.contains(name)) {
            Some(name) => {
                Err(format!("no MCP server has `{name}`; they have: {}", served.join(", ")))
            }
            None => Ok(servers),
        }
    }

    pub(super) fn tools(&self) -> impl Iterator<Item = Tool> {
        self.0.iter().flat_map(|(name, server)| {
            server.tools().iter().map(|tool| Tool {
                name: full_name(name, &tool.name),
                description: tool.description.clone(),
                parameters: tool.parameters.clone(),
            })
        })
    }

    pub(super) async fn call(&mut self, call: &Call, room: usize) -> Result<String, String> {
        for (name, server) in &mut self.0 {
            let tool = server.tools().iter().find(|tool| full_name(name, &tool.name) == call.name);
            if let (Some(tool), Value::Object(arguments)) = (tool, &call.input) {
                return server.call(&tool.name.clone(), arguments.clone(), room).await;
            }
        }
        Err(format!("No MCP server has `{}`. Use another tool.", call.name))
    }
}

/// A schema that we cannot compile is left for its server to apply.
pub(super) fn check_arguments(tool: &Tool, arguments: &Value) -> Result<(), String> {
    Schema::new(tool.parameters.clone()).map_or(Ok(()), |schema| schema.check(arguments))
}
