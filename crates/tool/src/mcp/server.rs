//! A session with an MCP server. One that we start is supervised and confined like any command.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResult, ClientCapabilities, ClientConfig, ContentBlock,
    Implementation, ResourceContents,
};
use rmcp::service::RunningService;
use rmcp::transport::IntoTransport;
use rmcp::{Peer, RoleClient, ServiceError, ServiceExt};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use tackroom_core::text;
use tackroom_host::{Child, Shell};
use tokio::time::timeout;

const DEFAULT_TIMEOUT_SECONDS: u64 = 120;

/// A server outlives any one command. It ends when it is dropped.
const LIFETIME: Duration = Duration::from_secs(7 * 24 * 3600);

/// How long a server that has failed gets to exit by itself, and so explain why.
const LAST_WORDS: Duration = Duration::from_secs(3);

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct McpSpec {
    /// A shell command that starts the server, in the workspace.
    pub run: String,
    /// More environment variables for it.
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    /// How long it may take to start, and to answer each call. Default: 120.
    pub timeout_seconds: Option<NonZeroU64>,
}

#[derive(Clone, Debug)]
pub struct McpTool {
    pub name: String,
    pub description: String,
    /// The JSON Schema of its arguments.
    pub parameters: Value,
}

/// Dropping it ends the server's whole process tree.
#[derive(Debug)]
pub struct McpServer {
    name: String,
    tools: Vec<McpTool>,
    patience: Duration,
    client: RunningService<RoleClient, ClientConfig>,
    /// Its process, or how that ended.
    process: Result<Child, String>,
}

impl McpServer {
    /// Starts it and asks for its tools.
    pub async fn start(name: &str, spec: &McpSpec, shell: &Shell) -> Result<Self, String> {
        let failed = |why| format!("the MCP server `{name}` did not start: {why}");
        let command = shell.script(&spec.run).timeout(LIFETIME).interactive();
        let command =
            spec.env.iter().fold(command, |command, (key, value)| command.env(key, value));
        let mut process = command.spawn().map_err(|error| failed(error.to_string()))?;
        let pipes = process.take_pipes().ok_or_else(|| failed("it has no pipes".to_owned()))?;
        let seconds = spec.timeout_seconds.map_or(DEFAULT_TIMEOUT_SECONDS, NonZeroU64::get);
        let patience = Duration::from_secs(seconds);
        let (client, tools) = match timeout(patience, greet(pipes)).await {
            Ok(Ok(greeted)) => greeted,
            Ok(Err(error)) => return Err(failed(last_words(process).await.unwrap_or(error))),
            Err(_) => return Err(failed(silence(patience))),
        };
        Ok(Self { name: name.to_owned(), tools, patience, client, process: Ok(process) })
    }

    /// Opens a session with a server that runs elsewhere, and asks for its tools.
    pub(super) async fn join<E: std::error::Error + Send + Sync + 'static, A>(
        name: &str,
        transport: impl IntoTransport<RoleClient, E, A>,
        patience: Duration,
    ) -> Result<Self, String> {
        let greeted = timeout(patience, greet(transport)).await;
        let (client, tools) = (greeted.unwrap_or_else(|_| Err(silence(patience))))
            .map_err(|why| format!("cannot reach the MCP server `{name}`: {why}"))?;
        Ok(Self { name: name.to_owned(), tools, patience, client, process: Err(closed()) })
    }

    /// For calls side by side.
    pub(super) fn peer(&self) -> &Peer<RoleClient> {
        self.client.peer()
    }

    pub fn tools(&self) -> &[McpTool] {
        &self.tools
    }

    /// The text of a tool's result, or of why it failed, in about `room` bytes.
    pub async fn call(
        &mut self,
        tool: &str,
        arguments: Map<String, Value>,
        room: usize,
    ) -> Result<String, String> {
        let fit = |said: String| text::clip(&said, room).into_owned();
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        let why = match timeout(self.patience, self.client.call_tool(request)).await {
            Ok(Ok(result)) if result.is_error == Some(true) => return Err(fit(text_of(result))),
            Ok(Ok(result)) => return Ok(fit(text_of(result))),
            Ok(Err(ServiceError::TransportClosed | ServiceError::TransportSend(_))) => {
                self.ending().await
            }
            Ok(Err(error)) => error.to_string(),
            Err(_) => silence(self.patience),
        };
        Err(fit(format!("the MCP server `{}` failed: {why}", self.name)))
    }

    async fn ending(&mut self) -> String {
        let ending = match std::mem::replace(&mut self.process, Err(closed())) {
            Ok(process) => last_words(process).await.unwrap_or_else(closed),
            Err(ending) => ending,
        };
        self.process = Err(ending.clone());
        ending
    }
}

async fn greet<E: std::error::Error + Send + Sync + 'static, A>(
    transport: impl IntoTransport<RoleClient, E, A>,
) -> Result<(RunningService<RoleClient, ClientConfig>, Vec<McpTool>), String> {
    let us = Implementation::new("tackroom", env!("CARGO_PKG_VERSION"));
    let client = ClientConfig::new(ClientCapabilities::default(), us).serve(transport).await;
    let client = client.map_err(|error| error.to_string())?;
    let tools = client.list_all_tools().await.map_err(|error| error.to_string())?;
    let tools = tools.into_iter().map(|tool| McpTool {
        name: tool.name.into(),
        description: tool.description.unwrap_or_default().into(),
        parameters: Map::clone(&tool.input_schema).into(),
    });
    Ok((client, tools.collect()))
}

fn closed() -> String {
    "it closed the connection".to_owned()
}

fn silence(patience: Duration) -> String {
    format!("it gave no answer in {} s (its `timeout_seconds`)", patience.as_secs())
}

async fn last_words(process: Child) -> Option<String> {
    let (exit, stderr) = timeout(LAST_WORDS, process.wait()).await.ok()?.ok()?;
    Some(format!("it ended with {exit}\n{}", text::clip(&stderr, 2000)).trim_end().to_owned())
}

pub(super) fn text_of(result: CallToolResult) -> String {
    if result.content.is_empty() {
        return result.structured_content.map(|value| value.to_string()).unwrap_or_default();
    }
    let blocks = result.content.iter().map(|block| match block {
        ContentBlock::Text(block) => block.text.as_str(),
        ContentBlock::ResourceLink(link) => &link.uri,
        ContentBlock::Resource(embedded)
            if let ResourceContents::TextResourceContents { text, .. } = &embedded.resource =>
        {
            text
        }
        _ => "[left out: content that is not text]",
    });
    blocks.collect::<Vec<_>>().join("\n")
}
