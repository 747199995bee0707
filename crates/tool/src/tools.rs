//! A project's tools by name, checked from what its settings say.

use std::collections::BTreeMap;
use std::num::{NonZeroU8, NonZeroU32};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tackroom_core::{Diagnostic, Diagnostics, Expr, Schema, Spanned, script};
use tackroom_host::{Environment, Host};

use crate::command::{Command, Workplace};
use crate::http::Http;
use crate::mcp::Servers;
use crate::tool::Transport;
use crate::{Tool, ToolSpec};

const DEFAULT_TIMEOUT_SECONDS: u32 = 20;
const DEFAULT_ATTEMPTS: u8 = 3;

/// Cheap to clone. Dropping the last clone ends the MCP servers that it started.
#[derive(Clone, Debug, Default)]
pub struct Tools(Arc<BTreeMap<String, Tool>>);

impl Tools {
    /// Starts nothing and writes nothing. Commands will run in `root`, with a folder under `state`.
    pub fn new(
        specs: &BTreeMap<String, Spanned<ToolSpec>>,
        host: &Host,
        root: &Path,
        state: &Path,
    ) -> Result<Self, Diagnostics> {
        let mut maker = Maker {
            variables: host.environment(),
            workplace: Arc::new(Workplace::new(host, root, state)),
            servers: Servers::default(),
        };
        let mut found = Diagnostics::default();
        let tools = (specs.iter())
            .filter_map(|(name, spec)| Some((name.clone(), found.take(maker.tool(name, spec))?)))
            .collect();
        found.or(Self(Arc::new(tools)))
    }

    pub fn get(&self, name: &str) -> Option<&Tool> {
        self.0.get(name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Says which tools lack an environment variable, one a line.
    pub fn ready(&self) -> Result<(), String> {
        let lacking: Vec<_> = (self.0.iter())
            .filter_map(|(name, tool)| Some(format!("tool `{name}`: {}", tool.ready().err()?)))
            .collect();
        if lacking.is_empty() { Ok(()) } else { Err(lacking.join("\n")) }
    }

    /// The values to redact.
    pub fn secrets(&self) -> Vec<String> {
        let connections = self.0.values().filter_map(Tool::connection);
        connections.flat_map(|connection| connection.secrets()).map(str::to_owned).collect()
    }
}

struct Maker<'a> {
    variables: &'a Environment,
    workplace: Arc<Workplace>,
    servers: Servers,
}

impl Maker<'_> {
    fn tool(&mut self, name: &str, spec: &Spanned<ToolSpec>) -> Result<Tool, Diagnostic> {
        let Self { variables, workplace, servers } = self;
        let is_repeatable = spec.idempotent.unwrap_or(spec.http.is_some());
        let transport = match (&spec.http, &spec.mcp, &spec.run) {
            (Some(http), None, None) => {
                Transport::Http(Box::new(Http::new(http, variables, is_repeatable)?))
            }
            (None, Some(mcp), None) => {
                Transport::Mcp(servers.tool(name, mcp, variables, workplace)?)
            }
            (None, None, Some(run)) => {
                let script = script(run).map_err(|error| {
                    error.help(
                        "a tool's command reads its arguments as \"$INPUT_NAME\", or on stdin",
                    )
                })?;
                Transport::Command(Command { script, workplace: workplace.clone() })
            }
            _ => {
                let message = format!("tool `{name}` needs exactly one of `http`, `mcp` and `run`");
                return Err(spec.span.key(name).error(message));
            }
        };
        let schema = |input: &Spanned<Value>| {
            Schema::new(input.value.clone()).map_err(|error| error.at(&input.span))
        };
        let seconds = spec.timeout_seconds.map_or(DEFAULT_TIMEOUT_SECONDS, NonZeroU32::get);
        Ok(Tool {
            transport,
            input: spec.input.as_ref().map(schema).transpose()?,
            ok: spec.ok.as_ref().map(condition).transpose()?,
            is_repeatable,
            patience: Duration::from_secs(seconds.into()),
            attempts: spec.attempts.map_or(DEFAULT_ATTEMPTS, NonZeroU8::get),
        })
    }
}

fn condition(source: &Spanned<String>) -> Result<Expr, Diagnostic> {
    let ok = Expr::parse(source)?;
    match ok.references().iter().find(|path| path[0] != "data") {
        Some(path) => {
            let error =
                source.span.narrow(&path[0]).error(format!("`ok` cannot see `{}`", path[0]));
            Err(error.help("the tool's answer is `data`"))
        }
        None => Ok(ok),
    }
}
