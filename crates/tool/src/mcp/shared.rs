//! A tool of an MCP server that all conversations share. It starts on first use, and after it died.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::sync::Arc;
use std::time::Duration;

use rmcp::ServiceError;
use rmcp::model::{CallToolRequestParams, CallToolResult, ErrorCode};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use serde_json::{Map, Value, json};
use tackroom_core::{Diagnostic, Schema, Spanned, script};
use tackroom_host::Environment;
use tokio::sync::Mutex;
use tokio::time::{Instant, timeout_at};

use super::server::text_of;
use super::{McpServer, McpSpec};
use crate::command::Workplace;
use crate::connection::Connection;
use crate::outcome::{Attempt, Fault, MAX_ANSWER_BYTES, read_answer};
use crate::spec::McpToolSpec;
use crate::{Call, Effect};

/// The servers named so far, by all that describes one. Tools that name the same one share it.
#[derive(Default)]
pub(crate) struct Servers(BTreeMap<String, Arc<Server>>);

#[derive(Debug)]
pub(crate) struct Mcp {
    /// The server's name for it.
    tool: String,
    server: Arc<Server>,
}

#[derive(Debug)]
struct Server {
    origin: Origin,
    session: Mutex<Option<Arc<Session>>>,
}

#[derive(Debug)]
enum Origin {
    Command(McpSpec, Arc<Workplace>),
    Url(Box<Connection>),
}

#[derive(Debug)]
struct Session {
    server: McpServer,
    /// Of each tool's arguments, unless the server gave one that cannot be used.
    schemas: BTreeMap<String, Option<Schema>>,
}

impl Servers {
    pub(crate) fn tool(
        &mut self,
        name: &str,
        spec: &Spanned<McpToolSpec>,
        variables: &Environment,
        workplace: &Arc<Workplace>,
    ) -> Result<Mcp, Diagnostic> {
        let McpToolSpec { tool, run, env, url, headers_env } = &spec.value;
        let origin = match (run, url) {
            (Some(run), None) if headers_env.is_empty() => {
                let spec = McpSpec { run: script(run)?, env: env.clone(), timeout_seconds: None };
                Origin::Command(spec, workplace.clone())
            }
            (None, Some(url)) if env.is_empty() => {
                let connection =
                    Connection::new(url, (&BTreeMap::new(), headers_env), variables, true)?;
                if connection.address.has_places() {
                    return Err(url.span.error("an MCP server's URL is the same for every call"));
                }
                Origin::Url(Box::new(connection))
            }
            _ => {
                let both =
                    "an MCP server has either `run` (with `env`) or `url` (with `headers_env`)";
                return Err(spec.span.error(both));
            }
        };
        let server = (self.0.entry(json!([run, env, url, headers_env]).to_string()))
            .or_insert_with(|| Arc::new(Server { origin, session: Mutex::default() }));
        Ok(Mcp { tool: tool.as_deref().unwrap_or(name).to_owned(), server: server.clone() })
    }
}

impl Server {
    async fn session(&self, name: &str, patience: Duration) -> Result<Arc<Session>, String> {
        let mut kept = self.session.lock().await;
        if let Some(session) = kept.as_ref().filter(|it| !it.server.peer().is_transport_closed()) {
            return Ok(session.clone());
        }
        let server = match &self.origin {
            Origin::Command(spec, workplace) => {
                let timeout_seconds = NonZeroU64::new(patience.as_secs());
                let spec = McpSpec { timeout_seconds, ..spec.clone() };
                McpServer::start(name, &spec, workplace.shell()?).await?
            }
            Origin::Url(connection) => {
                let url = connection.address.server()?.as_str();
                let config = StreamableHttpClientTransportConfig::with_uri(url);
                let client = connection.client()?.clone();
                let transport = StreamableHttpClientTransport::with_client(client, config);
                McpServer::join(name, transport, patience).await?
            }
        };
        let schemas = (server.tools().iter())
            .map(|tool| (tool.name.clone(), Schema::new(tool.parameters.clone()).ok()))
            .collect();
        Ok(kept.insert(Arc::new(Session { server, schemas })).clone())
    }

    /// The next call starts afresh. Those under way keep the session until they end.
    async fn forget(&self, session: &Arc<Session>) {
        self.session.lock().await.take_if(|kept| Arc::ptr_eq(kept, session));
    }
}

impl Mcp {
    pub(crate) fn connection(&self) -> Option<&Connection> {
        match &self.server.origin {
            Origin::Command(..) => None,
            Origin::Url(connection) => Some(connection),
        }
    }

    pub(crate) async fn send(&self, call: &Call<'_>, patience: Duration) -> Attempt {
        let Self { tool, server } = self;
        let deadline = Instant::now() + patience;
        let late = || format!("no answer in {} s", patience.as_secs());
        let session = timeout_at(deadline, server.session(tool, patience)).await;
        let session = match session.unwrap_or_else(|_| Err(late())) {
            Ok(session) => session,
            Err(why) => return Fault::Unreachable.with(Effect::None, why),
        };
        let Some(schema) = session.schemas.get(tool) else {
            let known = session.schemas.keys().cloned().collect::<Vec<_>>().join(", ");
            let why = format!("the MCP server has no tool `{tool}`; it has: {known}");
            return Fault::Misconfigured.with(Effect::None, why);
        };
        if let Some(Err(why)) = schema.as_ref().map(|it| it.check(&call.arguments.clone().into())) {
            return Attempt::unfit(&why);
        }
        let mut request =
            CallToolRequestParams::new(tool.clone()).with_arguments(call.arguments.clone());
        request.meta = Some(meta(call).into());
        let (fault, why) =
            match timeout_at(deadline, session.server.peer().call_tool(request)).await {
                Ok(Ok(result)) => return judge(result, call.key().is_some()),
                Ok(Err(ServiceError::McpError(error))) => {
                    return match error.code {
                        ErrorCode::INVALID_PARAMS => Fault::InvalidArguments.with(Effect::None, ""),
                        _ => Fault::Failed.with(Effect::Unknown, ""),
                    }
                    .because(format!("MCP error {}\n{}", error.code.0, error.message));
                }
                Ok(Err(error)) => (Fault::ConnectionLost, error.to_string()),
                Err(_) => (Fault::Timeout, late()),
            };
        server.forget(&session).await;
        fault.with(Effect::Unknown, why)
    }
}

fn meta(call: &Call<'_>) -> Map<String, Value> {
    let entries = [
        ("tackroom/conversation", call.conversation.into()),
        ("tackroom/user", call.user.clone()),
        ("tackroom/idempotencyKey", call.key().into()),
    ];
    let given = entries.into_iter().filter(|(_, value): &(_, Value)| !value.is_null());
    given.map(|(name, value)| (name.to_owned(), value)).collect()
}

fn judge(mut result: CallToolResult, is_action: bool) -> Attempt {
    let (failed, structured) = (result.is_error == Some(true), result.structured_content.take());
    let text = text_of(result);
    let answer = structured.unwrap_or_else(|| read_answer(&text));
    if failed {
        // Servers turn any exception into such a result, wherever it was thrown.
        let unexplained = || Fault::Failed.with(Effect::Unknown, "");
        Attempt::explained(&answer)
            .unwrap_or_else(unexplained)
            .because(format!("it reported an error\n{text}"))
    } else if answer.to_string().len() > MAX_ANSWER_BYTES {
        Attempt::oversized(is_action)
    } else {
        Attempt::answered(answer)
    }
}
